"""The benchmark's bookkeeping, and that its baselines do the same work. Nothing is timed."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from typer.testing import CliRunner

from oahuman import fof
from oahuman.cli import app
from oahuman.errors import OAHumanError
from oahuman.evaluation.speed import baselines, kernels, processes, run, warm
from oahuman.evaluation.speed.rows import Row, in_turn
from oahuman.mannequin import Mannequin

SIZE = 64


@pytest.fixture(scope="module")
def ring():
    """Seen edge on, so that rays pass through it twice."""
    torus = trimesh.creation.torus(0.6, 0.25)
    return torus.vertices[:, [1, 2, 0]].astype(np.float32), torus.faces.astype(np.int32)


def test_embree_finds_the_ends_of_our_intervals(ring):
    pixels, depths = baselines.embree_hits(*ring, SIZE)
    ends = fof.intervals(*ring, SIZE).reshape(SIZE * SIZE, -1)
    rows, columns = np.nonzero(ends > -1)
    order = np.lexsort([depths, pixels])
    assert np.bincount(pixels).max() == 4
    np.testing.assert_array_equal(pixels[order], rows)
    np.testing.assert_allclose(depths[order], ends[rows, columns], atol=1e-3)


def test_the_dense_decoder_finds_the_same_solid(ring):
    field = fof.encode(*ring, SIZE)
    dense = abs(trimesh.Trimesh(*baselines.dense_decode(field)).volume) * (2 / SIZE) ** 3
    assert dense == pytest.approx(trimesh.Trimesh(*fof.decode(field)).volume, rel=0.05)


def test_each_kernel_has_a_baseline():
    mannequin = Mannequin.load()
    encode, decode = kernels.field_rows(mannequin.template, mannequin.faces, SIZE)
    assert "Embree" in encode.lines()[0]
    assert decode.ratio == decode.value / decode.baseline_value


def test_a_target_limits_the_ratio_or_else_the_value():
    slow = Row("Ours", 6, baseline="theirs", baseline_value=3, most=1.5, stages={"all": 6})
    assert slow.lines() == ["Ours: 6 s, 2× theirs (3 s); target 1.5×: MISSED", "    all 6.00"]
    quick = Row("Ours", 1, baseline="theirs", baseline_value=20, most=1 / 10)
    assert quick.lines() == ["Ours: 1 s, 20× faster than theirs (20 s); target 10× faster: met"]
    assert Row("Rate", 29, least=30).met is False
    assert Row("Untargeted", 1).met is None


def test_a_machine_that_slows_down_leaves_the_ratio_as_it_is():
    slowness = iter([1, 1, 1, 3, 3, 3, 3, 3, 3, 3])
    ours, theirs = in_turn(
        5, lambda: Row("Ours", next(slowness)), lambda: Row("theirs", 2 * next(slowness))
    )
    assert ours.beside(theirs).ratio == 0.5


def test_a_child_is_weighed_and_its_failure_is_told():
    assert processes.python("-c", "b'x' * 300_000_000").gigabytes > 0.3
    with pytest.raises(OAHumanError, match=r"^no photo$"):
        processes.python("-c", "raise SystemExit('error: no photo')")


def test_a_folders_photo_costs_what_it_adds_to_the_first(monkeypatch):
    def python(*arguments, **_):
        photos, results = Path(arguments[3]), arguments[5]
        count = len(list(photos.iterdir())) if photos.is_dir() else 1
        results.mkdir()
        (results / "report.json").write_text('{"seconds": {}}')
        return processes.Finished(seconds=10 + 3 * count, gigabytes=2, output="")

    monkeypatch.setattr(processes, "python", python)
    monkeypatch.setattr(warm.stock, "perception", lambda device: lambda image: None)
    monkeypatch.setattr(warm, "seconds", lambda work: 6)
    monkeypatch.setattr(warm.Warm, "reconstructor", None)  # the warm job is not run for this
    memory, each = run.measure(["folder"], device="cpu")
    assert (memory.value, each.value, each.ratio, each.met) == (2, 3, 0.5, True)


def test_the_command_writes_its_rows(tmp_path):
    path = tmp_path / "speed.json"
    result = CliRunner().invoke(app, ["benchmark", "--only", "help", "-o", str(path)])
    assert result.exit_code == 0, result.output
    rows = json.loads(path.read_text())["rows"]
    assert [row["met"] for row in rows if "torch" in row["name"]] == [True, True]


@pytest.mark.parametrize("only", ["everything", "samples"])
def test_wrong_sections_are_usage_errors(only):
    result = CliRunner().invoke(app, ["benchmark", "--only", only])
    assert result.exit_code == 2
    assert only in result.output
