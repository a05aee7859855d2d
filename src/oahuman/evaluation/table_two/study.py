"""Trains the variants side by side, on the same batches, and scores them on the same views."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import track

from oahuman import fof
from oahuman.dataset.items import Split
from oahuman.dataset.scenes import Studio
from oahuman.dataset.store import PreparedSet
from oahuman.evaluation.cases import cases_for
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.evaluation.schedule import SECTIONS, views_for
from oahuman.evaluation.sections.baselines import INFLATED, bare, unlearned
from oahuman.evaluation.table_two import samples
from oahuman.evaluation.table_two.variants import VARIANTS, Full, Supervisor, WithDino
from oahuman.evaluation.trial import Trial
from oahuman.geometry import rays
from oahuman.geometry.inputs import Window
from oahuman.geometry.reconstruction import SOFTNESS
from oahuman.networks.hub import quickly
from oahuman.networks.network import channels_last
from oahuman.training.loop import learning_rate_share
from oahuman.training.optimiser import optimisers
from oahuman.training.task import Batch
from oahuman.training.tasks.geometry_lesson import Lesson

TRUE_FIELD = "the true field"

Scores = dict[str, list[list[dict[str, float]]]]
"""For each method, each seed's scores of each view."""


@dataclass(frozen=True)
class Budget:
    size: int = 128
    """The field's side."""
    seeds: int = 2
    samples: int = 480
    supervisor_steps: int = 400
    """On unoccluded people, once for each seed; all variants go on from there."""
    steps: int = 500
    batch_size: int = 2
    learning_rate: float = 2.5e-3
    views: int = 36
    dino: bool = True
    """Whether to add the variant that needs DINOv2's weights."""


def study(prepared: Path, budget: Budget, split: Split = Split.TEST) -> Scores:
    people = PreparedSet.open(prepared)
    studio, held_out = Studio(people, Split.TRAIN), Studio(people, split)
    training = [
        samples.training_sample(studio, np.random.default_rng(index), budget.size)
        for index in track(range(budget.samples), "Samples")
    ]
    cases = views_for(SECTIONS["blank"], cases_for(held_out.items, split), held_out.items)
    trials = [Trial.of(case, held_out) for case in cases[: budget.views]]
    windows = [samples.whole_window(trial.shot, budget.size) for trial in trials]
    views = [samples.sample_of(t.shot, window) for t, window in zip(trials, windows, strict=True)]
    if budget.dino:
        samples.add_dino_features(training, views)
    trained = [_variants(prepared, training, budget, seed) for seed in range(budget.seeds)]

    scores: Scores = defaultdict(list)
    for trial, window, view in track(list(zip(trials, windows, views, strict=True)), "Scores"):
        torch.manual_seed(trial.case.seed)
        for name, shells in _shells(trial, window, Lesson(view, vary=False), trained).items():
            scores[name] = scores[name] or [[] for _ in shells]
            for row, shell in zip(scores[name], shells, strict=True):
                row.append(trial.truth.score(shell))
    return dict(scores)


def _variants(prepared: Path, training: list[Batch], budget: Budget, seed: int) -> dict[str, Full]:
    torch.manual_seed(seed)
    supervisor = Supervisor(prepared)
    _train([supervisor], training, budget, budget.supervisor_steps)
    variants = {}
    for name, kind in VARIANTS.items():
        if budget.dino or kind is not WithDino:
            with torch.random.fork_rng(devices=[]):
                variants[name] = kind(prepared, supervisor.network.completion)
    _train(list(variants.values()), training, budget, budget.steps)
    return variants


def _train(tasks: list[Full], training: list[Batch], budget: Budget, steps: int) -> None:
    steppers = [optimisers(channels_last(task), budget.learning_rate) for task in tasks]
    count = steps * budget.batch_size
    order = torch.cat([torch.randperm(len(training)) for _ in range(count // len(training) + 1)])
    for step, rows in enumerate(track(order[:count].view(steps, -1).tolist(), "Training")):
        batch = {name: torch.cat([training[row][name] for row in rows]) for name in training[0]}
        lesson = Lesson(batch, vary=True)
        # The rise is a quarter of a long run's.
        rate = budget.learning_rate * learning_rate_share(4 * step, step / steps)
        for task, own in zip(tasks, steppers, strict=True):
            task.progress = step / steps
            with quickly(torch.device("cpu")):
                losses = task.learn(lesson)
            torch.stack(list(losses.values())).sum().backward()
            torch.nn.utils.clip_grad_norm_(task.parameters(), 1.0, error_if_nonfinite=True)
            for optimiser in own:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            task.zero_grad()


@torch.no_grad()
def _shells(
    trial: Trial, window: Window, lesson: Lesson, trained: list[dict[str, Full]]
) -> dict[str, list[Shell]]:
    shells = {INFLATED: [unlearned(bare(trial.body))[INFLATED]]}
    for name in trained[0]:
        with quickly(torch.device("cpu")):
            logits = [variants[name].logits(lesson) for variants in trained]
        shells[name] = [_decoded(window, torch.sigmoid(one / SOFTNESS)) for one in logits]
    return shells | {TRUE_FIELD: [_decoded(window, lesson.solid)]}


def _decoded(window: Window, occupancy: rays.Volume) -> Shell:
    size = window.frame.camera.height
    field = np.zeros((rays.TERMS, size, size), np.float32)
    field[..., window.columns] = rays.coefficients(occupancy)[0].permute(2, 0, 1)
    return Shell.of(*fof.decode(field)).moved(window.frame.from_cube)
