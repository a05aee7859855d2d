"""`oahuman prepare`."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oahuman.cli import console
from oahuman.errors import InputError

_UNITS = ("m", "dm", "cm", "mm", "in")
PREVIEW = "preview.png"


def prepare(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The set to add to.")
    ],
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SOURCE", help="Scans, rigged avatars, MakeHuman assets, BVH clips."
        ),
    ] = None,
    photos: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Photos of people, labelled or not; repeatable."),
    ] = None,
    drawable: Annotated[
        bool,
        typer.Option("--drawable", help="Let the renderer learn from these photos' pixels too."),
    ] = False,
    objects: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Photos of things to hide them behind; repeatable."),
    ] = None,
    skeletons: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Real 2D skeletons to take poses from; repeatable."),
    ] = None,
    fabrics: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Crops of real garments' fronts; repeatable."),
    ] = None,
    units: Annotated[
        str | None,
        typer.Option(
            metavar="UNIT",
            help=f"Of scans: {', '.join(_UNITS)}, or metres per unit.",
            show_default="found",
        ),
    ] = None,
    up: Annotated[
        Literal["x", "y", "z", "-x", "-y", "-z"] | None,
        typer.Option(help="The up axis of scans.", show_default="found"),
    ] = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Reduce scans as far as avatars are.")
    ] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help=f"Draw training samples into DIR/{PREVIEW}.")
    ] = False,
    workers: console.Workers = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Prepare again what DIR holds already.")
    ] = False,
) -> None:
    """Make a set of people, clothes and poses to train and evaluate on."""
    with console.one_line_errors(console.WRONG_USAGE):
        if not (sources or photos or objects or skeletons or fabrics):
            raise InputError("give a SOURCE, --photos, --objects, --skeletons or --fabrics")
        scale = units if units in (None, *_UNITS) else _metres_per_unit(str(units))
    with console.one_line_errors(), console.progress_bar() as bar:
        console.require_extra("train", "fast_simplification", "lpips", "skimage")
        task = bar.add_task("looking for files", total=None)
        from oahuman.dataset import prepare as preparation

        def show(done: int, total: int, path: Path) -> None:
            bar.update(task, completed=done, total=total, description=console.plain(path.name))

        real: dict[str, Any] = {"photos": tuple(photos or ()), "objects": tuple(objects or ())}
        real |= {"skeletons": tuple(skeletons or ()), "fabrics": tuple(fabrics or ())}
        settings = preparation.PrepareSettings(
            scale, up, compact, overwrite, workers=workers, drawable=drawable, **real
        )
        outcome = preparation.prepare(sources or [], output, settings, show)
        for reason in outcome.skipped.values():
            console.complain(reason)
        counts = map(len, (outcome.added, outcome.kept, outcome.skipped))
        console.say("{}: {} added, {} already there, {} skipped".format(output, *counts))
        if preview:
            bar.update(task, description="drawing samples")
            _write_preview(output)
    if outcome.skipped:
        raise typer.Exit(console.FAILED)


def _metres_per_unit(text: str) -> float:
    try:
        metres = float(text)
    except ValueError:
        metres = math.nan
    if not 0 < metres < math.inf:
        raise InputError(f"the units are {', '.join(_UNITS)} or metres per unit, not {text!r}")
    return metres


def _write_preview(folder: Path) -> None:
    from oahuman.dataset.items import Split
    from oahuman.dataset.rendering.contact_sheet import contact_sheet
    from oahuman.dataset.store import PreparedSet
    from oahuman.export.encoding import png
    from oahuman.files import write_atomically
    from oahuman.pipeline.result import GENERATOR

    prepared = PreparedSet.open(folder)
    split = next((split for split in Split if prepared.items(split)), Split.TRAIN)
    write_atomically(folder / PREVIEW, png(contact_sheet(prepared, split), GENERATOR))
    console.say(f"samples of the {split} split -> {folder / PREVIEW}")
