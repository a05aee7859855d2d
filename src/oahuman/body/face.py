"""Fits the head's shape, expression and turn to the face mesh and to the outline of its skin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy.linalg import block_diag
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import Camera, Points
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.mannequin.face import COEFFICIENTS, EXPRESSION, FaceModel, view_terms
from oahuman.records import Covering

LANDMARK_WEIGHT, DEPTH_WEIGHT, OUTLINE_WEIGHT, PROFILE_WEIGHT = 0.2, 0.1, 0.15, 0.5
"""Below 1, as neighbouring points err together."""
PIXEL_SIGMA = 0.8
"""A landmark's error in pixels of the photo. It takes a small face back to the mean."""
MODE_SIGMA = 0.5
"""Below 1, as the weights above discount the landmarks' common errors too."""
MARGIN, MARGIN_SIGMA = 0.0015, 0.003
"""Metres by which a mask is too wide all round, or seems so through a wrong focal length."""
TURN_SIGMA = 0.1
PROFILE = 45.0, 115.0
"""Degrees of a head's turn between which its outline can show the nose."""

_TURNING = [JOINT["Neck"], JOINT["Head"]]
_UNKNOWNS = COEFFICIENTS + 3 * len(_TURNING)  # the joints' rotation vectors come last
_STEPS = 4
_OUTLIER = 3.0  # sigmas
_REACH, _PROFILE_REACHES = 0.015, (0.035, 0.025, 0.015, 0.015, 0.015)
_THINNEST_HAIR = 0.004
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

    def terms(head: _Head, step: int) -> list[Rows]:
        # The first step brings the head near enough to tell outliers, and to find its outline.
        rows = _landmark_rows(head, camera, landmarks, labels, _OUTLIER if step else np.inf)
        if not step:
            return [rows]
        return [rows, _Outline.of(head, camera, labels, _REACH).rows(OUTLINE_WEIGHT, MARGIN_SIGMA)]

    return _solved(body, terms, _STEPS)


def fit_profile(body: Body, camera: Camera, labels: UInt8[np.ndarray, "h w"]) -> Body:
    """The same without landmarks, by the line from brow to chin; unchanged if that is not seen."""
    posed = Mannequin.load().pose(body)
    toward = mesh.unit(camera.eye - posed.keypoints[0]) @ posed.rotations[JOINT["Head"]]
    if not PROFILE[0] < np.degrees(np.arctan2(abs(toward[0]), toward[2])) < PROFILE[1]:
        return body

    def terms(head: _Head, step: int) -> list[Rows]:
        return [_Outline.of(head, camera, labels, _PROFILE_REACHES[step]).rows(PROFILE_WEIGHT, 0)]

    fitted = _solved(body, terms, len(_PROFILE_REACHES), most_expression=1e-6)
    return fitted if _Outline.of(_Head.of(fitted), camera, labels, _REACH).has_profile else body


def _solved(
    body: Body, terms: Callable[[_Head, int], list[Rows]], steps: int, most_expression: float = 1.0
) -> Body:
    """Bounded Gauss-Newton steps from the mean face."""
    model, turning = FaceModel.load(), _UNKNOWNS - COEFFICIENTS
    precision = np.linalg.inv(block_diag(model.covariance, TURN_SIGMA**2 * np.eye(turning)))
    low, high = np.full(_UNKNOWNS, -np.inf), np.full(_UNKNOWNS, np.inf)
    low[EXPRESSION], high[EXPRESSION] = 0, most_expression
    unknowns = mean = np.append(model.mean, np.zeros(turning))
    fitted = replace(body, face=mean[:COEFFICIENTS])
    for step in range(steps):
        errors, jacobian = map(np.concatenate, zip(*terms(_Head.of(fitted), step), strict=True))
        factor = np.linalg.cholesky(jacobian.T @ jacobian + precision)
        goal = jacobian.T @ (jacobian @ unknowns - errors) + precision @ mean
        unknowns = lsq_linear(factor.T, np.linalg.solve(factor, goal), (low, high), "bvls").x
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
    variances = sigmas[:, 0] ** 2 + np.square(model.landmark_modes).sum(axis=0).mean(axis=1)
    weights /= 1 + np.square(errors).sum(axis=1) / (outlier**2 * variances)
    scales = np.sqrt(weights[:, None] * [LANDMARK_WEIGHT, DEPTH_WEIGHT]) / sigmas

    modes = MODE_SIGMA * head.rotation @ model.landmark_modes.transpose(1, 2, 0)
    moves = np.concatenate([model.at_landmarks(head.jacobian), modes], axis=2)
    deepening, shares = toward @ moves, scales[:, 1] ** 2
    errors = np.column_stack([errors, depths - np.average(depths, 0, shares)])
    rows = np.hstack([across @ moves, (deepening - np.average(deepening, 0, shares))[:, None]])
    scales = scales[:, [0, 0, 1]]
    rows = (scales[..., None] * rows).reshape(errors.size, -1)
    return _whitened((scales * errors).ravel(), *np.split(rows, [_UNKNOWNS], axis=1))


def _whitened(errors: np.ndarray, jacobian: np.ndarray, modes: np.ndarray) -> Rows:
    """Marginalises out the amounts of `modes`, so that no face is bent to follow those errors."""
    axes, sizes, _ = np.linalg.svd(modes, full_matrices=False)
    discount = axes * (1 - 1 / np.hypot(1, sizes))
    return errors - discount @ (axes.T @ errors), jacobian - discount @ (axes.T @ jacobian)


@dataclass(frozen=True, eq=False)
class _Outline:
    """The vertices on the head's silhouette, against the edge of the photo's mask."""

    errors: Float[np.ndarray, " n"]
    """Metres by which each is outside the mask."""
    jacobian: Float[np.ndarray, "n unknowns"]
    found: Bool[np.ndarray, " n"]
    canonical: Points
    sigma: float

    @classmethod
    def of(
        cls, head: _Head, camera: Camera, labels: UInt8[np.ndarray, "h w"], reach: float
    ) -> "_Outline":
        """The edge is sought within `reach`. Bare skin must meet it, and the skull keep inside."""
        mannequin, middle = Mannequin.load(), head.points.mean(axis=0)
        canonical = mannequin.canonical[FaceModel.load().vertices]
        rays = mesh.unit(head.points - camera.eye)
        facing = np.einsum("nc,nc->n", head.normals, rays)
        _, y, z = canonical.T
        by_ears = (y > 1.57) & (y < 1.64) & (z < 0.09) & (z > 0.01)
        rim = np.flatnonzero(~by_ears & (np.abs(facing) < 0.2))
        outward = mesh.unit(head.normals[rim] - facing[rim, None] * rays[rim])

        distance, size = float(np.linalg.norm(middle - camera.eye)), _SILHOUETTE_SIZE
        lens = distance * size / _SILHOUETTE_SPAN, size, size
        close = Camera.looking_at(camera.eye, middle, *lens, up=-camera.rotation[1])
        drawn = mesh.rasterize(close.project(head.whole), mannequin.faces, size, size).mask
        beside = close.project(head.points[rim] + 0.004 * outward)[:, :2]
        outermost = mesh.sample(drawn, beside) < 0.3
        rim, outward = rim[outermost], outward[outermost]

        search, stride = np.linspace(-reach, reach, 21, retstep=True)
        line = camera.project(head.points[rim, None] + search[:, None] * outward[:, None])[..., :2]
        shown, skin = (mesh.sample(it, line) for it in (labels > 0, labels == Covering.SKIN))
        errors = MARGIN + reach - (shown.sum(axis=1) - 0.5) * stride
        bare = (skin[:, 0] > 0.5) & ((shown - skin).sum(axis=1) < 2)
        scalp = ~bare & (y[rim] > 1.57) & (shown[:, 0] > 0.5)
        errors += _THINNEST_HAIR * scalp
        found = (bare | scalp & (errors > 0)) & (shown[:, -1] < 0.5)
        jacobian = np.einsum("nc,ncu->nu", outward, head.jacobian[rim])
        sigma = np.hypot(reach / 5, distance / camera.focal)
        return cls(errors, jacobian, found, canonical[rim], sigma)

    def rows(self, weight: float, margin_sigma: float) -> Rows:
        weights = self.found * weight / (1 + (self.errors / (2 * self.sigma)) ** 2)
        scales = np.sqrt(weights)[:, None] / self.sigma
        return _whitened(scales[:, 0] * self.errors, scales * self.jacobian, margin_sigma * scales)

    @property
    def has_profile(self) -> bool:
        """Whether most of the nose, the lips and the chin lie on the mask's edge."""
        _, y, z = self.canonical.T
        line = (y > 1.51) & (y < 1.62) & (z > 0.125)
        return bool((line & self.found & (np.abs(self.errors) < 0.005)).sum() > 0.6 * line.sum())
