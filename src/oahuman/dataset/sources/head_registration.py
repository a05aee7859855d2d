"""Registers the mannequin's head to a person's, by non-rigid point-to-plane ICP."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial.distance import cdist

from oahuman import mesh
from oahuman.camera import Points
from oahuman.dataset.items import Item
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Mannequin
from oahuman.records import Covering

Fields = Float[np.ndarray, "fields v 3"]

_SAMPLES = 3000
_OUTLIERS = (0.012, 0.012, 0.008, 0.005, 0.004, 0.003)  # metres, for each step
_SIGMA = 0.003
_UNDER_HAIR = 0.003
_LEAST_SKIN = 0.025  # square metres
_COARSE, _FINE = (0.035, 0.002), (0.009, 0.0008)
"""The spacing of radial basis functions, and the standard deviation of each."""
_TURN = 0.1
_JAW, _NECK = 1.5, 1.47
_SKULL = np.array([0, 0.09, 0.02])  # from the head's joint


def smooth_fields() -> Fields:
    """Symmetric bumps: broad ones along each axis, and narrow ones along the face's normals."""
    mannequin = Mannequin.load()
    x, y, z = mannequin.canonical.T
    folded, head = np.column_stack([np.abs(x), y, z]), (y > _JAW) & (np.abs(x) < 0.15)

    def bumps(where: Bool[np.ndarray, " v"], spacing: float, sigma: float) -> np.ndarray:
        cells = np.floor(folded[where] / spacing)
        centres = folded[where][np.unique(cells, axis=0, return_index=True)[1]]
        return sigma * np.exp(-cdist(centres, folded, "sqeuclidean") / (1.5 * spacing**2))

    axes = np.eye(3)[:, None] * np.column_stack([np.tanh(x / 0.03), *np.ones((2, len(x)))])
    normals = mesh.vertex_normals(mannequin.template, mannequin.faces)
    normals = mesh.smooth(normals, mannequin.faces, 12)
    broad = (bumps(head, *_COARSE)[:, None, :, None] * axes).reshape(-1, len(x), 3)
    narrow = bumps(head & (y < 1.67) & (z > 0.1), *_FINE)[..., None] * normals
    return (np.concatenate([broad, narrow]) * ramp(y, _NECK, _JAW)[:, None]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Outside:
    """Points on a person's head, without the teeth, the backs of eyeballs and inner hair."""

    points: Points
    outward: Points
    bare: Bool[np.ndarray, " n"]
    skin_area: float

    @classmethod
    def of(cls, person: Item, skull: Float[np.ndarray, "3"]) -> "_Outside":
        on_head = Mannequin.load().canonical[person.anchors[person.faces[:, 0]], 1] > _JAW
        faces, bare = person.faces[on_head], person.labels[on_head] == Covering.SKIN
        areas = mesh.face_areas(person.vertices, faces).astype(float)
        odds, rng = areas * np.where(bare, 1, 0.25), np.random.default_rng(0)
        chosen = rng.choice(len(faces), _SAMPLES, p=odds / odds.sum())
        shares = rng.dirichlet(np.ones(3), _SAMPLES)
        points, bare = np.einsum("nk,nkc->nc", shares, person.vertices[faces[chosen]]), bare[chosen]
        normals = mesh.face_normals(person.vertices, faces[chosen])
        outward = mesh.unit(np.where(bare[:, None], normals, points - skull))
        free = mesh.first_hits(points + 0.0005 * outward, outward, person.vertices, faces)[1] < 0
        return cls(points[free], outward[free], bare[free], odds.sum() * np.mean(free & bare))


def register_head(person: Item, fields: Fields) -> Float[np.ndarray, " fields"] | None:
    """The amounts of `fields`, each of one standard deviation; None if little skin is bare."""
    mannequin = Mannequin.load()
    start, joints = mannequin.bind(person.shape)
    seen = _Outside.of(person, joints[JOINT["Head"]] + _SKULL)
    if seen.skin_area < _LEAST_SKIN:
        return None
    used, faces = mesh.compact(
        mannequin.faces[mesh.touched(mannequin.canonical[:, 1] > _NECK, mannequin.faces)]
    )
    start = start[used]
    turns = _TURN * np.cross(np.eye(3)[:, None], start - joints[JOINT["Head"]])
    moves = np.concatenate([fields[:, used], turns], dtype=np.float32).transpose(1, 2, 0).copy()
    amounts = np.zeros(moves.shape[2], np.float32)
    for outlier in _OUTLIERS:
        vertices = start + moves @ amounts
        distances, under, shares = mesh.closest_points(seen.points, vertices, faces)
        corners = faces[under]
        normals = mesh.unit(mesh.face_normals(vertices, corners))
        nearest = np.einsum("nk,nkc->nc", shares, vertices[corners])
        gaps = ((seen.points - nearest) * normals).sum(axis=1) - _UNDER_HAIR * ~seen.bare
        # Hair says only that the skull lies within it.
        facing = (normals * seen.outward).sum(axis=1) > 0.5
        kept = np.flatnonzero(facing & (seen.bare | (gaps < 0)))
        along = (shares[kept, :, None] * normals[kept, None]).reshape(-1, 1, 9).astype(np.float32)
        rows = (along @ moves[corners[kept]].reshape(len(kept), 9, -1))[:, 0]
        weights = _SIGMA**-2 / (1 + (distances[kept] / outlier) ** 2)
        weighted = rows.T * weights.astype(np.float32)
        goal = weighted @ (gaps[kept].astype(np.float32) + rows @ amounts)
        amounts = np.linalg.solve(weighted @ rows + np.eye(len(amounts), dtype=np.float32), goal)
    return amounts[: len(fields)]
