"""Fits the head's shape, expression and turn to the face mesh and to the outline of its skin."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, UInt8
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import Camera, Points
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.mannequin.face import COEFFICIENTS, EXPRESSION, FaceModel, view_terms
from oahuman.records import Covering

LANDMARK_WEIGHT, DEPTH_WEIGHT, OUTLINE_WEIGHT = 0.2, 0.1, 0.3
"""Below 1, as neighbouring points err together."""
PIXEL_SIGMA = 0.8
"""A landmark's error in pixels of the photo. It takes a small face back to the mean."""
EXPRESSION_SIGMA, TURN_SIGMA = 0.2, 0.1

_TURNING = [JOINT["Neck"], JOINT["Head"]]
_UNKNOWNS = COEFFICIENTS + 3 * len(_TURNING)  # the joints' rotation vectors come last
_STEPS = 4
_OUTLIER = 3.0  # sigmas
_OUTLINE_SIGMA = 0.003
_SEARCH = np.linspace(-0.015, 0.015, 21)  # metres out from the outline
_SILHOUETTE_SIZE, _SILHOUETTE_SPAN = 160, 0.4

Rows = tuple[Float[np.ndarray, " rows"], Float[np.ndarray, "rows unknowns"]]
"""Residuals in sigmas, and their Jacobian."""


@dataclass(frozen=True, eq=False)
class _Head:
    """The vertices of the `FaceModel` on a posed body."""

    points: Points
    normals: Points
    jacobian: Float[np.ndarray, "n 3 unknowns"]
    rotation: Float[np.ndarray, "3 3"]
    whole: mesh.Vertices
    """All of the body's vertices."""

    @classmethod
    def of(cls, body: Body) -> "_Head":
        mannequin, model = Mannequin.load(), FaceModel.load()
        posed, own = mannequin.pose(body), model.vertices
        joints, weights = mannequin.skin_joints[own], mannequin.skin_weights[own]
        linear = np.einsum("nk,nkab->nab", weights, posed.transforms[joints, :3, :3].astype("f4"))
        columns = [linear @ model.basis.transpose(1, 2, 0)]
        for index, joint in enumerate(_TURNING):
            share = (weights * np.isin(joints, _TURNING[index:])).sum(axis=1, keepdims=True)
            levers = share * (posed.vertices[own] - posed.joints[joint])
            columns.append(np.cross(posed.rotations[joint].T, levers[:, None]).transpose(0, 2, 1))
        jacobian = np.concatenate(columns, axis=2, dtype=np.float32)
        normals = mesh.vertex_normals(posed.vertices, mannequin.faces)[own]
        rotation = posed.rotations[JOINT["Head"]]
        return cls(posed.vertices[own], normals, jacobian, rotation, posed.vertices)


def fit_face(
    body: Body,
    camera: Camera,
    landmarks: Float[np.ndarray, "468 3"],
    labels: UInt8[np.ndarray, "h w"],
) -> Body:
    """The body with a `face`, and its head turned a little. `labels` are `Covering`s."""
    sigmas = np.ones(_UNKNOWNS)
    sigmas[EXPRESSION], sigmas[COEFFICIENTS:] = EXPRESSION_SIGMA, TURN_SIGMA
    low, high = np.full(_UNKNOWNS, -np.inf), np.full(_UNKNOWNS, np.inf)
    low[EXPRESSION], high[EXPRESSION] = 0, 1
    unknowns = mean = np.append(FaceModel.load().mean, np.zeros(_UNKNOWNS - COEFFICIENTS))
    fitted = replace(body, face=mean[:COEFFICIENTS])
    for step in range(_STEPS):
        head = _Head.of(fitted)
        # The first step brings the head near enough to tell outliers, and to find its outline.
        terms = [_landmark_rows(head, camera, landmarks, labels, _OUTLIER if step else np.inf)]
        terms += [_outline_rows(head, camera, labels)] if step else []
        errors, jacobian = (np.concatenate(part) for part in zip(*terms, strict=True))
        factor = np.linalg.cholesky(jacobian.T @ jacobian + np.diag(sigmas**-2))
        goal = np.linalg.solve(
            factor, jacobian.T @ (jacobian @ unknowns - errors) + mean / sigmas**2
        )
        unknowns = lsq_linear(factor.T, goal, (low, high), "bvls").x
        rotations = body.rotations.copy()
        turns = Rotation.from_rotvec(unknowns[COEFFICIENTS:].reshape(-1, 3))
        rotations[_TURNING] @= turns.as_matrix()
        fitted = replace(body, rotations=rotations, face=unknowns[:COEFFICIENTS])
    return fitted


def _landmark_rows(
    head: _Head,
    camera: Camera,
    landmarks: Float[np.ndarray, "468 3"],
    labels: UInt8[np.ndarray, "h w"],
    outlier: float,
) -> Rows:
    model = FaceModel.load()
    points = model.at_landmarks(head.points)
    toward = mesh.unit(camera.eye - points.mean(axis=0))
    bias = np.tensordot(view_terms(toward @ head.rotation), model.landmark_bias, 1)
    points = points + bias @ head.rotation.T
    seen = camera.project(points)
    pixel = seen[:, 2].mean() / camera.focal  # metres
    # The network sees a crop, so its depths are along the ray to the face. They have no origin.
    depths = pixel * landmarks[:, 2] + points @ toward
    on_rays = camera.unproject(np.column_stack([landmarks[:, :2], seen[:, 2]]))
    rays = mesh.unit(on_rays - camera.eye)
    first = mesh.unit(np.cross(rays, camera.rotation[1]))
    across = np.stack([first, np.cross(rays, first)], axis=1)
    errors = np.einsum("lac,lc->la", across, points - on_rays)

    # What the face turns away or something covers, the network makes up.
    weights = 0.1 + 0.9 * ramp(model.at_landmarks(head.normals) @ toward, -0.3, 0.1)
    weights *= 0.1 + 0.9 * mesh.sample(labels > 0, landmarks[:, :2])
    sigmas = np.hypot(model.landmark_sigmas, PIXEL_SIGMA * pixel)
    weights /= 1 + np.square(errors).sum(axis=1) / (outlier * sigmas[:, 0]) ** 2
    scales = np.sqrt(weights[:, None] * [LANDMARK_WEIGHT, DEPTH_WEIGHT]) / sigmas

    jacobian, shares = model.at_landmarks(head.jacobian), scales[:, 1] ** 2
    deepening = toward @ jacobian
    errors = np.column_stack([errors, depths - np.average(depths, 0, shares)])
    rows = np.hstack([across @ jacobian, (deepening - np.average(deepening, 0, shares))[:, None]])
    scales = scales[:, [0, 0, 1]]
    return (scales * errors).ravel(), (scales[..., None] * rows).reshape(-1, _UNKNOWNS)


def _outline_rows(head: _Head, camera: Camera, labels: UInt8[np.ndarray, "h w"]) -> Rows:
    """Where the cheeks, the jaw and the neck are bare, and stand against the background."""
    mannequin, middle = Mannequin.load(), head.points.mean(axis=0)
    rays = mesh.unit(head.points - camera.eye)
    facing = np.einsum("nc,nc->n", head.normals, rays)
    below_ears = mannequin.canonical[FaceModel.load().vertices, 1] < 1.57
    rim = np.flatnonzero(below_ears & (np.abs(facing) < 0.2))
    outward = mesh.unit(head.normals[rim] - facing[rim, None] * rays[rim])

    distance, size = float(np.linalg.norm(middle - camera.eye)), _SILHOUETTE_SIZE
    lens = distance * size / _SILHOUETTE_SPAN, size, size
    close = Camera.looking_at(camera.eye, middle, *lens, up=-camera.rotation[1])
    drawn = mesh.rasterize(close.project(head.whole), mannequin.faces, size, size).mask
    outermost = mesh.sample(drawn, close.project(head.points[rim] + 0.004 * outward)[:, :2]) < 0.3

    line = camera.project(head.points[rim, None] + _SEARCH[:, None] * outward[:, None])[..., :2]
    shown, skin = (mesh.sample(it, line) for it in (labels > 0, labels == Covering.SKIN))
    found = outermost & (skin[:, 0] > 0.5) & (shown[:, -1] < 0.5)
    found &= (shown - skin).sum(axis=1) < 2
    errors = -_SEARCH[0] - (shown.sum(axis=1) - 0.5) * (_SEARCH[1] - _SEARCH[0])
    sigma = np.hypot(_OUTLINE_SIGMA, distance / camera.focal)
    scales = found * np.sqrt(OUTLINE_WEIGHT / (1 + (errors / (2 * sigma)) ** 2)) / sigma
    return scales * errors, scales[:, None] * np.einsum("nc,ncu->nu", outward, head.jacobian[rim])
