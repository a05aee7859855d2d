"""The parts of the page that show a visit. All text passes through `escape`."""

import base64
import io
import math
from html import escape

from PIL import Image, ImageChops, ImageFilter

from oahuman.export.sighting import Sighting
from oahuman.photo import Photo
from oahuman.photo.reading import FILM_DIAGONAL_MM
from oahuman.web.transfer import photo_address, result_address
from oahuman.web.visit import Visit

HEADER = """<header><h1>oahuman</h1><p>One photo of a partly hidden person in;
a complete, clothed, textured, rigged 3D human out.</p></header>"""
FOOTER = """<p class="small-print">Made for photos of adults who agree to it. What the photo does
not show is a guess. The server forgets the photo and the model when this page closes.</p>"""
DROP_HERE = """<button class="drop" data-browse><strong>Drop a photo here</strong>
<span>or paste one, or click to browse</span>
<small>JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF</small></button>"""

DOWNLOADS = {
    "glb": "Download GLB",
    "obj.zip": "OBJ",
    "ply": "PLY",
    "json": "Report",
    "png": "Preview",
}
_HEADROOM = 0.1
"""With this share of the photo above them, a person's number stands clear of their head."""
_OVERLAY_SIZE = 900
_OUTLINE, _SHADE = (255, 200, 0, 255), (12, 16, 28, 128)
"""page.css continues the shade beyond the crop."""


def problem(message: str) -> str:
    return f'<p class="problem" role="alert">{escape(message)}</p>' if message else ""


def picture(visit: Visit | None) -> str:
    """The photo, with its people numbered, the chosen one outlined, and the clicks marked."""
    if visit is None:
        return DROP_HERE
    photo, layers = visit.photo, []
    if (sighting := visit.sighting) is not None:
        area = _area(photo, *sighting.crop.window)
        layers.append(f'<img class="mask" alt="" style="{area}" src="{_overlay(sighting)}">')
    for number, person in enumerate(visit.people):
        kind = "person with-headroom" if person.box[1] > _HEADROOM * photo.height else "person"
        layers.append(
            f'<div class="{kind}" style="{_area(photo, *person.box)}"><button '
            f'data-person="{number}" aria-label="Person {number}">{number}</button></div>'
        )
    for choice in visit.choices[-1:]:
        for kind, points in (("added", choice.point), ("removed", choice.not_point)):
            layers += [f'<i class="{kind}" style="{_place(photo, *at)}"></i>' for at in points]
    return (
        f'<div class="frame"><div class="photo" style="--shape:{photo.width / photo.height:.5f}">'
        f'<img alt="Your photo" draggable="false" src="{photo_address(visit)}">{"".join(layers)}'
        f'</div></div><div class="caption"><b>{escape(visit.name)}</b><span>{_facts(visit)}</span>'
        "<button data-browse>Another photo</button></div>"
    )


def result(visit: Visit | None) -> str:
    """Figures, warnings and downloads."""
    if visit is None or (human := visit.human) is None:
        return ""
    figures = {
        "tall" if human.options.height else "tall, estimated": f"{human.height:.2f} m",
        "hidden in the photo": f"{human.hidden_fraction:.0%}",
        "triangles": f"{len(human.character.surface.faces):,}",
        "to make": f"{sum(human.seconds.values()):.1f} s",
    }
    cells = [f"<div><b>{value}</b><span>{name}</span></div>" for name, value in figures.items()]
    links = [
        f'<a download href="{result_address(visit, ending)}">{label}</a>'
        for ending, label in DOWNLOADS.items()
    ]
    warnings = [f'<p class="warning">{escape(warning)}</p>' for warning in human.warnings]
    return (
        f'<div class="figures">{"".join(cells)}</div>{"".join(warnings)}'
        f'<nav class="downloads">{"".join(links)}</nav>'
    )


def _place(photo: Photo, x: float, y: float) -> str:
    return f"left:{x / photo.width:.2%};top:{y / photo.height:.2%}"


def _area(photo: Photo, x0: float, y0: float, x1: float, y1: float) -> str:
    size = f"width:{(x1 - x0) / photo.width:.2%};height:{(y1 - y0) / photo.height:.2%}"
    return f"{_place(photo, x0, y0)};{size}"


def _facts(visit: Visit) -> str:
    photo, count = visit.photo, len(visit.people)
    facts = [f"{photo.width} × {photo.height}"]
    if photo.focal_known:
        focal = photo.intrinsics[0, 0] / math.hypot(photo.width, photo.height) * FILM_DIAGONAL_MM
        facts.append(f"{focal:.0f} mm lens")
    if count:
        facts.append("1 person" if count == 1 else f"{count} people")
    return " · ".join(facts)


def _overlay(sighting: Sighting) -> str:
    """The address of a picture that outlines the person and shades the rest of their crop."""
    crop = sighting.crop
    scale = crop.placement[0, 0] * _OVERLAY_SIZE / max(crop.original_size)
    size = math.ceil(scale * crop.width), math.ceil(scale * crop.height)
    mask = Image.fromarray(sighting.mask).convert("L").resize(size, Image.Resampling.BILINEAR)
    grown = mask.filter(ImageFilter.BoxBlur(2)).point(lambda level: min(255, 5 * level))
    overlay = Image.new("RGBA", mask.size, _SHADE)
    overlay.paste(_OUTLINE, mask=grown)
    overlay.putalpha(ImageChops.multiply(overlay.getchannel("A"), ImageChops.invert(mask)))
    overlay.save(encoded := io.BytesIO(), "PNG", compress_level=3)
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
