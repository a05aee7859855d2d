"""Results that need no learning. They are fixed, so that figures stay comparable."""

from oahuman.evaluation.metrics.alignment import aligning
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.evaluation.trial import Trial
from oahuman.mannequin import Body, Mannequin

BODY, INFLATED, FILL = "body alone", "inflated body", "unlearned fill"
INFLATION = 0.005


def bare(body: Body) -> Shell:
    return Shell.of(Mannequin.load().pose(body).vertices, Mannequin.load().faces)


def unlearned(body: Shell) -> dict[str, Shell]:
    return {BODY: body, INFLATED: body.inflated(INFLATION)}


def placed(made: Shell, trial: Trial) -> Shell:
    """From the axes of the photographer's view onto the truth, by scale and translation alone."""
    made = made.moved(trial.shot.camera.from_view)
    return made.moved(aligning(made.samples, trial.truth.surface.samples))


def stand_in(trial: Trial) -> Shell:
    """What a failure is scored as: the average body, standing and facing the camera."""
    return placed(Shell.of(Mannequin.load().template, Mannequin.load().faces), trial)
