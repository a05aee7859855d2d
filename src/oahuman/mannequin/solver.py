"""Damped least squares over a body's pose, shape and place.

A step is one vector: a turn of each joint about its own axes, then the shape, then the translation.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.transform import Rotation

from oahuman.mannequin.model import Body, Mannequin, Rotations
from oahuman.mannequin.skeleton import JOINTS, SHAPES
from oahuman.mesh.threads import frozen

TURNS = slice(0, 3 * len(JOINTS))
SHAPE = slice(TURNS.stop, TURNS.stop + SHAPES)
TRANSLATION = slice(SHAPE.stop, SHAPE.stop + 3)
UNKNOWNS = TRANSLATION.stop
_FIRST_SHAPE, _FIRST_TRANSLATION = SHAPE.start, TRANSLATION.start

Term = tuple[Float[np.ndarray, "*rows"], Float[np.ndarray, "*rows unknowns"]]
"""Some values, and how a step changes them."""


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
        return cls(weights, template, np.ascontiguousarray(basis, np.float32))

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
        return cls(weights, template, mannequin.joint_basis.transpose(1, 2, 0).copy())

    def linearise(self, body: Body) -> Term:
        """The points (n, 3) and their Jacobian (n, 3, unknowns)."""
        mannequin = Mannequin.load()
        arrays = self.weights, self.template, self.shape_basis, body.shape, mannequin.joint_basis
        singles = [frozen(it, np.float32) for it in (*arrays, *mannequin.skeleton(body))]
        return _linearise(mannequin.parents, *singles)


@njit(cache=True, nogil=True, fastmath=True)
def _linearise(
    parents: Int[np.ndarray, " joints"],
    weights: Float[np.ndarray, "n joints"],
    template: Float[np.ndarray, "n joints 3"],
    shape_basis: Float[np.ndarray, "n 3 shapes"],
    shape: Float[np.ndarray, " shapes"],
    joint_basis: Float[np.ndarray, "shapes joints 3"],
    joints: Float[np.ndarray, "joints 3"],
    axes: Rotations,
    transforms: Float[np.ndarray, "joints 4 4"],
) -> Term:
    points = np.zeros((len(weights), 3), np.float32)
    jacobian = np.zeros((len(weights), 3, UNKNOWNS), np.float32)
    shifts = _shifts(joint_basis, transforms, parents)
    offset = np.zeros(3, np.float32)
    for probe in range(len(weights)):
        for axis in range(3):
            jacobian[probe, axis, _FIRST_TRANSLATION + axis], offset[axis] = 1, 0
            for term in range(SHAPES):
                offset[axis] += shape_basis[probe, axis, term] * shape[term]
        for joint in range(len(joints)):
            weight = weights[probe, joint]
            x = template[probe, joint, 0] + weight * offset[0]
            y = template[probe, joint, 1] + weight * offset[1]
            z = template[probe, joint, 2] + weight * offset[2]
            if weight == 0 and x == 0 and y == 0 and z == 0:
                continue
            for axis in range(3):
                row = transforms[joint, axis]
                pull = row[0] * x + row[1] * y + row[2] * z + weight * row[3]
                points[probe, axis] += pull
                for term in range(SHAPES):
                    change = shifts[joint, axis, term]
                    for source in range(3):
                        change += row[source] * shape_basis[probe, source, term]
                    jacobian[probe, axis, _FIRST_SHAPE + term] += weight * change
                # Each joint above swings it: the axis of the turn × the lever, one part at a time.
                ahead, behind, mover = (axis + 1) % 3, (axis + 2) % 3, joint
                while mover >= 0:
                    lever = pull - weight * joints[mover, axis]
                    for turn in range(3):
                        jacobian[probe, ahead, 3 * mover + turn] += (
                            lever * axes[mover, behind, turn]
                        )
                        jacobian[probe, behind, 3 * mover + turn] -= (
                            lever * axes[mover, ahead, turn]
                        )
                    mover = parents[mover]
    return points, jacobian


@njit(cache=True, nogil=True, fastmath=True)
def _shifts(
    joint_basis: Float[np.ndarray, "shapes joints 3"],
    transforms: Float[np.ndarray, "joints 4 4"],
    parents: Int[np.ndarray, " joints"],
) -> Float[np.ndarray, "joints 3 shapes"]:
    """How the shape changes the translation of each joint's transform."""
    shifts = np.zeros((len(parents), 3, SHAPES), np.float32)
    for joint in range(len(parents)):
        parent = parents[joint]
        for axis in range(3):
            for term in range(SHAPES):
                shift = shifts[parent, axis, term] if parent >= 0 else 0.0
                for source in range(3):
                    above = transforms[parent, axis, source] if parent >= 0 else 0.0
                    turn = above - transforms[joint, axis, source]
                    shift += turn * joint_basis[term, joint, source]
                shifts[joint, axis, term] = shift
    return shifts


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
