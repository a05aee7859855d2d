"""The fitted skeleton over the photo, with a handle on each joint that can be dragged."""

from itertools import pairwise

from oahuman.web.choice import Point
from oahuman.web.view.controls import position
from oahuman.web.visit import Picture

_SIDE = ("wrist", "elbow", "shoulder", "hip", "knee", "ankle", "big_toe")
_CHAINS = (
    ("left_shoulder", "nose", "right_shoulder", "left_shoulder"),
    ("left_hip", "right_hip"),
    *([f"{side}_{part}" for part in _SIDE] for side in ("left", "right")),
)
_BONES = [bone for chain in _CHAINS for bone in pairwise(chain)]
_JOINTS = list(dict.fromkeys(name for bone in _BONES for name in bone))
_MARGIN = 0.03
"""Of the crop's long side. A joint beyond the crop waits this far inside it, to be reachable."""


def skeleton(picture: Picture) -> str:
    """Bones show the fit, and a placed handle stays where it was put, even if the fit cannot."""
    selection, photo = picture.selection, picture.photo
    if not selection.skeleton:
        return ""
    moving = {name: at for step in picture.steps.values() for name, at in step.moved.items()}
    placed, fitted = selection.placed | moving, selection.skeleton | moving
    x0, y0, x1, y1 = selection.outline.window
    margin = _MARGIN * max(x1 - x0, y1 - y0)

    def in_sight(x: float, y: float) -> Point:
        if x0 <= x <= x1 and y0 <= y <= y1:
            return x, y
        return min(max(x, x0 + margin), x1 - margin), min(max(y, y0 + margin), y1 - margin)

    def bone(start: str, end: str) -> str:
        ends = [
            f'data-end{n}="{name}" x{n}="{x / photo.width:.2%}" y{n}="{y / photo.height:.2%}"'
            for n, name in enumerate((start, end), start=1)
            for x, y in [in_sight(*fitted[name])]
        ]
        side = _side(start) if _side(start) == _side(end) else ""
        return f'<line class="{side}" {" ".join(ends)}></line>'

    def handle(name: str) -> str:
        at = in_sight(*placed.get(name, fitted[name]))
        state = "placed" if name in placed else "fitted" if at == fitted[name] else "beyond"
        return (
            f'<b class="joint {_side(name)} {state}" data-joint="{name}" '
            f'title="{name.replace("_", " ")}" style="{position(photo, *at)}"></b>'
        )

    bones, handles = "".join(bone(*it) for it in _BONES), "".join(map(handle, _JOINTS))
    return f'<svg class="bones" aria-hidden="true">{bones}</svg>{handles}'


def _side(name: str) -> str:
    return name.partition("_")[0]
