"""Pastes a wall, a disc or a thing over a person in a photo."""

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image, ImageDraw, ImageOps

Picture = UInt8[np.ndarray, "h w 3"]
Mask = Bool[np.ndarray, "h w"]
Cover = UInt8[np.ndarray, "h w 4"]
"""Of the photo's size, with alpha."""

_SURVEY = 4
"""Every so many pixels count toward a share."""


def fitted(texture: Picture, width: int, height: int) -> Picture:
    """Its middle, scaled to that size."""
    return np.asarray(ImageOps.fit(Image.fromarray(texture), (width, height)))


def wall(texture: Picture, person: Mask, share: float, slope: float = 0.0) -> Cover:
    """From side to side, over the lowest `share` of the person's height."""
    height, width = person.shape
    rows, columns = np.nonzero(person)
    level = rows.max() + 1 - share * (np.ptp(rows) + 1)
    edge = level + slope * (np.arange(width) - columns.mean())
    top = int(np.clip(edge.min(), 0, height - 1))
    cover = np.zeros((height, width, 4), np.uint8)
    cover[top:, :, :3] = fitted(texture, width, height - top)
    cover[..., 3] = 255 * (np.arange(height)[:, None] >= edge)
    return cover


def disc(texture: Picture) -> UInt8[np.ndarray, "h w 4"]:
    side = min(texture.shape[:2])
    alpha = Image.new("L", (side, side))
    ImageDraw.Draw(alpha).ellipse((0, 0, side - 1, side - 1), 255)
    return np.dstack([fitted(texture, side, side), np.asarray(alpha)])


def placed(
    thing: UInt8[np.ndarray, "h w 4"], person: Mask, centre: Float[np.ndarray, "2"], share: float
) -> Cover:
    """The thing about `centre`, as large as it takes to hide `share` of the person's pixels."""
    size = np.array(thing.shape[1::-1])
    offsets = _SURVEY * np.argwhere(person[::_SURVEY, ::_SURVEY])[:, ::-1] - centre
    scales = np.geomspace(0.05, 1.5, 60) * max(person.shape) / size.max()
    alpha = np.pad(thing[..., 3] > 127, 1)
    at = (offsets / scales[:, None, None] + size / 2 + 1).clip(0, size + 1).astype(int)
    hidden = alpha[at[..., 1], at[..., 0]].mean(axis=1)
    scale = scales[np.argmax(hidden >= min(share, hidden.max()))]
    large = Image.fromarray(thing).resize(np.ceil(scale * size).astype(int).tolist())
    cover = Image.new("RGBA", person.shape[::-1])
    cover.paste(large, np.rint(centre - scale * size / 2).astype(int).tolist())
    return np.asarray(cover)


def pasted(picture: Picture, cover: Cover) -> tuple[Picture, Mask]:
    """The covered picture, and where the cover is."""
    image, layer = Image.fromarray(picture), Image.fromarray(cover)
    image.paste(layer, mask=layer)
    return np.asarray(image), cover[..., 3] > 127
