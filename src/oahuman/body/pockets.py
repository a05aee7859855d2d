"""Puts a hand under the clothes where the photo shows cloth in its place."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int

from oahuman import mesh
from oahuman.body import anatomy
from oahuman.body.terms import together
from oahuman.camera import Camera, Points
from oahuman.mannequin import JOINT, JOINTS, Body, Mannequin, Part, solver
from oahuman.mannequin.solver import Probes, Term
from oahuman.records import CLOTH, Label, Observation

COVERED = 0.6
"""The share of the fingers that must lie on cloth."""
NEAREST = 0.2
"""Metres from the hips or a thigh, with room for the fit's error in depth."""
DEPTH = 0.012
"""Metres under the body's skin, so that the thinnest cloth hides the fingers."""

_TRUNK = (Part.HIPS, Part.CHEST, Part.LEFT_THIGH, Part.RIGHT_THIGH)
_FINGERS, _HIGHEST = 0.75, 1.2  # canonical metres: out to the knuckles, and up to the ribs
_SIGMA = 0.03
_STIFFNESS = {"Arm": 5.0, "ForeArm": 5.0, "Hand": 2.0}  # for each radian; fingers have the hand's
_PROBES = 40


def pocketed(body: Body, camera: Camera, observation: Observation) -> Body:
    """Only the arms move. A hand that has landmarks is in sight, and stays."""
    for side, sign in ("Left", 1), ("Right", -1):
        if side.lower() not in observation.hands:
            fingers = np.flatnonzero(sign * Mannequin.load().canonical[:, 0] > _FINGERS)
            fingers = fingers[:: len(fingers) // _PROBES]
            body = _tucked(body, side, fingers, camera, observation)
    return body


def _tucked(
    body: Body, side: str, fingers: Int[np.ndarray, " n"], camera: Camera, observation: Observation
) -> Body:
    mannequin = Mannequin.load()
    vertices = mannequin.pose(body).vertices
    points = vertices[fingers]
    if _on_cloth(camera.project(points)[:, :2], observation).mean() < COVERED:
        return body
    trunk = np.isin(mannequin.parts, _TRUNK) & (mannequin.canonical[:, 1] < _HIGHEST)
    faces = mannequin.faces[mesh.touched(trunk, mannequin.faces)]
    rays = mesh.unit(points - camera.eye)
    others = mannequin.faces[~mesh.touched(_arm(side), mannequin.faces)]
    reach, _ = mesh.first_hits(np.broadcast_to(camera.eye, rays.shape), rays, vertices, others)
    gaps = reach - np.linalg.norm(points - camera.eye, axis=1)
    distances, nearest, weights = mesh.closest_points(points, vertices, faces)
    # Fingers behind the body or the other arm are out of sight as it is.
    if np.mean(gaps < 0) > 0.5 or np.median(distances) > NEAREST:
        return body
    goals: Points = np.einsum("nk,nkc->nc", weights, vertices[faces[nearest]])
    goals -= DEPTH * mesh.vertex_normals(vertices, mannequin.faces)[faces[nearest, 0]]

    probes, usual, stiffness = Probes.vertices(fingers), body.rotations, np.zeros((len(JOINTS), 1))
    for name, value in _STIFFNESS.items():
        stiffness[[index for joint, index in JOINT.items() if joint.startswith(side + name)]] = (
            value
        )

    def residuals(body: Body) -> Iterator[Term]:
        now, jacobian = probes.linearise(body)
        yield (now - goals) / _SIGMA, jacobian / _SIGMA
        yield solver.pose_prior(body, usual, stiffness)

    free = np.zeros(solver.UNKNOWNS, bool)
    free[solver.TURNS] = stiffness.repeat(3) > 0
    return solver.solve(body, together(residuals, anatomy.joint_limits), 4, free, 0.03)[0]


def _arm(side: str) -> Bool[np.ndarray, " v"]:
    parts = [Part[f"{side.upper()}_{name}"] for name in ("FOREARM", "HAND")]
    return np.isin(Mannequin.load().parts, parts)


def _on_cloth(pixels: Float[np.ndarray, "n 2"], observation: Observation) -> Bool[np.ndarray, " n"]:
    if (parsing := observation.parsing) is None:
        return np.zeros(len(pixels), bool)
    in_frame = ((pixels > 0) & (pixels < observation.mask.shape[::-1])).all(axis=1)
    return in_frame & (parsing.at(pixels, CLOTH) > 0.6) & (parsing.at(pixels, [Label.SKIN]) < 0.25)
