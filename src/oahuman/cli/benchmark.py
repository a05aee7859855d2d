"""`oahuman benchmark`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from oahuman.cli import console
from oahuman.errors import InputError
from oahuman.files import write_atomically

USUAL = ("help", "samples", "process", "folder", "first", "photo", "large", "also", "kernels")
SECTIONS = (*USUAL, "sizes")


def benchmark(
    photo: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PHOTO]", exists=True, dir_okay=False, show_default="scikit-image's astronaut"
        ),
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help=f"Just these of: {', '.join(SECTIONS)}.",
            show_default="all but sizes",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="Also write JSON."),
    ] = None,
    prepared: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A prepared set, for the section samples.")
    ] = None,
    weights: console.Weights = None,
    device: console.Device = None,
) -> None:
    """Time each stage beside its baseline, in the same run. It takes a few minutes."""
    with console.one_line_errors(console.WRONG_USAGE):
        sections = USUAL if only is None else console.parse_sections(only, SECTIONS)
        if "samples" in sections and prepared is None:
            if only is not None:
                raise InputError("the section samples needs --prepared DIR")
            console.warn("the section samples is left out: it needs --prepared DIR")
    with console.one_line_errors():
        console.require_extra("benchmark", "embreex", "skimage", "timm", "transformers", "xatlas")
        from oahuman.evaluation.speed import run

        rows = []
        for row in run.measure(sections, photo, prepared, weights, device):
            rows.append(row)
            for line in row.lines():
                console.say(line)
        if output is not None:
            text = json.dumps(run.document(rows, photo, device), indent=2, ensure_ascii=False)
            write_atomically(output, f"{text}\n".encode())
