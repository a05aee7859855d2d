"""`oahuman reconstruct`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from oahuman.cli import console
from oahuman.errors import InputError
from oahuman.pipeline.options import CheckedOptions, Lighting, Pose, Quality

if TYPE_CHECKING:
    from oahuman.batch.runner import Outcome

_NAMED_FAILURES = 20


def _in(panel: str, help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


WHOM, STAGES, MODEL, FILES = "Whom", "Replace a stage's result", "The model", "The files"


def reconstruct(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT", help="Photos, or folders of them.", readable=False),
    ],
    output: Annotated[Path, _in(FILES, "Where results go.", "DIR", "--output", "-o")] = Path(),
    person: Annotated[
        str | None, _in(WHOM, "Counted from 0, the most prominent first; or all.", "N|all")
    ] = None,
    point: Annotated[
        list[str] | None, _in(WHOM, "A pixel on the person; repeatable.", "X,Y")
    ] = None,
    not_point: Annotated[
        list[str] | None, _in(WHOM, "A pixel that is not of the person; repeatable.", "X,Y")
    ] = None,
    box: Annotated[str | None, _in(WHOM, "A box about the person.", "X0,Y0,X1,Y1")] = None,
    also: Annotated[
        list[Path] | None,
        _in(WHOM, "Another photo of them in the same clothes; repeatable, up to 8.", "PHOTO"),
    ] = None,
    mask: Annotated[Path | None, _in(STAGES, "The person's visible pixels.", "FILE")] = None,
    keypoints: Annotated[Path | None, _in(STAGES, "COCO or OpenPose JSON.", "FILE")] = None,
    joint: Annotated[
        list[str] | None,
        _in(STAGES, "Where a joint truly is, as left_wrist=310,220; repeatable.", "NAME=X,Y"),
    ] = None,
    body: Annotated[Path | None, _in(STAGES, "A posed body, such as SMPL's.", "MESH")] = None,
    camera: Annotated[Path | None, _in(STAGES, "JSON, as in a report.", "FILE")] = None,
    outfit: Annotated[Path | None, _in(STAGES, "JSON, as in a report.", "FILE")] = None,
    wear: Annotated[
        list[str] | None,
        _in(
            MODEL,
            "For hidden parts: trousers, shorts, skirt, dress, coat, shoes or boots; repeatable.",
            "KIND[=COLOUR]",
        ),
    ] = None,
    height: Annotated[float | None, _in(MODEL, "The person's standing height.", "METRES")] = None,
    focal: Annotated[float | None, _in(MODEL, "The lens, as a 35 mm equivalent.", "MM")] = None,
    pose: Annotated[Pose, _in(MODEL, "As photographed, or a T-pose.")] = CheckedOptions.pose,
    animation: Annotated[
        str | None, _in(MODEL, "A clip for the GLB to play; sets --pose rest.", "idle|walk|FILE")
    ] = None,
    lighting: Annotated[
        Lighting, _in(MODEL, "Even out the photo's light, or keep it.")
    ] = CheckedOptions.lighting,
    quality: Annotated[Quality, _in(MODEL, "High takes a little longer.")] = CheckedOptions.quality,
    faces: Annotated[int, _in(MODEL, "The number of triangles.", "N")] = CheckedOptions.faces,
    texture_size: Annotated[
        int, _in(MODEL, "Texels along a side.", "N")
    ] = CheckedOptions.texture_size,
    seed: Annotated[int, _in(MODEL, "Draws other hidden clothes.", "N")] = CheckedOptions.seed,
    format: Annotated[Literal["glb", "obj", "ply"], _in(FILES, "Only GLB has a rig.")] = "glb",
    views: Annotated[int, _in(FILES, "Also draw so many views all round.", "N")] = 0,
    maps: Annotated[
        bool, _in(FILES, "Also write the textures as PNG, to paint on.", None, "--maps")
    ] = False,
    save_stages: Annotated[
        bool, _in(FILES, "Also write each stage's result.", None, "--save-stages")
    ] = False,
    overwrite: Annotated[
        bool, _in(FILES, "Replace results that are there.", None, "--overwrite")
    ] = False,
    device: console.Device = None,
    weights: console.Weights = None,
) -> None:
    """Make a complete, clothed, textured, rigged 3D person from each photo."""
    with console.one_line_errors(console.WRONG_USAGE):
        if not 0 <= views <= 360:
            raise InputError(f"the number of views must be from 0 to 360, not {views}")
        if person not in (None, "all") and not str(person).isdecimal():
            raise InputError(f"the person is a number from 0, or all, not {person!r}")
        if animation is not None and format != "glb":
            raise InputError(f"only a GLB can be animated; leave out --format {format}")
        options = CheckedOptions(
            person=None if person in (None, "all") else int(str(person)),
            point=[one.split(",") for one in point or ()],
            not_point=[one.split(",") for one in not_point or ()],
            box=None if box is None else box.split(","),
            mask=mask,
            keypoints=keypoints,
            joint=joint,
            body=body,
            camera=camera,
            outfit=outfit,
            wear=wear,
            height=height,
            focal=focal,
            pose=pose,
            lighting=lighting,
            quality=quality,
            faces=faces,
            texture_size=texture_size,
            seed=seed,
            animation=animation,
            also=also,
        )
        if person == "all":
            options.check_for_everyone()

    from oahuman.batch.outputs import Destination
    from oahuman.batch.runner import LOADING, Batch
    from oahuman.batch.sharing import Team

    with console.one_line_errors():
        destination = Destination(output, format, views, save_stages, overwrite, maps)
        team = Team.join()
        batch = Batch(inputs, destination, options, person == "all", weights, device, team)
        with console.progress_bar(shown=team.size == 1) as bar:
            task = bar.add_task("", total=1)

            def show(photo: Path, stage: str, done: float) -> None:
                if stage == LOADING and not bar.disable:  # Downloads draw bars of their own.
                    bar.stop()
                    console.err.print(LOADING, style="dim")
                    return
                bar.start()
                bar.update(
                    task, completed=done, description=console.plain(f"{stage}: {photo.name}")
                )

            outcomes = batch.run(show, _tell)
    if team.index > 0:  # A launcher would end the first process before it had summed up.
        return
    if len(outcomes) > 1:
        console.say(_summary(outcomes))
    if any(outcome.status == "failed" for outcome in outcomes):
        raise typer.Exit(console.FAILED)


def _tell(outcome: "Outcome") -> None:
    if outcome.status == "failed":
        console.complain(outcome.message)
        return
    remark = " (already done)" if outcome.status == "current" else ""
    console.say(f"{outcome.photo} -> {outcome.message}{remark}")
    for warning in outcome.warnings:
        console.warn(f"{outcome.photo}: {warning}")


def _summary(outcomes: list["Outcome"]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    line = f"{counts['done']} done, {counts['current']} already done, {counts['failed']} failed"
    failed = [str(outcome.photo) for outcome in outcomes if outcome.status == "failed"]
    if len(failed) > _NAMED_FAILURES:
        failed[_NAMED_FAILURES:] = ["and the others above"]
    return f"{line}: {', '.join(failed)}" if failed else line
