"""The page, drawn from a visit and from nothing else. All text passes through `escape`."""

from typing import Any

from oahuman.web.view.model import model_address, model_half
from oahuman.web.view.photo import photo_half
from oahuman.web.visit import Visit

View = dict[str, Any]


def view_of(visit: Visit) -> View:
    """The HTML of the page's halves, the model to show, and whether more is about to change."""
    picture, model = visit.picture, None
    if picture and (made := picture.made):
        address = model_address(visit, made, "glb" if visit.look == "finished" else "observed.glb")
        model = {"key": made.key, "address": address, "radius": made.radius}
    return {
        "token": visit.token,
        "gestures": visit.gestures,
        "busy": bool(picture and (picture.steps or picture.job)),
        "left": photo_half(visit),
        "right": model_half(visit),
        "model": model,
    }
