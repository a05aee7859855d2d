"""The half of the page with the photo, the options and the button that makes the model."""

import math
from contextlib import suppress
from html import escape

from oahuman.errors import InputError
from oahuman.photo import Photo
from oahuman.photo.reading import FILM_DIAGONAL_MM
from oahuman.pipeline.options import MOST_FURTHER_PHOTOS
from oahuman.web.gestures import LONGEST_HEIGHT
from oahuman.web.heights import metres
from oahuman.web.settings import SWITCHES
from oahuman.web.view.controls import field, job_in_words, position, problems, switch
from oahuman.web.view.skeleton import skeleton
from oahuman.web.visit import Picture, Visit

TOOLS = {
    "choose": "Choose a person",
    "box": "Drag a box",
    "add": "Add to the mask",
    "remove": "Remove from it",
    "joint": "Move a joint",
}
_JOINTS_HINT = "Blue is the person’s left"
_DROP_HERE = """<button class="drop" data-browse><strong>Drop a photo here</strong>
<span>or paste one, or click to browse</span>
<small>JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF</small></button>"""


def photo_half(visit: Visit) -> str:
    picture = visit.picture
    shown = _picture(visit, picture) if picture else _DROP_HERE
    may_undo = (
        picture and picture.selections and len(picture.selections) + picture.changes_to_come > 1
    )
    options = [
        field(name.title(), switch(name, labels, getattr(visit.settings, name), "option", name))
        for name, labels in SWITCHES.items()
    ]
    return (
        f'<div id="picture" class="panel">{shown}</div>{problems(visit, "file", "photo")}'
        f'<div class="row">{switch("A click", TOOLS, visit.tool, "tool")}'
        f'<button class="plain" data-kind="undo"{"" if may_undo else " disabled"}>Undo</button>'
        f'</div>{_added(visit)}<div id="options">{"".join(options)}{_height(visit)}</div>'
        f"{problems(visit, 'height', 'model')}{_make(visit)}"
    )


def _picture(visit: Visit, picture: Picture) -> str:
    """The photo, with its people numbered, the chosen one outlined, and the clicks marked."""
    photo, layers, chosen, bones = picture.photo, [], None, ""
    shown, caption = (0, 0, *photo.original_size), _facts(picture)
    if picture.selections:
        outline, choice = picture.selection.outline, picture.selection.choice
        area, chosen = _area(photo, *outline.window), choice.person
        layers.append(f'<img class="mask" alt="" style="{area}" src="{outline.overlay}">')
        if choice.box is not None:
            layers.append(f'<b class="box" style="{_area(photo, *choice.box)}"></b>')
        for kind, points in (("added", choice.point), ("removed", choice.not_point)):
            layers += [f'<i class="{kind}" style="{position(photo, *at)}"></i>' for at in points]
        if visit.tool == "joint":
            shown, bones, caption = outline.window, skeleton(picture), _JOINTS_HINT
    steps = list(picture.steps.values())
    layers += [f'<i class="pending" style="{position(photo, *s.at)}"></i>' for s in steps if s.at]
    people = [
        f'<div class="person" style="{_area(photo, *person.box)}"><button data-kind="person" '
        f'value="{number}" aria-label="Person {number}" '
        f'aria-pressed="{str(number == chosen).lower()}">{number}</button></div>'
        for number, person in enumerate(picture.people)
    ]
    return (
        f'<div class="frame"><div class="photo" data-tool="{visit.tool}" '
        f'style="{_framing(photo, *shown)}"><img alt="Your photo" '
        f'draggable="false" src="visits/{visit.token}/{picture.key}/photo.jpg">'
        f"<div>{''.join(layers)}</div><div>{''.join(people)}</div><div>{bones}</div></div>"
        f'<p class="working" role="status">{steps[0].words if steps else ""}</p></div>'
        f'<div class="caption"><p><b>{escape(picture.name)}</b><span>{caption}</span></p>'
        "<button data-browse>Another photo</button></div>"
    )


def _added(visit: Visit) -> str:
    """The further photos, and the button that adds one."""
    added = visit.picture.added if visit.picture else ()
    tiles = [
        f'<figure title="{escape(it.name)}"><img alt="" draggable="false" '
        f'src="visits/{visit.token}/{it.key}/photo.jpg"><figcaption>{escape(it.name)}</figcaption>'
        f'<button data-kind="remove-photo" value="{it.key}" aria-label="Remove {escape(it.name)}">'
        "×</button></figure>"
        for it in added
    ]
    room = visit.picture and len(added) < MOST_FURTHER_PHOTOS
    hint = "" if added else "the back, a side or the face, in the same clothes"
    return (
        f'<div id="also"><button class="plain" data-add{"" if room else " disabled"}>Add a photo'
        f"</button><span>{hint}</span>{''.join(tiles)}</div>"
    )


def _framing(photo: Photo, x0: float, y0: float, x1: float, y1: float) -> str:
    """For page.css: the photo's shape, and the size and centre of the part to show, in shares."""
    width, height = photo.original_size
    values = {
        "shape": width / height,
        "across": (x1 - x0) / width,
        "down": (y1 - y0) / height,
        "x": (x0 + x1) / 2 / width,
        "y": (y0 + y1) / 2 / height,
    }
    return ";".join(f"--{name}:{value:.5f}" for name, value in values.items())


def _area(photo: Photo, x0: float, y0: float, x1: float, y1: float) -> str:
    size = f"width:{(x1 - x0) / photo.width:.2%};height:{(y1 - y0) / photo.height:.2%}"
    return f"{position(photo, x0, y0)};{size}"


def _facts(picture: Picture) -> str:
    photo, count = picture.photo, len(picture.people)
    facts = [f"{photo.width} × {photo.height}"]
    if photo.focal_known:
        focal = photo.intrinsics[0, 0] / math.hypot(photo.width, photo.height) * FILM_DIAGONAL_MM
        facts.append(f"{focal:.0f} mm lens")
    if count:
        facts.append("1 person" if count == 1 else f"{count} people")
    if placed := len(picture.selection.placed) if picture.selections else 0:
        facts.append("1 joint moved" if placed == 1 else f"{placed} joints moved")
    return " · ".join(facts)


def _height(visit: Visit) -> str:
    """Its title says how the text was understood."""
    title, typed = "Height", visit.settings.height
    with suppress(InputError):
        if height := metres(typed):
            title = f"Height: {height:.2f} m"
    return field(
        title,
        f'<input data-kind="height" aria-label="Height" value="{escape(typed)}" '
        f'aria-invalid="{str("height" in visit.problems).lower()}" placeholder="estimate" '
        f'maxlength="{LONGEST_HEIGHT}" size="8" autocomplete="off">',
    )


def _make(visit: Visit) -> str:
    """It also tells the progress, since a narrow screen has the viewer out of sight."""
    picture, label = visit.picture, "Make the 3D model"
    ready = bool(picture and (picture.selections or picture.steps))
    if picture and picture.job and visit.is_making_this:
        ready, label = False, f"{job_in_words(visit, picture.job)}…"
    return f'<button id="make" data-kind="make"{"" if ready else " disabled"}>{label}</button>'
