from pathlib import Path

from dataset.dolls import doll_set
from dataset.test_motion import STEP, pose, write_bvh
from PIL import Image

from oahuman.networks import lpips_vgg
from oahuman.training import loop, stages


def test_prepare_names_what_it_skips_and_draws_samples(oahuman, monkeypatch):
    monkeypatch.setattr(lpips_vgg, "write_carried", lambda folder: None)
    doll_set(Path("set"))
    Path("clips").mkdir()
    write_bvh(Path("clips/step.bvh"), [pose(), pose(**STEP)])
    Path("clips/bad.bvh").write_text("words")
    run = oahuman("prepare", "clips", "-o", "set", "--units", "0.01", "--up", "-z", "--preview")
    assert run.exit_code == 1 and "bad.bvh" in run.stderr and run.stderr.count("\n") == 1
    assert "1 added, 0 already there, 1 skipped" in run.stdout
    assert len(Image.open("set/preview.png").getcolors(10**7)) > 100


def test_train_lays_its_options_over_the_preset(oahuman, monkeypatch):
    asked = []

    class Run:
        progress, step, history = 0.0, 0, ()
        accelerator = type("Accelerator", (), {"is_main_process": True})

        def __init__(self, *arguments):
            asked.extend(arguments)

        def train(self, report):
            self.history = [{"step": 3, "validation/loss": 0.25}]

    monkeypatch.setattr(loop, "Run", Run)
    monkeypatch.setitem(stages.TASKS, "texture", lambda prepared, initial: initial)
    doll_set(Path("set"))
    words = "train texture set -o run --preset gpu --steps 3 --seed 7 --weights shipped"
    assert "step 3, on validation: loss 0.25" in oahuman(*words.split()).stdout
    _, initial, _, folder, schedule = asked
    assert (initial / "mannequin.safetensors").exists() and folder == Path("run")
    assert (schedule.steps, schedule.minutes, schedule.seed) == (3, None, 7)
    assert schedule.mixed_precision
