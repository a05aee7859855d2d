"""The UV atlas: a chart for each side of each part of the body, upright and in a fixed slot."""

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.mannequin import JOINTS
from oahuman.mesh import Faces
from oahuman.surface import places
from oahuman.surface.draft import Draft
from oahuman.surface.rig import Rig
from oahuman.surface.slots import Slot, lay_out
from oahuman.surface.spread import SpreadBody

_FACE, _HEAD, _TRUNK, _ARM, _LEG, _FOOT, _HAND, _FINGER, _SOLE, _SKIRT = range(10)
_WAIST, _ANKLE = 0.97, 0.11  # canonical heights
_FACE_SCALE = 1.35
"""The texture's side for a metre of the face: nearly three times that for the rest."""


def unwrap(
    draft: Draft, rig: Rig, body: SpreadBody, padding: float
) -> tuple[Float[np.ndarray, "t 2"], Faces]:
    kinds, sides = _label(draft, rig, body)
    centres = rig.canonical[draft.faces].mean(axis=1)
    x, y, z = centres.T
    heights = np.select([np.isin(kinds, [_ARM, _HAND, _FINGER]), kinds == _SOLE], [-abs(x), z], y)
    # The eyes, nose and mouth keep their texels however much of the forehead the hair leaves.
    pins = 0.82 + 0.165j + _FACE_SCALE * (x - 1j * (y - places.FACE_CENTRE[1]))
    pins[(kinds != _FACE) | (places.beyond_face(centres) > -0.01)] = np.nan
    fingers = np.isin(kinds, [_HAND, _FINGER])
    return lay_out(draft, 16 * kinds + sides, _slots(body.hem), heights, padding, fingers, pins)


def _slots(hem: float | None) -> dict[int, Slot]:
    """By 16 × kind + side. A skirt takes the legs' slots down to its hem."""
    knees = float(np.interp(_WAIST if hem is None else hem, [_ANKLE, _WAIST], [0.8, 0.33]))
    knees = min(knees, 0.76)
    limbs = (1, 3, 2, 0)  # from the front, the right and the left; then the same from behind
    rows = [
        (_TRUNK, (1, 0), Slot(0, 0, 0.64, 0.33)),
        (_SKIRT, (1, 0), Slot(0, 0.33, 0.64, knees)),
        (_LEG, limbs, Slot(0, knees, 0.64, 0.8)),
        (_FOOT, (1, 0, 2, 3), Slot(0, 0.8, 0.64, 0.88)),
        (_SOLE, (0, 1), Slot(0, 0.88, 0.11, 1)),
        (_SOLE, (2,), Slot(0.11, 0.88, 0.25, 1)),
        (_FACE, (0,), Slot(0.64, 0, 1, 0.33)),
        (_HEAD, (0, 1), Slot(0.64, 0.33, 1, 0.53)),
        (_ARM, limbs, Slot(0.64, 0.53, 1, 0.8)),
        (_HAND, limbs, Slot(0.64, 0.8, 1, 0.94)),
        (_FINGER, [4 * n + side for side in limbs for n in (1, 2, 3)], Slot(0.64, 0.94, 1, 1)),
    ]
    slots = {}
    for kind, sides, (left, top, right, bottom) in rows:
        edges = np.linspace(left, right, len(sides) + 1)
        for side, start, end in zip(sides, edges[:-1], edges[1:], strict=True):
            slots[16 * kind + side] = Slot(start, top, end, bottom)
    return slots


def _label(
    draft: Draft, rig: Rig, body: SpreadBody
) -> tuple[Int[np.ndarray, " f"], Int[np.ndarray, " f"]]:
    """Each face's kind of chart, and which one of that kind: by left or right, front or back."""

    def centres(values: np.ndarray) -> np.ndarray:
        return values[draft.faces.T].mean(axis=0)

    x, y, z = centres(rig.canonical).T
    head = body.head_to_canonical(centres(draft.spread)) - places.FACE_CENTRE
    normals = mesh.vertex_normals(draft.spread, draft.faces)
    normals = centres(mesh.smooth(normals, draft.faces, 4))
    left, out = x > 0, np.abs(x)
    spine = np.interp(y, [0.08, 0.52, 0.9, 1.15, 1.4, 1.5], [-0.005, 0.025, 0.01, 0.04, 0.01, 0.01])
    front = z > np.where(out > 0.2, 0.018, spine)

    joint = rig.skin_joints[draft.faces[:, 0], 0]
    digits = ("Thumb", "Index", "Ring")
    digit = np.array([sum((k + 1) * (d in name) for k, d in enumerate(digits)) for name in JOINTS])
    hand = out > places.joint("LeftHand")[0]
    heading = np.where(left[:, None], body.forearm("Left")[1], body.forearm("Right")[1])
    back_of_hand = np.sign(x) * np.cross(heading, normals)[:, 2] > 0
    arm = (out > 0.2) & (y > 1.25)
    skull = y > 1.485 - 0.25 * (z - 0.03)
    oval = (head[:, 0] / 0.085) ** 2 + ((head[:, 1] - 0.005) / 0.098) ** 2 < 1
    face = skull & oval & (head[:, 2] > -0.072)
    # Locks of hair would fold the face's chart, and have it cut.
    near = np.flatnonzero(face)
    face[near] = body.tree.query(centres(draft.spread)[near])[0] < 0.015
    waist = _WAIST if body.hem is None else body.hem
    under_skirt = (normals[:, 1] < -0.6) & (body.hem is not None)

    choices = [
        (hand & (digit[joint] > 0), _FINGER, 4 * digit[joint] + 2 * left + back_of_hand),
        (hand, _HAND, 2 * left + back_of_hand),
        (face, _FACE, 0),
        (skull, _HEAD, left),
        (arm, _ARM, 2 * left + front),
        ((y < 0.05) & (normals[:, 1] < -0.6), _SOLE, left),
        (y < _ANKLE, _FOOT, 2 * left + (out > 0.113)),
        ((y < waist + 0.15) & under_skirt, _SOLE, 2),
        (y < waist, _LEG, 2 * left + front),
        (y < _WAIST, _SKIRT, front),
    ]
    where, kinds, sides = zip(*choices, strict=True)
    return np.select(where, kinds, _TRUNK), np.select(where, sides, front)
