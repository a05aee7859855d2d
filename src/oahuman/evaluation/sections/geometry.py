"""The paper's setting: the true body is given, and nothing is aligned."""

from dataclasses import replace

import numpy as np

from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench
from oahuman.evaluation.entries import OURS, Entry, Scores
from oahuman.evaluation.groups import TOUCHING, groups_of
from oahuman.evaluation.metrics.posture import sound_edges
from oahuman.evaluation.sections.baselines import bare, stand_in, unlearned
from oahuman.evaluation.strips import shape_strip
from oahuman.evaluation.trial import Trial
from oahuman.mannequin import Body
from oahuman.records import FittedBody, Surface

BLANK = "blank image"


def true_body(bench: Bench, trial: Trial) -> Entry:
    entry, case = Entry(groups_of(trial)), trial.case
    entry.scores = {name: trial.truth.score(it) for name, it in unlearned(bare(trial.body)).items()}
    contact = "seated" if case.legs == "sitting" else case.arms
    rig: Scores = {}
    if contact:
        entry.groups += [TOUCHING, f"{TOUCHING}: {contact}"]
    try:
        if contact:
            shaped = bench.shape(trial.view.picture, trial.fitted)
            made, rig = shaped.shell, _rig(bench, shaped.surface, trial.body)
        else:
            made = bench.shell(trial.view.picture, trial.fitted)
    except OAHumanError as error:
        made, entry.failures[OURS] = stand_in(trial), str(error)
    entry.scores = {OURS: trial.truth.score(made) | rig} | entry.scores
    entry.strip = shape_strip(trial.view.picture, trial.truth, made)
    return entry


def blank_image(bench: Bench, trial: Trial) -> Entry:
    """What the network makes of the body alone; the table sets `true_body`'s scores beside it."""
    entry = Entry(groups_of(trial))
    nothing = replace(trial.fitted, labels=np.zeros_like(trial.fitted.labels))
    score_shape(entry, BLANK, bench, trial, np.zeros_like(trial.view.picture), nothing)
    return entry


def score_shape(
    entry: Entry, method: str, bench: Bench, trial: Trial, pixels: np.ndarray, fitted: FittedBody
) -> None:
    try:
        made = bench.shell(pixels, fitted)
    except OAHumanError as error:
        made, entry.failures[method] = stand_in(trial), str(error)
    entry.scores[method] = trial.truth.score(made)


def _rig(bench: Bench, surface: Surface, body: Body) -> Scores:
    rng = np.random.default_rng(0)
    walk = bench.assets.poses.draw(rng, body.shape, legs="walking", arms="hanging")
    return {
        "sound_edges_t_pose": sound_edges(surface, body, Body.t_pose(body.shape)),
        "sound_edges_walk": sound_edges(surface, body, walk),
    }
