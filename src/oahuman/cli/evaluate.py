"""`oahuman evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from oahuman.cli import console
from oahuman.errors import InputError

_SECTIONS = (
    "photo, pose, multiview, real, covered, views, geometry, blank, texture, portraits, heads, "
    "pictures, renderer, body-error"
)


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="A prepared set, or a folder of sources to prepare."),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="For the figures; a run there resumes."),
    ],
    quick: Annotated[bool, typer.Option("--quick", help="A few views of each section.")] = False,
    split: Annotated[
        Literal["test", "validation"], typer.Option(help="Choose on validation; report test.")
    ] = "test",
    only: Annotated[
        str | None, typer.Option(metavar="A,B", help=f"Just these of: {_SECTIONS}.")
    ] = None,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Add the sections renderer and body-error.")
    ] = False,
    views: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="So many in each section.")
    ] = None,
    photos: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FOLDER",
            help="Real photos, with COCO's annotations.json, maps of labels or cameras.txt; "
            "repeatable.",
            show_default="DATA/photos, coco, street/validation and multiview",
        ),
    ] = None,
    objects: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Things to cover people with.", show_default="DATA/objects"
        ),
    ] = None,
    meshes: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Score another method's meshes instead, named as in DIR/pictures/photos.",
        ),
    ] = None,
    frame: Annotated[
        Literal["view", "world"],
        typer.Option(
            help="Of those meshes. view: y up, z toward the camera, any size; they are aligned. "
            "world: that of DIR/pictures/cameras; they are not."
        ),
    ] = "view",
    weights: console.Weights = None,
    device: console.Device = None,
    workers: console.Workers = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Run the sections again from the start.")
    ] = False,
) -> None:
    """Measure the reconstruction against held-out people, real scans and real photos."""
    with console.one_line_errors():
        if not data.is_dir():
            raise InputError(f"{data} is not a folder")
        console.require_extra("train", "fast_simplification", "lpips", "matplotlib", "skimage")
    with console.one_line_errors(console.WRONG_USAGE):
        from oahuman.evaluation.schedule import ABLATIONS, SECTIONS, USUAL

        usual = () if meshes else USUAL
        sections = usual if only is None else console.parse_sections(only, SECTIONS)
        if "meshes" in sections and not meshes:
            raise InputError("the section meshes needs --meshes FOLDER")
        sections += ABLATIONS * ablations + ("meshes",) * bool(meshes)
    with console.one_line_errors(), console.progress_bar() as bar:
        task = bar.add_task("starting", total=None)
        from oahuman.dataset.items import Split
        from oahuman.evaluation import publishing, run, tables

        def show(done: int, total: int, name: str) -> None:
            bar.update(task, completed=done, total=total, description=console.plain(name))

        settings = run.EvaluationSettings(
            split=Split(split),
            sections=sections,
            quick=quick,
            views=views,
            photos=tuple(photos or ()),
            objects=objects,
            meshes=meshes,
            meshes_in_world=frame == "world",
            weights=weights,
            device=device,
            workers=workers,
            overwrite=overwrite,
        )
        document = run.evaluate(data, output, settings, show, console.warn)
    for section in document["sections"].values():
        for line in tables.headline(section):
            console.say(line)
    console.say(f"figures -> {output / publishing.FIGURES}, {output / publishing.TABLES}")
