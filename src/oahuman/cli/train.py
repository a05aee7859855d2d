"""`oahuman train`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oahuman.cli import console
from oahuman.errors import InputError


def _count(help: str, least: int = 1) -> Any:
    return typer.Option(min=least, metavar="N", help=help, show_default="the preset's")


def train(
    stage: Annotated[
        Literal["parsing", "body", "outfit", "prints", "geometry", "texture", "strays"],
        typer.Argument(metavar="STAGE", help="strays is the former name of parsing."),
    ],
    prepared: Annotated[Path, typer.Argument(metavar="PREPARED", help="From `oahuman prepare`.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="For the weights; a run there resumes."),
    ],
    preset: Annotated[
        Literal["cpu", "gpu"], typer.Option(help="The length, batch, memory and precision.")
    ] = "cpu",
    steps: Annotated[int | None, _count("Train for so many steps, reproducibly.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Or for so long.")] = None,
    batch_size: Annotated[int | None, _count("For each process.")] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(min=1e-7, metavar="RATE", help="At its peak.", show_default="the stage's"),
    ] = None,
    seed: Annotated[int | None, _count("Of the samples and the first weights.", least=0)] = None,
    workers: Annotated[int | None, _count("Processes that draw samples.")] = None,
    reuse: Annotated[
        float | None, typer.Option(min=0.1, metavar="N", help="Mean draws of a sample, at most.")
    ] = None,
    memory: Annotated[
        float | None, typer.Option(min=0.01, metavar="GB", help="For the samples that are kept.")
    ] = None,
    validation_samples: Annotated[int | None, _count("For the figures along the way.")] = None,
    weights: Annotated[
        str | None,
        typer.Option(metavar="DIR_OR_HUB_ID", help="Go on from these, or from `shipped`."),
    ] = None,
) -> None:
    """Train one stage's network. `reconstruct --weights DIR` then uses it."""
    with console.one_line_errors(console.WRONG_USAGE):
        if steps is not None and minutes is not None:
            raise InputError("give steps or minutes, not both")
        if minutes is not None and not 0 < minutes < math.inf:
            raise InputError(f"the minutes must be above 0, not {minutes:g}")
    with console.one_line_errors():
        console.require_extra("train", "matplotlib")
        from oahuman.dataset.store import PreparedSet
        from oahuman.pipeline.loading import SHIPPED, find_weights

        PreparedSet.open(prepared)
        initial = SHIPPED if weights == "shipped" else find_weights(weights) if weights else None

        import torch

        from oahuman.training.loop import PRESETS, Run
        from oahuman.training.stages import TASKS

        asked: dict[str, Any] = {"batch_size": batch_size, "seed": seed, "workers": workers}
        asked |= {"reuse": reuse, "buffer_bytes": memory and 1e9 * memory}
        asked |= {"validation_samples": validation_samples, "learning_rate": learning_rate}
        asked = {name: value for name, value in asked.items() if value is not None}
        if steps or minutes:
            asked |= {"steps": steps, "minutes": minutes}
        schedule = replace(PRESETS[preset], **asked)
        torch.manual_seed(schedule.seed)
        name = "parsing" if stage == "strays" else stage
        run = Run(name, TASKS[name](prepared, initial), prepared, output, schedule)
        leads, recorded = run.accelerator.is_main_process, len(run.history)
        with console.progress_bar(shown=leads) as bar:
            task = bar.add_task("drawing the first samples", total=1)

            def show(done: float, figures: dict[str, float]) -> None:
                nonlocal recorded
                bar.update(task, completed=done, description=f"step {run.step}")
                if len(run.history) > recorded:
                    recorded = len(run.history)
                    console.say(_line(figures))

            run.train(show)
        if leads:
            console.say(_line(run.history[-1]))
            console.say(f"{stage} -> {output}")


def _line(figures: dict[str, float]) -> str:
    checked = {name: value for name, value in figures.items() if name.startswith("validation/")}
    parts = (f"{name.removeprefix('validation/')} {value:.4g}" for name, value in checked.items())
    return f"step {figures['step']}, on validation: {', '.join(parts)}"
