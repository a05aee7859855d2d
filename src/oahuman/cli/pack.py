"""`oahuman pack`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from oahuman.cli import console


def pack(
    stage: Annotated[
        Literal["parsing", "body", "outfit", "prints", "geometry", "texture"],
        typer.Argument(metavar="STAGE"),
    ],
    prepared: Annotated[Path, typer.Argument(metavar="PREPARED", help="From `oahuman prepare`.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder.")],
) -> None:
    """Copy what a stage trains on, for a machine with no network."""
    with console.one_line_errors():
        from oahuman.training.pack import pack as write

        console.say(f"{write(stage, prepared, output) / 1e6:.1f} MB for {stage} -> {output}")
