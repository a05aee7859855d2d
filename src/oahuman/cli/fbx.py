"""`oahuman fbx`."""

from pathlib import Path
from typing import Annotated

import typer

from oahuman.cli import console


def fbx(
    model: Annotated[
        Path, typer.Argument(metavar="GLB", help="Best animated, or in the rest pose.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", show_default="beside the GLB")
    ] = None,
    blender: Annotated[str, typer.Option(metavar="PROGRAM", help="Blender itself.")] = "blender",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the FBX.")] = False,
) -> None:
    """Have Blender turn a GLB into the FBX that Mixamo and Unity import."""
    from oahuman.export.fbx import convert

    target = output or model.with_suffix(".fbx")
    with console.one_line_errors():
        convert(model, target, blender, overwrite)
    console.say(f"{model} -> {target}")
