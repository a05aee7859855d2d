"""Ties a dressed person's mesh to the body inside it, and takes both to the bind pose."""

import re
from functools import cache

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.dataset.binding import skin_weights
from oahuman.dataset.items import Item, Kind
from oahuman.errors import InputError
from oahuman.mannequin import JOINTS, Body, Mannequin
from oahuman.mannequin.surface_fit import Hints
from oahuman.mesh import Faces, Vertices

_SIDES = ("Left", "Right")
_FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")
# The bones of each limb, by how their names begin, and the metres that crossing to it costs.
_LIMBS = {
    ("Head",): 0.04,
    **{(f"{side}Arm", f"{side}ForeArm", f"{side}Hand"): 0.08 for side in _SIDES},
    **{tuple(side + n for n in ("UpLeg", "Leg", "Foot", "Toe")): 0.03 for side in _SIDES},
}
_NORMAL_REACH = 0.008
_SHORTEST_ADULT, _TALLEST_ADULT = 1.4, 2.4
_LARGEST_WEB = 0.05  # square metres
_SKIRT_DROP = 0.13  # metres below the crotch from which cloth between the legs hangs free


def limb_hints(weights: Float[np.ndarray, "v joints"]) -> Hints:
    limbs = [[cost * name.startswith(limb) for limb, cost in _LIMBS.items()] for name in JOINTS]
    return weights @ np.array(limbs, np.float32)


@cache
def mannequin_weights() -> Float[np.ndarray, "v joints"]:
    mannequin = Mannequin.load()
    weights = np.zeros((len(mannequin.template), len(JOINTS)), np.float32)
    rows = np.arange(len(weights))[:, None]
    np.add.at(weights, (rows, mannequin.skin_joints), mannequin.skin_weights)
    return weights


def mannequin_hints() -> Hints:
    return limb_hints(mannequin_weights())


def _finger_hints(weights: Float[np.ndarray, "v joints"]) -> Hints:
    return weights @ np.array([[0.03 * (finger in name) for finger in _FINGERS] for name in JOINTS])


def find_anchors(
    vertices: Vertices, faces: Faces, body: Body, weights: Float[np.ndarray, "v joints"] | None
) -> Int[np.ndarray, " v"]:
    """The nearest vertex of the body that faces the same way, on the limb that `weights` name."""
    mannequin = Mannequin.load()
    posed = mannequin.pose(body).vertices
    keys = [posed, _NORMAL_REACH * mesh.vertex_normals(posed, mannequin.faces)]
    queries = [vertices, _NORMAL_REACH * mesh.vertex_normals(vertices, faces)]
    if weights is None:
        # Where a hand lies on a hip, the limb that a vertex's neighbours chose settles it.
        nearest = KDTree(np.hstack(keys)).query(np.hstack(queries))[1]
        weights = mesh.smooth(mannequin_weights()[nearest], faces, 6)
    keys += [mannequin_hints(), _finger_hints(mannequin_weights())]
    queries += [limb_hints(weights), _finger_hints(weights)]
    return KDTree(np.hstack(keys)).query(np.hstack(queries), eps=0.1)[1].astype(np.int32)


def unpose(
    vertices: Vertices, faces: Faces, anchors: Int[np.ndarray, " v"], body: Body
) -> Vertices:
    """The vertices in the bind pose, from which skinning to `body` brings them back."""
    joints, weights = skin_weights(anchors, faces)
    blended = np.einsum("vk,vkrc->vrc", weights, Mannequin.load().skeleton(body)[2][joints])
    moved = (vertices - blended[:, :3, 3])[..., None]
    return np.linalg.solve(blended[:, :3, :3], moved)[..., 0].astype(np.float32)


def hangs_loose(bound: Vertices, faces: Faces, shape: Float[np.ndarray, " shapes"]) -> bool:
    """Whether cloth spans the legs well below the crotch, in the bind pose."""
    body = Mannequin.load().bind(shape)[0]
    crotch = body[np.abs(body[:, 0]) < 0.005, 1].min()
    corners = bound[faces]
    spanning = (corners[..., 0].min(axis=1) <= 0) & (corners[..., 0].max(axis=1) > 0)
    upright = np.abs(mesh.face_normals(bound, faces)[:, 2]) > 0.85
    return bool((corners[spanning & upright, :, 1] < crotch - _SKIRT_DROP).any())


def require_adult(name: str, height: float) -> None:
    if re.search(r"(?<![a-z])(child|kid|boy|girl|teen|baby)", name, re.IGNORECASE):
        raise InputError("named as a child, and a prepared set holds adults only")
    if height < _SHORTEST_ADULT:
        raise InputError(f"{height:.2f} m tall: a child, or not in metres with Y up")
    if height > _TALLEST_ADULT:
        raise InputError(f"{height:.2f} m tall: not in metres")


def bind_person(
    name: str,
    source: str,
    body: Body,
    vertices: Vertices,
    faces: Faces,
    uv: Float[np.ndarray, "v 2"],
    texture: UInt8[np.ndarray, "h w 3"],
    labels: UInt8[np.ndarray, " f"],
    weights: Float[np.ndarray, "v joints"] | None = None,
) -> Item:
    """The item of a mesh that stands as `body` does, and whose vertices are doubled along seams."""
    points, _, index = mesh.weld(vertices, faces, 1e-5)
    whole = (index[faces] != np.roll(index[faces], 1, axis=1)).all(axis=1)
    used, welded = mesh.compact(index[faces[whole]])
    corners, uv_faces = mesh.compact(faces[whole])
    if weights is not None:
        weights = weights[np.unique(index, return_index=True)[1][used]]
    anchors = find_anchors(points[used], welded, body, weights)
    bound = unpose(points[used], welded, anchors, body)
    if _webbed_area(bound, welded, anchors, body) > _LARGEST_WEB:
        raise InputError("a cape hangs from the arms, and would tear in any other pose")
    return Item(
        name=name,
        source=source,
        kind=Kind.PERSON,
        loose=hangs_loose(bound, welded, body.shape),
        shape=body.shape.astype(np.float32),
        vertices=bound,
        faces=welded,
        uv=uv[corners],
        uv_faces=uv_faces,
        texture=texture,
        labels=labels[whole],
        anchors=anchors,
    )


def _webbed_area(
    bound: Vertices, faces: Faces, anchors: Int[np.ndarray, " v"], body: Body
) -> float:
    """Square metres of cloth that move with an arm but lie far from it."""
    gaps = np.linalg.norm(bound - Mannequin.load().bind(body.shape)[0][anchors], axis=1)
    arms = [name.endswith(("Arm", "Hand")) for name in JOINTS]
    far = (gaps > 0.12) & (mannequin_weights()[anchors] @ arms > 0.5)
    return float(mesh.face_areas(bound, faces)[far[faces].any(axis=1)].sum())
