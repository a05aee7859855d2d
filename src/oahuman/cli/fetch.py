"""`oahuman fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from oahuman.cli import console

SAMPLE = Path(__file__).with_name("astronaut.jpg")
"""NASA's photo of Eileen Collins, in the public domain. Its hidden legs bring in every stage."""


def fetch(
    train: Annotated[
        bool, typer.Option("--train", help="Also VGG-16, for prepare and evaluate (550 MB).")
    ] = False,
    weights: console.Weights = None,
) -> None:
    """Download the models and compile the kernels, for a machine that then goes offline."""
    from huggingface_hub.constants import HF_HOME

    from oahuman.networks import hub, lpips_vgg
    from oahuman.pipeline.reconstructor import Reconstructor

    with console.one_line_errors():
        reconstruct = Reconstructor.from_pretrained(weights, "cpu")
        if train:
            hub.fetch(lpips_vgg.TRUNK)
        console.say(f"the models are in {HF_HOME}; compiling the kernels on a sample photo")
        reconstruct(SAMPLE, faces=6000).preview()  # few faces bring in the rebaking too
        _compile_the_others()
    console.say("ready to work offline")


def _compile_the_others() -> None:
    """The kernels of `--body` and of `oahuman.fof`, which a plain reconstruction does not run."""
    from oahuman import fof, mesh
    from oahuman.mannequin import Mannequin

    vertices, faces = Mannequin.load().template / 2, Mannequin.load().faces
    mesh.closest_points(vertices[:1], vertices, faces)
    fof.decode(fof.encode(vertices, faces, size=64))
