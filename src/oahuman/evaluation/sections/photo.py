"""What users get: every stage up to the mesh, from the picture and one click alone.

The focal length is not given.
"""

import numpy as np

from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench
from oahuman.evaluation.cases import OWN_POSE
from oahuman.evaluation.coco import innermost
from oahuman.evaluation.entries import OURS, Entry, Scores
from oahuman.evaluation.groups import groups_of
from oahuman.evaluation.metrics.posture import body_errors, knee_bends, lean
from oahuman.evaluation.metrics.surfaces import CM, Shell
from oahuman.evaluation.sections import baselines
from oahuman.evaluation.strips import shape_strip
from oahuman.evaluation.trial import Trial
from oahuman.mannequin import Mannequin
from oahuman.photo import read_photo
from oahuman.records import FittedBody

_METHODS = OURS, baselines.BODY, baselines.INFLATED


def photo_only(bench: Bench, trial: Trial) -> Entry:
    entry, view = Entry(groups_of(trial)), trial.view
    shells: dict[str, Shell] = {}
    stance: Scores = {}
    try:
        crop, fitted = bench.fit(read_photo(view.picture), innermost(view.true_visible))
        body = baselines.placed(baselines.bare(fitted.body).moved(fitted.camera.to_view), trial)
        shells = baselines.unlearned(body)
        stance = _stance(fitted, trial) if trial.case.legs in ("standing", OWN_POSE) else {}
        mpjpe, pve = body_errors(fitted.body, fitted.camera, trial.body, trial.shot.camera)
        stance |= {"mpjpe": CM * mpjpe, "pve": CM * pve}
        made = bench.shell(crop.pixels, fitted)
        shells[OURS] = baselines.placed(made.moved(fitted.camera.to_view), trial)
    except OAHumanError as error:
        entry.failures = {method: str(error) for method in _METHODS if method not in shells}
        shells |= dict.fromkeys(entry.failures, baselines.stand_in(trial))
    entry.scores = {method: trial.truth.score(shells[method]) for method in _METHODS}
    entry.scores[OURS] |= stance
    entry.strip = shape_strip(view.picture, trial.truth, shells[OURS])
    return entry


def _stance(fitted: FittedBody, trial: Trial) -> Scores:
    """Against gravity in each one's own world. A scan that does not stand has no figures."""
    joints, true = (Mannequin.load().skeleton(body)[0] for body in (fitted.body, trial.body))
    true_lean = lean(true, trial.shot.camera.eye)
    if abs(true_lean) > 20 or knee_bends(true).min() > 45:
        return {}
    return {
        "lean": abs(lean(joints, fitted.camera.eye) - true_lean),
        "knees": float(np.abs(knee_bends(joints) - knee_bends(true)).mean()),
    }
