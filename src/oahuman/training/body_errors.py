"""Records the errors that the body stage makes, for the geometry networks to learn to live with.

After training the body estimator, run `python -m oahuman.training.body_errors PREPARED`.
"""

from pathlib import Path

import numpy as np
import typer
from jaxtyping import Float
from rich.progress import track
from safetensors.numpy import save

from oahuman.body.fitter import BodyFitter
from oahuman.camera import Camera
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import Shot, shoot
from oahuman.dataset.splits import Split
from oahuman.dataset.store import PreparedSet
from oahuman.files import write_atomically
from oahuman.mannequin import LIMBS, Mannequin
from oahuman.networks import SHIPPED
from oahuman.perception import Perceiver
from oahuman.photo import Photo
from oahuman.records import FittedBody, Observation
from oahuman.training.tasks.geometry_samples import BODY_ERRORS

_LONGEST_SIDE = 800


def observed(shot: Shot, perceiver: Perceiver) -> tuple[Photo, Observation]:
    """The shot's own flawed mask, with the landmarks that the real detectors find."""
    camera = shot.camera
    shrink = min(1.0, _LONGEST_SIDE / max(camera.width, camera.height))
    camera = camera.resized(round(shrink * camera.width), round(shrink * camera.height))
    view, size = shot.view(camera), (camera.width, camera.height)
    photo = Photo(view.picture, None, camera.intrinsics, True, size)
    return perceiver.observe(photo, mask=view.visible)


def joint_errors(
    fitted: FittedBody, joints: Float[np.ndarray, "joints 3"], camera: Camera
) -> Float[np.ndarray, "joints 3"]:
    """Fitted less true joints in view axes, after scaling about the eye to the true depth."""
    ours = fitted.camera.to_view(Mannequin.load().skeleton(fitted.body)[0] - fitted.camera.eye)
    true = camera.to_view(joints - camera.eye)
    # The fingers are most of the joints, and say little of where the body is.
    return ours * true[LIMBS, 2].mean() / ours[LIMBS, 2].mean() - true


def main(prepared: Path, weights: Path = SHIPPED, shots: int = 128, seed: int = 0) -> None:
    assets, rng = Assets(PreparedSet.open(prepared), Split.TRAIN), np.random.default_rng(seed)
    perceiver, fitter = Perceiver(weights), BodyFitter(weights)
    joints, shapes = [], []
    for _ in track(range(shots), "Fitting"):
        shot = shoot(assets, assets.scene(rng), rng)
        fitted, figure = fitter(*observed(shot, perceiver)), shot.scene.figure
        joints.append(joint_errors(fitted, figure.posed.joints, shot.camera))
        shapes.append(fitted.body.shape - figure.body.shape)
    errors = {"joints": np.array(joints, np.float16), "shape": np.array(shapes, np.float16)}
    write_atomically(BODY_ERRORS, save(errors))


if __name__ == "__main__":
    typer.run(main)
