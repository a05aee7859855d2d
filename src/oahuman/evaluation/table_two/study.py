"""Trains the variants side by side, on the same batches, and scores them on the same views."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import track

from oahuman import fof
from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.store import PreparedSet
from oahuman.evaluation.cases import cases_for
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.evaluation.schedule import SECTIONS, views_for
from oahuman.evaluation.sections.baselines import INFLATED, bare, unlearned
from oahuman.evaluation.table_two import samples
from oahuman.evaluation.table_two.variants import VARIANTS, Full, Supervisor
from oahuman.evaluation.trial import Trial
from oahuman.geometry import rays
from oahuman.geometry.inputs import Window
from oahuman.geometry.reconstruction import SOFTNESS
from oahuman.networks.hub import quickly
from oahuman.networks.network import channels_last
from oahuman.pipeline.loading import best_device
from oahuman.processes import in_workers
from oahuman.training.loop import learning_rate_share
from oahuman.training.optimiser import optimisers
from oahuman.training.task import Batch, Sample
from oahuman.training.tasks.geometry_losses import GeometryBatch

TRUE_FIELD, SUPERVISOR = "the true field", "the supervisor, unoccluded"

Scores = dict[str, list[list[dict[str, float]]]]
"""For each method, each seed's scores of each view."""


@dataclass(frozen=True)
class Budget:
    size: int = 128
    """The field's side."""
    seeds: int = 2
    samples: int = 480
    start_steps: int = 400
    """On unoccluded people, once for each seed. The supervisor and the variants go on from it."""
    supervisor_steps: int = 1500
    """More than the variants get, so that it stays better than they are."""
    steps: int = 500
    batch_size: int = 2
    learning_rate: float = 2.5e-3
    views: int = 36


def study(prepared: Path, budget: Budget, split: Split = Split.TEST, workers: int = 1) -> Scores:
    held_out, device = Assets(PreparedSet.open(prepared), split), torch.device(best_device())
    draw = partial(samples.training_sample, prepared, budget.size)
    with in_workers(draw, range(budget.samples), workers) as drawn:
        training = _batch(list(track(drawn, "Samples", budget.samples)), device)
    trained = [_variants(prepared, training, budget, seed) for seed in range(budget.seeds)]

    cases = views_for(SECTIONS["blank"], cases_for(held_out.items, split), held_out.items)
    scores: Scores = defaultdict(list)
    for case in track(cases[: budget.views], "Scores"):
        torch.manual_seed(case.seed)
        trial = Trial.of(case, held_out)
        window = samples.whole_window(trial.shot, budget.size)
        examples = GeometryBatch(
            _batch([samples.sample_of(trial.shot, window)], device), vary=False
        )
        for name, shells in _shells(trial, window, examples, trained).items():
            scores[name] = scores[name] or [[] for _ in shells]
            for row, shell in zip(scores[name], shells, strict=True):
                row.append(trial.truth.score(shell))
    return dict(scores)


def _batch(drawn: list[Sample], device: torch.device) -> Batch:
    stacked = {name: np.stack([sample[name] for sample in drawn]) for name in drawn[0]}
    return {name: torch.from_numpy(part).to(device) for name, part in stacked.items()}


def _variants(prepared: Path, training: Batch, budget: Budget, seed: int) -> dict[str, Full]:
    torch.manual_seed(seed)
    supervisor = Supervisor(prepared)
    _train([supervisor], training, budget, budget.start_steps)
    start = deepcopy(supervisor.network.completion)
    _train([supervisor], training, budget, budget.supervisor_steps)
    variants = {}
    for name, kind in VARIANTS.items():
        with torch.random.fork_rng(devices=[]):
            variants[name] = kind(prepared, start, supervisor.network.completion)
    _train(list(variants.values()), training, budget, budget.steps)
    return variants | {SUPERVISOR: supervisor}


def _train(tasks: list[Full], training: Batch, budget: Budget, steps: int) -> None:
    device, size = training["lens"].device, len(training["lens"])
    steppers = [optimisers(channels_last(task).to(device), budget.learning_rate) for task in tasks]
    count = steps * budget.batch_size
    order = torch.cat([torch.randperm(size) for _ in range(count // size + 1)]).to(device)
    for step, rows in enumerate(track(order[:count].view(steps, -1), "Training")):
        examples = GeometryBatch({name: part[rows] for name, part in training.items()}, vary=True)
        # The rise is a quarter of a long run's.
        rate = budget.learning_rate * learning_rate_share(4 * step, step / steps)
        for task, own in zip(tasks, steppers, strict=True):
            task.progress = step / steps
            with quickly(device):
                losses = task.learn(examples)
            torch.stack(list(losses.values())).sum().backward()
            torch.nn.utils.clip_grad_norm_(task.parameters(), 1.0, error_if_nonfinite=True)
            for optimiser in own:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            task.zero_grad()


@torch.no_grad()
def _shells(
    trial: Trial, window: Window, examples: GeometryBatch, trained: list[dict[str, Full]]
) -> dict[str, list[Shell]]:
    shells = {INFLATED: [unlearned(bare(trial.body))[INFLATED]]}
    for name in trained[0]:
        with quickly(examples.solid.device):
            logits = [variants[name].logits(examples) for variants in trained]
        shells[name] = [_decoded(window, torch.sigmoid(one / SOFTNESS)) for one in logits]
    return shells | {TRUE_FIELD: [_decoded(window, examples.solid)]}


def _decoded(window: Window, occupancy: rays.Volume) -> Shell:
    size = window.frame.camera.height
    field = np.zeros((rays.TERMS, size, size), np.float32)
    field[..., window.columns] = rays.coefficients(occupancy)[0].permute(2, 0, 1).cpu()
    return Shell.of(*fof.decode(field)).moved(window.frame.from_cube)
