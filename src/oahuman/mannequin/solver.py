"""Damped least squares over a body's pose, shape and place.

A step is one vector: a turn of each joint about its own axes, then the shape, then the translation.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.transform import Rotation

from oahuman.mannequin.model import Body, Mannequin, Rotations
from oahuman.mannequin.skeleton import JOINTS, SHAPES

TURNS = slice(0, 3 * len(JOINTS))
SHAPE = slice(TURNS.stop, TURNS.stop + SHAPES)
TRANSLATION = slice(SHAPE.stop, SHAPE.stop + 3)
UNKNOWNS = TRANSLATION.stop

Term = tuple[Float[np.ndarray, "*rows"], Float[np.ndarray, "*rows unknowns"]]
"""Some values, and how a step changes them."""


@cache
def _ancestry() -> Float[np.ndarray, "joints joints"]:
    """1 where the column's joint moves the row's."""
    moves = np.eye(len(JOINTS), dtype=np.float32)
    for joint, parent in enumerate(Mannequin.load().parents[1:], start=1):
        moves[joint] += moves[parent]
    return moves


@dataclass(frozen=True, eq=False)
class Probes:
    """Points that move with the body: each is a weighted sum of terms, one for each joint."""

    weights: Float[np.ndarray, "n joints"]
    template: Float[np.ndarray, "n joints 3"]
    """The bind position as each joint sees it, times that joint's weight."""
    shape_basis: Float[np.ndarray, "n 3 shapes"]

    @classmethod
    def blending(
        cls, vertices: Int[np.ndarray, "n k"], shares: Float[np.ndarray, "n k"]
    ) -> "Probes":
        """Weighted means of nearby vertices, such as points on faces."""
        mannequin = Mannequin.load()
        slots = np.arange(len(vertices))[:, None, None], mannequin.skin_joints[vertices]
        pull = shares[..., None] * mannequin.skin_weights[vertices]
        weights = np.zeros((len(vertices), len(JOINTS)), np.float32)
        np.add.at(weights, slots, pull)
        template = np.zeros((*weights.shape, 3), np.float32)
        np.add.at(template, slots, pull[..., None] * mannequin.template[vertices][:, :, None])
        basis = np.einsum("nk,snkc->ncs", shares, mannequin.shape_basis[:, vertices])
        return cls(weights, template, basis.astype(np.float32))

    @classmethod
    def vertices(cls, indices: Int[np.ndarray, " n"]) -> "Probes":
        return cls.blending(indices[:, None], np.ones((len(indices), 1), np.float32))

    @classmethod
    def keypoints(cls) -> "Probes":
        mannequin = Mannequin.load()
        return cls.blending(mannequin.keypoint_vertices, mannequin.keypoint_weights)

    @classmethod
    def joints(cls) -> "Probes":
        mannequin = Mannequin.load()
        weights = np.eye(len(JOINTS), dtype=np.float32)
        template = weights[..., None] * mannequin.joint_template[:, None]
        return cls(weights, template, mannequin.joint_basis.transpose(1, 2, 0))

    def linearise(self, body: Body) -> Term:
        """The points (n, 3) and their Jacobian (n, 3, unknowns)."""
        mannequin, ancestry, count = Mannequin.load(), _ancestry(), len(self.weights)
        joints, axes, transforms = (array.astype(np.float32) for array in mannequin.skeleton(body))
        turns = transforms[:, :3, :3]
        weights = self.weights.T[..., None]
        offsets = self.shape_basis @ body.shape.astype(np.float32)
        bound = self.template.transpose(1, 0, 2) + weights * offsets
        pulls = bound @ turns.transpose(0, 2, 1) + weights * transforms[:, None, :3, 3]
        levers = np.tensordot(ancestry.T, pulls, 1)
        levers -= np.tensordot(ancestry.T, weights, 1) * joints[:, None]

        jacobian = np.empty((count, 3, UNKNOWNS), np.float32)
        # crossing[joint, lever axis, output axis, turn axis] is a cross product with the turn axis.
        crossing = np.cross(axes.transpose(0, 2, 1)[:, None], np.eye(3, dtype=np.float32)[:, None])
        swings = levers @ crossing.transpose(0, 1, 3, 2).reshape(-1, 3, 9)
        swings = swings.reshape(-1, count, 3, 3).transpose(1, 2, 0, 3)
        jacobian[..., TURNS] = swings.reshape(count, 3, -1)

        basis = mannequin.joint_basis.transpose(1, 2, 0)
        bones = turns[mannequin.parents] @ (basis - basis[mannequin.parents])
        bones[0] = 0
        shifts = np.tensordot(ancestry, bones, 1) - turns @ basis
        blended = np.tensordot(self.weights, turns, 1)
        jacobian[..., SHAPE] = blended @ self.shape_basis + np.tensordot(self.weights, shifts, 1)
        jacobian[..., TRANSLATION] = np.eye(3)
        return pulls.sum(axis=0), jacobian


def pose_prior(body: Body, rotations: Rotations, stiffness: Float[np.ndarray, "joints #3"]) -> Term:
    """Pulls each joint toward its entry in `rotations`, by `stiffness` a radian about each axis."""
    turns = Rotation.from_matrix(rotations.transpose(0, 2, 1) @ body.rotations, assume_valid=True)
    scale = np.broadcast_to(stiffness, (len(JOINTS), 3)).ravel()
    return scale * turns.as_rotvec().ravel(), scale[:, None] * np.eye(UNKNOWNS)[TURNS]


def shape_prior(body: Body, shape: Float[np.ndarray, " shapes"], stiffness: float) -> Term:
    return stiffness * (body.shape - shape), stiffness * np.eye(UNKNOWNS)[SHAPE]


def unknowns(joints: np.ndarray | list[int], *others: slice) -> Bool[np.ndarray, " unknowns"]:
    """The turns of these joints, and the `others`."""
    free = np.zeros(UNKNOWNS, bool)
    free[TURNS].reshape(-1, 3)[joints] = True
    for columns in others:
        free[columns] = True
    return free


def stepped(body: Body, step: Float[np.ndarray, " unknowns"]) -> Body:
    turns = Rotation.from_rotvec(step[TURNS].reshape(-1, 3)).as_matrix()
    shape, translation = body.shape + step[SHAPE], body.translation + step[TRANSLATION]
    return Body(shape, body.rotations @ turns, translation, body.face)


def solve(
    body: Body,
    residuals: Callable[[Body], Iterable[Term]],
    steps: int,
    free: Bool[np.ndarray, " unknowns"] | None = None,
    damping: float = 1e-3,
) -> tuple[Body, float]:
    """Levenberg–Marquardt: the body with the least sum of squared residuals, and that sum."""
    columns = np.arange(UNKNOWNS) if free is None else np.flatnonzero(free)

    def measure(candidate: Body) -> tuple[float, np.ndarray, np.ndarray]:
        terms = list(residuals(candidate))
        values = np.concatenate([value.ravel() for value, _ in terms], dtype=np.float64)
        rows = np.concatenate([jacobian.reshape(-1, UNKNOWNS) for _, jacobian in terms])
        return float(values @ values), values, rows[:, columns].astype(np.float64)

    cost, values, rows = measure(body)
    for _ in range(steps):
        normal = rows.T @ rows
        diagonal = normal.diagonal()
        normal += np.diag(damping * (diagonal + 1e-3 * diagonal.mean()) + 1e-12)
        step = np.zeros(UNKNOWNS)
        step[columns] = -cho_solve(cho_factor(normal), rows.T @ values)
        candidate = stepped(body, step)
        trial = measure(candidate)
        if trial[0] < cost:
            body, (cost, values, rows), damping = candidate, trial, damping / 3
        else:
            damping *= 10
    return body, cost
