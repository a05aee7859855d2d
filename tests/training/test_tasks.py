import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from training import sparse_machine

from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.store import PreparedSet
from oahuman.geometry.network import GeometryNetwork
from oahuman.perception.parsing_network import ParsingConfig, ParsingNetwork
from oahuman.training.loop import Run, Schedule
from oahuman.training.optimiser import optimisers
from oahuman.training.stages import TASKS
from oahuman.training.tasks.geometry import SUPERVISOR_SHARE, GeometryTask


def batch_for(task, prepared):
    assets = Assets(PreparedSet.open(prepared), Split.TRAIN)
    samples = [task.sample(assets, np.random.default_rng(seed)) for seed in range(2)]
    return task.keep({key: torch.tensor(np.stack([s[key] for s in samples])) for key in samples[0]})


@pytest.mark.parametrize("stage", TASKS)
def test_a_step_lowers_the_loss_on_its_batch(stage, prepared, tiny):
    task = TASKS[stage](prepared, tiny)
    batch = batch_for(task, prepared)
    if stage == "texture":  # Dolls are so plain that the fill leaves nothing to mend.
        batch["fill"] //= 2

    def loss():
        torch.manual_seed(0)
        return sum(task(batch).values())

    before = loss()
    before.backward()
    for optimiser in optimisers(task, 1e-4):
        optimiser.step()
    with torch.no_grad():
        assert loss() < before
        assert all(figure.isfinite() for figure in task.eval().measures(batch).values())
        assert task.pictures(batch).shape[:2] == (2, 3)


def test_the_supervisor_is_the_completion_as_it_learned_on_unoccluded_people(prepared, tiny):
    task = GeometryTask(prepared, None, GeometryNetwork.load(tiny).config, size=128)
    batch = batch_for(task, prepared)
    alone = task(batch)
    sum(alone.values()).backward()
    assert set(alone) == {"coefficients", "occupancy"} and task.network.front.head.bias.grad is None
    torch.optim.SGD(task.network.parameters(), 0.01).step()
    assert not torch.equal(task.supervisor.head.bias, task.network.completion.head.bias)
    task.progress = SUPERVISOR_SHARE
    assert task(batch)["features"] > 0
    torch.testing.assert_close(task.supervisor.state_dict(), task.network.completion.state_dict())


@pytest.mark.parametrize("stage", ["geometry", "texture"])
def test_the_command_fine_tunes_offline_with_few_libraries(stage, prepared, tiny, tmp_path):
    options = ["-o", tmp_path, "--weights", tiny, "--steps=2", "--batch-size=1", "--workers=1"]
    done = subprocess.run(
        [sys.executable, sparse_machine.__file__, "train", stage, prepared, *options],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "step 2, on validation" in done.stdout, done.stderr
    (entry,) = json.loads((tmp_path / f"{stage}-history.json").read_text())
    assert np.isfinite(list(entry.values())).all()
    before, after = (load_file(folder / f"{stage}.safetensors") for folder in (tiny, tmp_path))
    assert 0 < max((after[name] - before[name]).abs().max() for name in before) < 1e-3


def test_a_strays_run_of_format_1_grows_into_a_parser(prepared, tmp_path):
    older = ParsingNetwork(ParsingConfig())
    state = {f"network.{name}": weight for name, weight in older.state_dict().items()}
    torch.save({"format_version": 1, "task": state}, tmp_path / "strays.checkpoint")
    run = Run("parsing", TASKS["parsing"](prepared, None), prepared, tmp_path, Schedule(steps=1))
    grown = run.task.network.state_dict()
    assert len(grown) > len(state)
    torch.testing.assert_close(
        {name: grown[name] for name in older.state_dict()}, older.state_dict()
    )
