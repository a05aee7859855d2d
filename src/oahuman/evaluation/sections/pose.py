"""The body stage alone, from the picture and one click. The focal length is not given."""

from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from oahuman.body.hypotheses import body_of
from oahuman.body.world import level_camera
from oahuman.camera import UP, Camera
from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench
from oahuman.evaluation.coco import innermost
from oahuman.evaluation.entries import OURS, Entry
from oahuman.evaluation.groups import ALL, groups_of
from oahuman.evaluation.metrics.alignment import matching
from oahuman.evaluation.metrics.heads import Similarity
from oahuman.evaluation.metrics.posture import body_errors
from oahuman.evaluation.metrics.surfaces import CM
from oahuman.evaluation.multiview import JOINTS, Calibrated
from oahuman.evaluation.sections.baselines import bare
from oahuman.evaluation.strips import SIDE, strip
from oahuman.evaluation.trial import Trial
from oahuman.mannequin import SHAPES, Body, Mannequin
from oahuman.photo import Photo, read_photo

ESTIMATOR, AVERAGE = "estimator alone", "average body"


class Viewed(NamedTuple):
    body: Body
    camera: Camera


def rendered_pose(bench: Bench, trial: Trial) -> Entry:
    entry = Entry([*groups_of(trial), "everyday poses" if trial.case.everyday else "other poses"])
    view, truth = trial.view, Viewed(trial.body, trial.shot.camera)
    found = _bodies(bench, read_photo(view.picture), innermost(view.true_visible), entry)
    for method, viewed in found.items():
        mpjpe, pve = body_errors(*viewed, *truth)
        entry.scores[method] = {"mpjpe": CM * mpjpe, "pve": CM * pve}
    entry.strip = strip(
        [view.picture, *(_drawn(it, yaw) for yaw in (0, 90) for it in (truth, found[OURS]))]
    )
    return entry


def triangulated_pose(bench: Bench, view: Calibrated) -> Entry:
    entry, photo, known = Entry([ALL]), read_photo(view.path), ~np.isnan(view.joints[:, 0])
    found, truth = _bodies(bench, photo, view.chest, entry), view.camera.to_view(view.joints[known])
    for method, (body, camera) in found.items():
        joints = camera.to_view(Mannequin.load().pose(body).keypoints[JOINTS][known])
        aligned = {
            "mpjpe": matching(joints, truth)(joints),
            "pa_mpjpe": Similarity.matching(joints, truth)(joints),
        }
        entry.scores[method] = {
            name: float(CM * np.linalg.norm(it - truth, axis=1).mean())
            for name, it in aligned.items()
        }
    entry.strip = strip([photo.thumbnail(SIDE), *(_drawn(found[OURS], yaw) for yaw in (0, 90))])
    return entry


def _bodies(
    bench: Bench, photo: Photo, click: tuple[float, float], entry: Entry
) -> dict[str, Viewed]:
    """By method. A failure is noted in the entry, and gets the average body, facing the camera."""
    ahead = Camera.looking_at(UP + [0, 0, 3], UP, 1.0, 1, 1)
    average = Viewed(Mannequin.load().bind_pose(np.zeros(SHAPES)), ahead)
    try:
        capture = bench.body(photo, click)
    except OAHumanError as error:
        entry.failures = dict.fromkeys((OURS, ESTIMATOR), str(error))
        return dict.fromkeys((OURS, ESTIMATOR, AVERAGE), average)
    return {
        OURS: Viewed(capture.fitted.body, capture.fitted.camera),
        ESTIMATOR: Viewed(body_of(capture.estimate, 0), level_camera(capture.crop)),
        AVERAGE: average,
    }


def _drawn(viewed: Viewed, yaw: float) -> UInt8[np.ndarray, "h w 3"]:
    """A yaw of 0 is the photographer's side."""
    shell = bare(viewed.body).moved(viewed.camera.to_view)
    return shell.normals_over(255, Camera.orbiting(shell.vertices, yaw, SIDE, SIDE))
