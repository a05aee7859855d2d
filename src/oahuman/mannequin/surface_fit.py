"""Draws the mannequin onto a surface, or under it, from a pose that is roughly right."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.mannequin import solver
from oahuman.mannequin.model import Body, Mannequin
from oahuman.mannequin.skeleton import JOINTS, SHAPES, Part
from oahuman.mannequin.solver import Probes, Term
from oahuman.mesh import Faces, Vertices

_SAMPLES = 20_000
_NORMAL_REACH = 0.03  # metres of distance that a unit of difference in normals counts for
_CLOTH = 0.006  # the least room that clothes leave, in metres
_BROW, _EARS = 1.65, 0.06  # y and z on `Mannequin.canonical`
_BARE = (Part.HEAD, Part.LEFT_HAND, Part.RIGHT_HAND)

Hints = Float[np.ndarray, "v hints"]
"""Numbers, in metres, that agree between two places that belong together in any pose."""


@dataclass(frozen=True, eq=False)
class Target:
    """Points spread over the surface that the mannequin is to fit."""

    points: Float[np.ndarray, "n 3"]
    normals: Float[np.ndarray, "n 3"]
    keys: KDTree
    mannequin_hints: Hints

    @classmethod
    def on(
        cls, vertices: Vertices, faces: Faces, hints: tuple[Hints, Hints] | None = None
    ) -> "Target":
        """`hints` are the surface's and the mannequin's; they keep an arm from taking to a hip."""
        if hints is None:
            hints = np.zeros((len(vertices), 0)), np.zeros((len(Mannequin.load().template), 0))
        rng = np.random.default_rng(0)
        # The root gives the small faces of fingers and noses more than their share.
        shares = np.sqrt(mesh.face_areas(vertices, faces), dtype=np.float64)
        chosen = faces[rng.choice(len(faces), _SAMPLES, p=shares / shares.sum())]
        blend = rng.dirichlet(np.ones(3), _SAMPLES)[..., None]
        points = (vertices[chosen] * blend).sum(axis=1)
        normals = mesh.face_normals(vertices, chosen)
        keys = np.hstack([points, _NORMAL_REACH * normals, (hints[0][chosen] * blend).sum(axis=1)])
        return cls(points, normals, KDTree(keys, balanced_tree=False), hints[1])


@cache
def spread_vertices(count: int) -> Int[np.ndarray, " count"]:
    """Vertices far from each other, and closer together where the mesh is fine."""
    mannequin = Mannequin.load()
    fineness = np.where(np.isin(mannequin.parts, _BARE), 5.0, 1.0)
    chosen, gaps = [0], np.full(len(fineness), np.inf)
    while len(chosen) < count:
        offsets = mannequin.template - mannequin.template[chosen[-1]]
        gaps = np.minimum(gaps, fineness * np.einsum("vc,vc->v", offsets, offsets))
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)


@cache
def _stiffness() -> Float[np.ndarray, "joints 3"]:
    """How much each joint resists a turn about each axis: knees and elbows are hinges."""
    by_ending = {
        "Hips": (0, 0, 0),
        "UpLeg": (0.4, 1, 0.6),
        "Leg": (0.3, 3, 6),
        "Foot": (0.6, 1.5, 2),
        "ToeBase": (2, 6, 6),
        "Shoulder": (6, 3, 3),
        "ForeArm": (0.5, 0.2, 3),
        "Arm": (0.4, 0.2, 0.2),
        "Hand": (0.6, 1, 0.6),
        **dict.fromkeys(("Spine", "Spine1", "Spine2"), (3, 3, 3)),
        **dict.fromkeys(("Neck", "Head"), (1.5, 1.5, 1.5)),
        **dict.fromkeys(("Thumb1", "Thumb2", "Thumb3"), (0.6, 0.3, 0.3)),
        "": (1, 0.5, 0.25),  # the fingers
    }
    return np.array(
        [next(axes for end, axes in by_ending.items() if name.endswith(end)) for name in JOINTS]
    )


def priors(body: Body, strength: float = 1.0) -> Iterator[Term]:
    """Keeps what the surface leaves open natural; for residuals in metres."""
    straight = np.broadcast_to(np.eye(3), body.rotations.shape)
    yield solver.pose_prior(body, straight, 0.02 * strength * _stiffness())
    yield solver.shape_prior(body, np.zeros(SHAPES), 0.014 * strength)


def fit_surface(
    body: Body,
    target: Target,
    rounds: int,
    clothed: bool = False,
    probes: int = 700,
    reach: float = 0.02,
    others: Callable[[Body], Iterator[Term]] = priors,
) -> Body:
    """Iterated closest points, each drawn to the plane of its match.

    A `clothed` surface pushes the body in much harder than it draws it out, but for the face and
    the hands. Matches more than `reach` metres apart count for less and less.
    """
    mannequin, chosen = Mannequin.load(), spread_vertices(probes)
    moving = Probes.vertices(chosen)
    _, height, depth = mannequin.canonical[chosen].T
    scalp = (mannequin.parts[chosen] == Part.HEAD) & ((height > _BROW) | (depth < _EARS))
    covered = clothed & (scalp | ~np.isin(mannequin.parts[chosen], _BARE))
    for _ in range(rounds):
        vertices = mannequin.pose(body).vertices
        facing = mesh.vertex_normals(vertices, mannequin.faces)[chosen]
        keys = [vertices[chosen], _NORMAL_REACH * facing, target.mannequin_hints[chosen]]
        match = target.keys.query(np.hstack(keys), eps=0.3)[1]
        normals = target.normals[match]
        goals = target.points[match] - _CLOTH * covered[:, None] * normals
        gaps = vertices[chosen] - goals
        outside = (gaps * normals).sum(axis=1) > 0
        weights = (facing * normals).sum(axis=1).clip(0.2, 1)
        weights /= np.sqrt(1 + (gaps**2).sum(axis=1) / reach**2)
        weights *= np.where(covered, np.where(outside, 1.6, 0.3), 1)
        directions = (weights[:, None] * normals).astype(np.float32)

        def residuals(
            body: Body, goals: np.ndarray = goals, directions: np.ndarray = directions
        ) -> Iterator[Term]:
            points, jacobian = moving.linearise(body)
            yield ((points - goals) * directions).sum(axis=1), directions[:, None] @ jacobian
            yield from others(body)

        body, _ = solver.solve(body, residuals, steps=1, damping=5e-3)
    return body
