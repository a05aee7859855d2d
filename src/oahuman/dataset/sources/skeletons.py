"""Lifts real 2D skeletons to 3D poses. The most alike drawn pose gives each its depth."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman.body import anatomy
from oahuman.body.terms import projected, robust, taken
from oahuman.camera import Camera
from oahuman.dataset.poses.library import Clip, PoseLibrary
from oahuman.errors import InputError
from oahuman.mannequin import JOINTS, KEYPOINTS, LIMBS, SHAPES, Body, Mannequin, solver
from oahuman.mannequin.solver import Probes, Term

Skeletons = Float[np.ndarray, "*n 17 3"]
"""COCO's keypoints: x, y, and 0 where there is no label."""

MOST, DRAWN = 16_000, 6000
"""Skeletons that are lifted, and poses that are drawn to start them from."""
VIEWS = 16
"""Of each drawn pose."""
DISTANCE = 5.0
_COCO = 17
_SIGMAS = np.array([0.045 if "hip" in name else 0.025 for name in KEYPOINTS[:_COCO]])
"""Metres between a label and the mannequin's keypoint."""
_STIFFNESS = np.array(
    [[3.0 if "Arm" in name else 5.0 if "Leg" in name else 9.0] for name in JOINTS]
)
"""Toward the drawn pose, for each radian."""
_STEPS, _BATCH = 5, 200
_TRUNK_AND_ARMS = slice(5, 13)


def read_skeletons(path: Path, source: str) -> Clip:
    """From an .npz file's `keypoints`, without those that lack a joint of the trunk or arms."""
    try:
        skeletons = np.load(path)["keypoints"].astype(float).reshape(-1, _COCO, 3)
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(f"{path} has no `keypoints` of 17 joints") from error
    rng, library = np.random.default_rng(0), PoseLibrary()
    skeletons = rng.permutation(skeletons[skeletons[:, _TRUNK_AND_ARMS, 2].all(axis=1)])[:MOST]
    if not len(skeletons):
        raise InputError(f"{path} has no skeleton with a whole trunk and arms")
    drawn = [library.draw(rng, np.zeros(SHAPES)) for _ in range(min(DRAWN, 100 * len(skeletons)))]
    return Clip(path.stem, source, np.array([it.rotations for it in lift(skeletons, drawn, rng)]))


def lift(skeletons: Skeletons, drawn: Sequence[Body], rng: np.random.Generator) -> Iterator[Body]:
    """In a world whose up is +Y, as far as a camera of the usual pitch tells it."""
    count, mannequin, probes = VIEWS * len(drawn), Mannequin.load(), Probes.keypoints()
    angles = np.column_stack([rng.uniform(0, 360, count), rng.normal(6, 7, count)])
    turns = Rotation.from_euler("yx", angles, degrees=True).as_matrix()
    points = np.array([mannequin.pose(body).keypoints[:_COCO] - body.translation for body in drawn])
    points = points.repeat(VIEWS, axis=0) @ turns.mT
    places = (points[..., :2] * [1, -1] / (1 - points[..., 2:] / DISTANCE)).astype(np.float32)
    for start in range(0, len(skeletons), _BATCH):
        batch = skeletons[start : start + _BATCH]
        for skeleton, view in zip(batch, _nearest(batch, places), strict=True):
            body = drawn[view // VIEWS].moved(turns[view], np.zeros(3))
            fitted = _fitted(
                Body(body.shape, body.rotations, np.zeros(3)), probes, skeleton, places[view]
            )
            yield fitted.moved(turns[view].T, np.zeros(3))


def _nearest(skeletons: Skeletons, places: Float[np.ndarray, "views 17 2"]) -> np.ndarray:
    """The view that correlates best with each, whatever its scale and place."""
    weights = (skeletons[..., 2] > 0) * _SIGMAS**-2 * np.where(np.arange(_COCO) < 5, 0.4, 1)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    centred = skeletons[..., :2] - weights[:, None] @ skeletons[..., :2]
    weighted = (weights[..., None] * centred).reshape(len(weights), -1).astype(np.float32)
    variances = weights @ np.square(places).sum(axis=2).T
    for axis in range(2):
        variances -= np.square(weights @ places[..., axis].T)
    return (weighted @ places.reshape(len(places), -1).T / np.sqrt(variances)).argmax(axis=1)


def _fitted(
    start: Body, keypoints: Probes, skeleton: Skeletons, places: Float[np.ndarray, "17 2"]
) -> Body:
    """The camera's pixels are metres at the hips."""
    rows = np.flatnonzero(skeleton[:, 2])
    labels, ours = skeleton[rows, :2] - skeleton[rows, :2].mean(axis=0), places[rows]
    labels = labels * np.sqrt(ours.var(axis=0).sum() / labels.var(axis=0).sum()) + ours.mean(axis=0)
    camera = Camera.looking_at(np.array([0, 0, DISTANCE]), np.zeros(3), DISTANCE, 2, 2)
    probes = taken(keypoints, rows)

    def residuals(body: Body) -> Iterator[Term]:
        seen, jacobian = projected(probes, body, camera)
        yield from robust(seen[:, :2] - 1 - labels, jacobian[:, :2], _SIGMAS[rows], 1.0, 4.0)
        yield solver.pose_prior(body, start.rotations, _STIFFNESS)
        yield solver.shape_prior(body, np.zeros(SHAPES), 1.0)
        yield from anatomy.joint_limits(body)

    free = solver.unknowns(LIMBS, solver.SHAPE, solver.TRANSLATION)
    return solver.solve(start, residuals, _STEPS, free)[0]
