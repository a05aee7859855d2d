"""The command, on a doll, with stages that give back the bare body."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from dataset.dolls import doll_set
from PIL import Image
from product import doubles
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from oahuman.cli import app
from oahuman.dataset.items import Split
from oahuman.errors import InputError, NoPersonError
from oahuman.evaluation import run
from oahuman.evaluation.bench import Bench, Shaped
from oahuman.evaluation.cases import cases_for
from oahuman.evaluation.sections.baselines import bare
from oahuman.evaluation.sections.photo import photo_only
from oahuman.evaluation.sections.pose import AVERAGE
from oahuman.evaluation.sections.views import ALONE, OTHER, SAME
from oahuman.evaluation.trial import Trial


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return doll_set(tmp_path_factory.mktemp("set")).folder


@pytest.fixture
def shaped(monkeypatch):
    """The bodies that the geometry stage was given."""
    bodies = []

    def shape(bench, pixels, fitted):
        bodies.append(fitted.body)
        return Shaped(pixels, fitted, doubles.surface_of(fitted.body), None)

    def see_nobody(*_, **__):
        raise NoPersonError("nobody is there")

    monkeypatch.setattr(Bench, "shape", shape)
    monkeypatch.setattr(Bench, "shell", lambda *given: shape(*given).shell)
    monkeypatch.setattr(Bench, "body", see_nobody)
    monkeypatch.setattr(Bench, "reconstructor", see_nobody)
    monkeypatch.setattr(Bench, "texturer", lambda *_: doubles.textures())
    monkeypatch.setattr(Bench, "lpips", lambda _, made, truth: [0.0] * len(made))
    return bodies


def evaluate(data, output, *options, views=1, workers=1):
    given = [data, "-o", output, "--views", views, "--workers", workers, *options]
    return CliRunner().invoke(app, ["evaluate", *map(str, given)], catch_exceptions=False)


def section(output, name):
    return json.loads((output / "figures.json").read_text())["sections"][name]


def test_a_run_writes_everything_and_counts_its_failures(prepared, tmp_path, shaped):
    result = evaluate(prepared, tmp_path)
    assert result.exit_code == 0 and "1 failed" in result.output
    rows = section(tmp_path, "geometry")["groups"]["all"]
    # The doll's clothes are 1 cm thick, and cover most of it.
    assert (
        rows["oahuman"]["chamfer"] == rows["body alone"]["chamfer"] == pytest.approx(0.8, abs=0.2)
    )
    assert rows["inflated body"]["chamfer"] < 0.6
    photo = section(tmp_path, "photo")
    assert photo["failures"]["test-000"]["oahuman"] == "nobody is there"
    assert photo["groups"]["all"]["oahuman"]["chamfer"] > 1
    pose = section(tmp_path, "pose")["groups"]["all"]
    assert pose["oahuman"]["failures"] == 1 and pose["oahuman"]["pve"] == pose[AVERAGE]["pve"] > 3
    assert 10 < section(tmp_path, "texture")["groups"]["all"]["unlearned fill"]["psnr"] < 30
    assert section(tmp_path, "portraits")["groups"]["all"]["oahuman"]["bare_skin"] < 0.05
    assert "| inflated body |" in (tmp_path / "figures.md").read_text()
    for picture in ("occlusion.png", "worst.png", "pictures/photos/test-000.png"):
        with Image.open(tmp_path / picture) as image:
            image.verify()


def test_more_photos_are_scored_beside_the_front_alone(prepared, tmp_path, monkeypatch):
    fake, counts = doubles.install(monkeypatch.setattr), []

    def reconstruct(bench, photo, also, point):
        counts.append(len(also))
        if len(counts) == 2:
            raise InputError("refused")
        return fake(doubles.photo(), also=[doubles.photo()] * len(also))

    monkeypatch.setattr(Bench, "reconstructor", reconstruct)
    assert evaluate(prepared, tmp_path, "--only", "views").exit_code == 0
    rows = section(tmp_path, "views")["groups"]["all"]
    assert counts == [2, 2, 0, 1] and [row["failures"] for row in rows.values()] == [0, 1, 0]
    assert rows[SAME]["same_pose"] == 1 and rows[OTHER]["chamfer"] == rows[ALONE]["chamfer"]
    assert rows[SAME]["stranger_taken"] == 1
    assert 0 < rows[SAME]["rest_chamfer"] < 3 and 5 < rows[SAME]["surface_psnr"] < 40


def test_a_run_resumes_and_never_mixes_weights(prepared, tmp_path, shaped, monkeypatch):
    only = "--only", "geometry"
    evaluate(prepared, tmp_path, *only)
    evaluate(prepared, tmp_path, *only, views=2)
    assert len(shaped) == section(tmp_path, "geometry")["views"] == 2

    monkeypatch.setattr(run, "weights_digest", lambda folder: "another")
    refused = evaluate(prepared, tmp_path, *only)
    assert refused.exit_code == 1 and "differ in their weights" in refused.output
    assert evaluate(prepared, tmp_path, *only, "--overwrite").exit_code == 0
    assert len(shaped) == 3


def test_real_photos_score_0_where_nobody_is_found(prepared, data, tmp_path, shaped):
    evaluate(prepared, tmp_path, "--only", "real", "--photos", data / "photos", views=2)
    row = section(tmp_path, "real")["groups"]["all"]["oahuman"]
    assert (row["failures"], row["pck"], row["coverage"]) == (2, 0, 0)


def test_a_perfect_fit_is_aligned_whatever_its_world(prepared, shaped, monkeypatch):
    bench = Bench(prepared, Split.TEST, None, "cpu")
    case = replace(cases_for(bench.assets.items, Split.TEST)[0], legs="standing")
    trial, turn = Trial.of(case, bench.assets), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("y", 70, degrees=True).as_matrix()
    camera = replace(trial.shot.camera, world_to_camera=trial.shot.camera.world_to_camera @ turn.T)
    fitted = replace(trial.fitted, body=trial.body.moved(turn[:3, :3], np.zeros(3)), camera=camera)
    monkeypatch.setattr(Bench, "fit", lambda _, photo, point: (photo, fitted))
    scores = photo_only(bench, trial).scores["oahuman"]
    assert scores["chamfer"] <= trial.truth.score(bare(trial.body))["chamfer"] + 0.02
    assert all(scores[name] < 0.01 for name in ("lean", "knees", "mpjpe", "pve"))


def test_another_methods_meshes_are_paired_with_the_exported_pictures(prepared, tmp_path):
    assert evaluate(prepared, tmp_path, "--only", "pictures", views=2, workers=2).exit_code == 0
    theirs = shutil.copytree(tmp_path / "pictures/bodies", tmp_path / "theirs")
    first, second = sorted(theirs.iterdir())
    second.write_bytes(b"not a mesh")
    result = evaluate(prepared, tmp_path, "--meshes", theirs, "--frame", "world", views=9)
    assert "2 of 216 views" in result.output
    found = section(tmp_path, "meshes")
    assert list(found["failures"]) == [second.stem] and found["worst"][1]["chamfer"] < 1

    second.unlink()
    camera = json.loads((tmp_path / f"pictures/cameras/{first.stem}.json").read_text())
    mesh = trimesh.load_mesh(first).apply_transform(camera["world_to_camera"])
    trimesh.Trimesh(mesh.vertices * (100, -100, -100), mesh.faces).export(first)
    evaluate(prepared, tmp_path, "--meshes", theirs, "--overwrite")
    assert section(tmp_path, "meshes")["worst"][0]["chamfer"] < 1


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--only", "shape"], 2, "no section 'shape'"),
        (["--only", "meshes"], 2, "needs --meshes"),
        (["--only", "real"], 1, "nothing for the section real"),
        (["--photos", "."], 1, "has no annotations.json"),
        (["--meshes", "."], 1, "no mesh named after a view"),
    ],
)
def test_bad_requests_get_one_line(prepared, tmp_path, monkeypatch, options, status, words):
    monkeypatch.chdir(tmp_path)
    result = evaluate(prepared, tmp_path, *options)
    assert (result.exit_code, len(result.output.splitlines())) == (status, 1)
    assert words in result.output


def test_somebody_elses_figures_are_not_replaced(prepared, tmp_path):
    (tmp_path / "figures.json").write_text("mine")
    assert "add --overwrite" in evaluate(prepared, tmp_path).output
    assert (tmp_path / "figures.json").read_text() == "mine"
