"""Sheets of views for people to look at."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from oahuman.camera import Camera
from oahuman.export.character import Character
from oahuman.export.rendering import Look, render, tinted
from oahuman.export.sighting import Sighting
from oahuman.mannequin import JOINT
from oahuman.photo import Photo

HEIGHT = 576
TURNTABLE_SIZE = 768
_WIDEST = 2 * HEIGHT
_SAMPLES = 2  # along each side of a pixel
_GUTTER = 4
_BACKDROP = (236, 236, 238)
_MARK = (255, 200, 0)


def thumbnail(photo: Photo) -> Image.Image:
    """The photo at the size at which previews show it."""
    scale = min(HEIGHT / photo.height, _WIDEST / photo.width)
    return Image.fromarray(photo.thumbnail(round(scale * max(photo.width, photo.height))))


def preview(
    photo: Image.Image, sightings: Mapping[str, Sighting], characters: Sequence[Character]
) -> Image.Image:
    """The photo with its people marked and captioned, then the front, side, back and normals.

    One person alone also gets a close-up of the head.
    """
    views = [_panel(characters, yaw, "colour") for yaw in (0, 90, 180)]
    panels = [_marked(photo, sightings), *views, _panel(characters, 0, "normals")]
    if len(characters) > 1:
        return _sheet(panels[:3], panels[3:])
    return _sheet([*panels, _head_panel(characters[0])])


def observed(character: Character) -> Image.Image:
    """Four views: what the photo showed in its own colours, and what was completed tinted."""
    characters = [tinted(character)]
    return _sheet([_panel(characters, yaw, "colour") for yaw in (0, 90, 180, 270)])


def above_photos(sheet: Image.Image, photos: Sequence[tuple[Image.Image, Sighting]]) -> Image.Image:
    """The sheet, with a row of further photos under it, in each of which the person is marked."""
    if not photos:
        return sheet
    row = _sheet([_marked(photo, {"": sighting}) for photo, sighting in photos])
    row.thumbnail((sheet.width, HEIGHT // 2))
    both = Image.new("RGB", (sheet.width, sheet.height + _GUTTER + row.height), "white")
    both.paste(sheet)
    both.paste(row, (0, sheet.height + _GUTTER))
    return both


def turntable_angles(count: int) -> list[float]:
    return [360 * index / count for index in range(count)]


def turntable(characters: Sequence[Character], count: int) -> Iterator[Image.Image]:
    """Square views at even steps all round, at one scale, with a clear background."""
    for yaw in turntable_angles(count):
        camera = Camera.orbiting(_points(characters), yaw, TURNTABLE_SIZE, TURNTABLE_SIZE)
        yield _smooth(characters, camera, "colour").convert("RGBA")


def _points(characters: Sequence[Character]) -> np.ndarray:
    return np.concatenate([one.surface.vertices for one in characters])


def _smooth(characters: Sequence[Character], camera: Camera, look: Look) -> Image.Image:
    fine = render(
        characters, camera.resized(_SAMPLES * camera.width, _SAMPLES * camera.height), look
    )
    return Image.frombytes("RGBa", fine.shape[1::-1], fine.tobytes()).reduce(_SAMPLES)


def _panel(characters: Sequence[Character], yaw: float, look: Look) -> Image.Image:
    """A view that is only as wide as what it shows."""
    points = _points(characters)[::8]
    wide = Camera.orbiting(points, yaw, _WIDEST, HEIGHT, fill=0.93)
    across = wide.project(points)[:, 0]
    intrinsics = wide.intrinsics.copy()
    intrinsics[0, 2] -= across.min() - 24
    camera = Camera(intrinsics, wide.world_to_camera, int(np.ptp(across)) + 48, HEIGHT)
    return _smooth(characters, camera, look).convert("RGBA")


def _head_panel(character: Character) -> Image.Image:
    """The head from half in front, above the same from half behind."""
    turn, side = character.rotations[JOINT["Head"]], HEIGHT // 2
    centre = character.joints[JOINT["Head"]] + character.scale * turn @ [0, 0.08, 0.04]
    distance, panel = 1.5 * character.scale, Image.new("RGBA", (side, HEIGHT))
    for row, yaw in enumerate(np.radians([25, -115])):
        eye = centre + distance * turn @ [np.sin(yaw), 0, np.cos(yaw)]
        camera = Camera.looking_at(eye, centre, 4.2 * side, side, side, turn[:, 1])
        panel.paste(_smooth([character], camera, "colour").convert("RGBA"), (0, row * side))
    return panel


def _marked(photo: Image.Image, sightings: Mapping[str, Sighting]) -> Image.Image:
    """Each person outlined, and all else dimmed."""
    marked = photo.point(lambda level: level * 5 // 8)
    masks = [_mask_on(photo, sighting) for sighting in sightings.values()]
    for mask in masks:
        grown = mask.filter(ImageFilter.BoxBlur(2)).point(lambda level: min(255, 5 * level))
        marked.paste(_MARK, mask=ImageChops.subtract(grown, mask))
        marked.paste(photo, mask=mask)
    for caption, mask in zip(sightings, masks, strict=True):
        if caption and (box := mask.getbbox()):
            place, font = ((box[0] + box[2]) / 2, max(box[1] - 4, 24)), ImageFont.load_default(22)
            ImageDraw.Draw(marked).text(
                place, caption, _MARK, font, "mb", stroke_width=2, stroke_fill="black"
            )
    return marked.convert("RGBA")


def _mask_on(photo: Image.Image, sighting: Sighting) -> Image.Image:
    scale = np.divide(photo.size, sighting.crop.original_size)
    x0, y0, x1, y1 = np.rint(sighting.crop.window * np.tile(scale, 2)).astype(int).tolist()
    part = Image.fromarray(sighting.mask).convert("L")
    mask = Image.new("L", photo.size)
    mask.paste(part.resize((max(1, x1 - x0), max(1, y1 - y0)), Image.Resampling.BILINEAR), (x0, y0))
    return mask


def _sheet(*rows: Sequence[Image.Image]) -> Image.Image:
    width = max(sum(panel.width + _GUTTER for panel in row) for row in rows) - _GUTTER
    sheet = Image.new("RGB", (width, len(rows) * (HEIGHT + _GUTTER) - _GUTTER), "white")
    for index, row in enumerate(rows):
        left, top = 0, index * (HEIGHT + _GUTTER)
        for panel in row:
            sheet.paste(_BACKDROP, (left, top, left + panel.width, top + HEIGHT))
            sheet.paste(panel, (left, top + (HEIGHT - panel.height) // 2), panel)
            left += panel.width + _GUTTER
    return sheet
