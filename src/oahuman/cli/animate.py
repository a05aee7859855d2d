"""`oahuman animate`."""

from pathlib import Path
from typing import Annotated

import typer

from oahuman import __version__
from oahuman.cli import console
from oahuman.errors import InputError
from oahuman.files import write_atomically


def animate(
    model: Annotated[Path, typer.Argument(metavar="GLB", help="A person that oahuman made.")],
    clip: Annotated[
        str, typer.Argument(metavar="CLIP", help="idle, walk, or a .bvh, .glb or .fbx file.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", show_default="NAME.CLIP.glb, beside the GLB"
        ),
    ] = None,
    blender: Annotated[
        str, typer.Option(metavar="PROGRAM", help="Blender itself, which reads FBX.")
    ] = "blender",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output.")] = False,
) -> None:
    """Fit a motion to a person, and write a GLB that plays it."""
    from oahuman.animation import fit, read_clips
    from oahuman.export.glb import glb
    from oahuman.export.glb_reading import read_assets

    with console.one_line_errors():
        people = read_assets(model)
        if len(people) != 1:
            raise InputError(f"{model} holds {len(people)} people; animate each one's own GLB")
        target = output or model.with_name(f"{model.stem}.{Path(clip).stem}.glb")
        if target.suffix.lower() != ".glb":
            raise InputError(f"{target} must end in .glb")
        if target.exists() and Path(clip).exists() and target.samefile(clip):
            raise InputError(f"{target} is the clip, and is never overwritten")
        if target.exists() and not overwrite:
            raise InputError(f"{target} already exists; pass --overwrite to replace it")
        motions, person = read_clips(clip, blender), people[0].at_rest()
        clips = fit(motions, person.rigged)
        write_atomically(target, glb([person.playing(clips)], f"oahuman {__version__}"))
    console.say(f"{model} -> {target} ({', '.join(one.name for one in clips)})")
