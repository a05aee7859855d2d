"""The UV atlas: a chart for each side of each part of the body."""

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.mannequin import JOINTS
from oahuman.mesh import Faces
from oahuman.surface import places
from oahuman.surface.flatten import borders, chart_corners, flatten, signed_areas
from oahuman.surface.packing import pack
from oahuman.surface.rig import Rig
from oahuman.surface.sheet import Sheet, regions, twins
from oahuman.surface.spread import SpreadBody

_FACE, _HEAD, _TRUNK, _ARM, _LEG, _FOOT, _HAND, _FINGER, _SOLE = range(9)
_SPECK = 0.002  # square metres: a smaller island of one label joins what surrounds it


def unwrap(
    sheet: Sheet, rig: Rig, body: SpreadBody, face_density: float, padding: float
) -> tuple[Float[np.ndarray, "t 2"], Faces]:
    twin = twins(sheet.faces)
    kinds, sides = _label(sheet, rig, body)
    areas = mesh.face_areas(sheet.spread, sheet.faces)
    labels = _tidy(
        16 * kinds + sides, twin, np.where(np.isin(kinds, [_HAND, _FINGER]), 10, 1) * areas
    )
    charts, flat = flatten(sheet, labels, twin)

    sizes = np.bincount(charts, signed_areas(flat))
    scales = np.ones(len(sizes))
    scales[np.bincount(charts[labels // 16 == _FACE], minlength=1).argmax()] = face_density
    flat *= scales[charts, None]
    face, outlines = borders(charts, flat, twin)
    factors, offsets = pack(outlines, charts[face], sizes * scales**2, padding)
    corners, uv_faces = chart_corners(sheet.faces, charts)
    placed = (flat * factors[charts, None] + offsets[charts, None]).ravel()[corners]
    return np.column_stack([placed.real, 1 - placed.imag]).astype(np.float32), uv_faces


def _label(
    sheet: Sheet, rig: Rig, body: SpreadBody
) -> tuple[Int[np.ndarray, " f"], Int[np.ndarray, " f"]]:
    """Each face's kind of chart, and which one of that kind: by left or right, front or back."""

    def centres(values: np.ndarray) -> np.ndarray:
        return values[sheet.faces.T].mean(axis=0)

    x, y, z = centres(rig.canonical).T
    head = body.head_to_canonical(centres(sheet.spread)) - places.FACE_CENTRE
    normals = mesh.vertex_normals(sheet.spread, sheet.faces)
    normals = centres(mesh.smooth(normals, sheet.faces, 4))
    left, out = x > 0, np.abs(x)
    spine = np.interp(y, [0.08, 0.52, 0.9, 1.15, 1.4, 1.5], [-0.005, 0.025, 0.01, 0.04, 0.01, 0.01])
    front = z > np.where(out > 0.2, 0.018, spine)

    joint = rig.skin_joints[sheet.faces[:, 0], 0]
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
    face[near] = body.tree.query(centres(sheet.spread)[near])[0] < 0.015
    waist = 0.97 if body.hem is None else body.hem
    under_skirt = (normals[:, 1] < -0.6) & (body.hem is not None)

    choices = [
        (hand & (digit[joint] > 0), _FINGER, 4 * digit[joint] + 2 * left + back_of_hand),
        (hand, _HAND, 2 * left + back_of_hand),
        (face, _FACE, 0),
        (skull, _HEAD, left),
        (arm, _ARM, 2 * left + front),
        ((y < 0.05) & (normals[:, 1] < -0.6), _SOLE, left),
        (y < 0.11, _FOOT, 2 * left + (out > 0.113)),
        ((y < waist + 0.15) & under_skirt, _SOLE, 2),
        (y < waist, _LEG, 2 * left + front),
        (y < 0.97, _TRUNK, 2 + front),
    ]
    where, kinds, sides = zip(*choices, strict=True)
    return np.select(where, kinds, _TRUNK), np.select(where, sides, front)


def _tidy(
    labels: Int[np.ndarray, " f"], twin: Int[np.ndarray, " h"], areas: Float[np.ndarray, " f"]
) -> Int[np.ndarray, " f"]:
    """Removes specks, and the teeth along the charts' borders."""
    beside = twin.reshape(-1, 3) // 3
    patches = regions(labels, twin)
    labels = np.where(np.bincount(patches, areas)[patches] < _SPECK, -1, labels)
    unlabelled = np.flatnonzero(labels < 0)
    while 0 < len(unlabelled) < len(labels):
        labels[unlabelled] = labels[beside[unlabelled]].max(axis=1)
        unlabelled = unlabelled[labels[unlabelled] < 0]
    # Neighbours must not swap labels with each other, so each pass gives way in one direction.
    for gives_way in (np.less, np.greater) * 2:
        a, b, c = labels[beside.T]
        majority = np.where((a == b) | (a == c), a, np.where(b == c, b, labels))
        labels = np.where(gives_way(majority, labels), majority, labels)
    return labels
