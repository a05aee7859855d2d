import json
import signal
import subprocess
import sys

import pytest
import torch
from PIL import Image
from training import toy
from training.toy import ToyNetwork, toy_run

from oahuman.errors import InputError
from oahuman.training.optimiser import orthogonalised


def trained(*arguments, **changes):
    run = toy_run(*arguments, **changes)
    run.train(lambda progress, figures: None)
    return run


def test_a_run_learns_and_leaves_weights_curves_and_pictures(prepared, tmp_path):
    early = trained(prepared, tmp_path / "early", steps=1)
    run = trained(prepared, tmp_path, steps=150)
    (entry,) = json.loads((tmp_path / "toy-history.json").read_text())
    assert entry["step"] == 150
    assert entry["validation/error"] < 0.1 * early.history[0]["validation/error"]
    saved = ToyNetwork.load(tmp_path)
    torch.testing.assert_close(saved.head.weight, run.task.network.head.weight.half().float())
    assert Image.open(tmp_path / "toy-samples.jpg").size == (4, 24)
    assert Image.open(tmp_path / "toy-curves.png").width > 1000


def test_a_killed_run_resumes_to_the_same_weights(prepared, tmp_path):
    command = [sys.executable, toy.__file__, prepared, tmp_path / "broken", "8"]
    killed = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    resumed, unbroken = (trained(prepared, tmp_path / name) for name in ("broken", "unbroken"))
    assert (len(resumed.task.drawn), len(unbroken.task.drawn)) == (5, 12)
    torch.testing.assert_close(
        resumed.task.state_dict(), unbroken.task.state_dict(), atol=0, rtol=0
    )


def test_a_timed_run_stops_by_the_clock(prepared, tmp_path):
    run = trained(prepared, tmp_path, steps=None, minutes=1e-9)
    assert run.step == 1 and (tmp_path / "toy.safetensors").exists()


def test_two_processes_learn_the_same_weights_from_different_samples(prepared, tmp_path):
    # Without a GPU, --multi_gpu starts processes on the CPU.
    launch = "-m accelerate.commands.launch --multi_gpu --num_processes=2 --main_process_port=0"
    command = [sys.executable, *launch.split(), toy.__file__, prepared, tmp_path / "run"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    (first, ours), (second, theirs) = (torch.load(tmp_path / f"process-{i}.pt") for i in (0, 1))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert torch.cdist(ours, theirs).min() > 0.1
    saved = ToyNetwork.load(tmp_path / "run").head.weight
    assert torch.equal(saved.half(), first["network.head.weight"].half())
    assert not torch.equal(first["network.head.weight"], toy.ToyTask(prepared).network.head.weight)


def test_a_checkpoint_that_does_not_fit_is_refused(prepared, tmp_path):
    checkpoint = trained(prepared, tmp_path, steps=1).checkpoint
    with pytest.raises(InputError, match="another batch size"):
        toy_run(prepared, tmp_path, batch_size=4)
    other = toy.ToyTask(prepared)
    other.network = ToyNetwork(toy.ToyConfig(width=24))
    with pytest.raises(InputError, match="another network"):
        toy.Run("toy", other, prepared, tmp_path, toy.SCHEDULE)
    whole = checkpoint.read_bytes()
    torch.save({"format_version": 99}, checkpoint)
    with pytest.raises(InputError, match="later release"):
        toy_run(prepared, tmp_path)
    for damaged in (b"", b"not a checkpoint", whole[:100], whole[:-100]):
        checkpoint.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            toy_run(prepared, tmp_path)


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_orthogonalising_comes_near_the_singular_value_decompositions_answer(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalised(matrices) - left @ right, 2).max() < 0.35
