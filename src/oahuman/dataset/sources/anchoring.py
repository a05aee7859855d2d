"""Ties a dressed person's mesh to the body inside it, and takes both to the bind pose."""

import re
from functools import cache

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.dataset.garments.binding import skin_weights
from oahuman.dataset.items import Item, Kind
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, JOINTS, Body, Mannequin
from oahuman.mannequin.influences import shares_of
from oahuman.mannequin.surface_fit import Hints
from oahuman.mesh import Faces, Vertices

_SIDES = ("Left", "Right")
_FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")
# The bones of each limb, by how their names begin, and the metres that crossing to it costs.
_LIMBS: dict[tuple[str, ...], float] = {
    ("Head",): 0.04,
    **{(f"{side}Arm", f"{side}ForeArm", f"{side}Hand"): 0.08 for side in _SIDES},
    **{tuple(side + n for n in ("UpLeg", "Leg", "Foot", "Toe")): 0.03 for side in _SIDES},
}
_NORMAL_REACH = 0.008
_SHORTEST_ADULT, _TALLEST_ADULT = 1.4, 2.4
_LARGEST_WEB = 0.05  # square metres
_SHOULDER_REACH = 0.17
_SKIRT_DROP = 0.13  # metres below the crotch from which cloth between the legs hangs free


def limb_hints(weights: Float[np.ndarray, "v joints"]) -> Hints:
    limbs = [[cost * name.startswith(limb) for limb, cost in _LIMBS.items()] for name in JOINTS]
    return weights @ np.array(limbs, np.float32)


@cache
def mannequin_weights() -> Float[np.ndarray, "v joints"]:
    mannequin = Mannequin.load()
    return shares_of(mannequin.skin_joints, mannequin.skin_weights, len(JOINTS))


def mannequin_hints() -> Hints:
    return limb_hints(mannequin_weights())


def _finger_hints(weights: Float[np.ndarray, "v joints"]) -> Hints:
    return weights @ np.array([[0.03 * (finger in name) for finger in _FINGERS] for name in JOINTS])


def find_anchors(
    vertices: Vertices,
    faces: Faces,
    body: Body,
    weights: Float[np.ndarray, "v joints"] | None = None,
    arms: Int[np.ndarray, " v"] | None = None,
) -> Int[np.ndarray, " v"]:
    """The nearest vertex of the body that faces the same way, on the limb named or found."""
    mannequin = Mannequin.load()
    posed = mannequin.pose(body).vertices
    keys = [posed, _NORMAL_REACH * mesh.vertex_normals(posed, mannequin.faces)]
    queries = [vertices, _NORMAL_REACH * mesh.vertex_normals(vertices, faces)]
    if weights is None:
        keys.append(_arm_of_mannequin()[:, None])
        queries.append((_arm_of(vertices, faces, posed) if arms is None else arms)[:, None])
    else:
        keys += [mannequin_hints(), _finger_hints(mannequin_weights())]
        queries += [limb_hints(weights), _finger_hints(weights)]
    return KDTree(np.hstack(keys)).query(np.hstack(queries), eps=0.1)[1].astype(np.int32)


def _arm_of_mannequin() -> Int[np.ndarray, " v"]:
    """1 on the left arm, -1 on the right and 0 elsewhere."""
    x, y, _ = Mannequin.load().canonical.T
    return np.sign(x).astype(int) * ((np.abs(x) > 0.24) & (y > 1.1))


def _arm_of(vertices: Vertices, faces: Faces, posed: Vertices) -> Int[np.ndarray, " v"]:
    """The same of an unrigged mesh. Where a hand lies on a hip, the surface's paths decide."""
    keys = np.hstack([posed, 0.025 * mesh.vertex_normals(posed, Mannequin.load().faces)])
    queries = np.hstack([vertices, 0.025 * mesh.vertex_normals(vertices, faces)])
    arms = _arm_of_mannequin()
    gaps = np.array([KDTree(keys[arms == arm]).query(queries)[0] for arm in (-1, 0, 1)])
    gaps[::2] *= 1.5  # a sleeve is closer to its arm than a skirt is to the legs
    nearest, second = np.sort(gaps, axis=0)[:2]
    sure = np.flatnonzero(second > 2.5 * nearest)
    graph = mesh.adjacency(faces, len(vertices)).tocoo()
    graph.data = np.linalg.norm(vertices[graph.row] - vertices[graph.col], axis=1) + 1e-9
    origins = dijkstra(graph, indices=sure, min_only=True, return_predecessors=True)[2]
    origins = np.where(origins < 0, np.arange(len(vertices)), origins)
    return gaps.argmin(axis=0)[origins] - 1


def _with_arms_cut_free(
    vertices: Vertices, faces: Faces, body: Body
) -> tuple[Vertices, Faces, Int[np.ndarray, " v"]]:
    """Doubles the vertices where an arm has fused with something other than its shoulder."""
    posed = Mannequin.load().pose(body)
    arms = _arm_of(vertices, faces, posed.vertices)
    shoulders = posed.joints[[JOINT["LeftArm"], JOINT["RightArm"]]]
    joined = KDTree(shoulders).query(vertices)[0] < _SHOULDER_REACH
    corner_arms = np.where(joined[faces], arms[faces], np.sort(arms[faces], axis=1)[:, 1:2])
    keys, cut = np.unique(3 * faces + corner_arms + 1, return_inverse=True)
    return vertices[keys // 3], cut.reshape(-1, 3).astype(np.int32), keys % 3 - 1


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
    if weights is None:
        points, welded, arms = _with_arms_cut_free(points[used], welded, body)
        anchors = find_anchors(points, welded, body, arms=arms)
    else:
        points, weights = points[used], weights[np.unique(index, return_index=True)[1][used]]
        anchors = find_anchors(points, welded, body, weights)
    bound = unpose(points, welded, anchors, body)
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


def require_free_arms(person: Item) -> None:
    """Refuses cloth that moves with an arm but lies far from it."""
    body = Mannequin.load().bind(person.shape)[0]
    gaps = np.linalg.norm(person.vertices - body[person.anchors], axis=1)
    arms = [name.endswith(("Arm", "Hand")) for name in JOINTS]
    far = (gaps > 0.12) & (mannequin_weights()[person.anchors] @ arms > 0.5)
    web = person.faces[far[person.faces].any(axis=1)]
    if mesh.face_areas(person.vertices, web).sum() > _LARGEST_WEB:
        raise InputError("a cape hangs from the arms, and would tear in any other pose")
