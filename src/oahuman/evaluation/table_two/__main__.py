"""`python -m oahuman.evaluation.table_two PREPARED -o DIR`"""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from oahuman.errors import OAHumanError
from oahuman.evaluation.figures import METRICS
from oahuman.evaluation.table_two.study import Budget, Scores, study
from oahuman.files import write_atomically

COLUMNS = ("chamfer", "p2s", "normal", "chamfer_seen", "chamfer_unseen")
PAIRS = (
    ("VGCC", "VGCC without FLSR"),
    ("full", "VGCC"),
    ("full", "2D normal completion"),
)


def markdown(scores: Scores) -> str:
    """Each seed's mean over the views; then differences, with their standard error over views."""

    def values(method: str, metric: str) -> np.ndarray:
        return np.array([[view.get(metric, np.nan) for view in seed] for seed in scores[method]])

    def means(figures: np.ndarray, metric: str, sign: str = "") -> str:
        digits = max(3, METRICS[metric].digits)
        return " / ".join(f"{mean:{sign}.{digits}f}" for mean in np.nanmean(figures, axis=1))

    def difference(one: str, other: str, metric: str) -> str:
        gaps = values(one, metric) - values(other, metric)
        by_view = gaps.mean(axis=0)
        error = np.nanstd(by_view, ddof=1) / np.sqrt(np.isfinite(by_view).sum())
        return f"{means(gaps, metric, '+')} (± {error:.{max(3, METRICS[metric].digits)}f})"

    headings, rule = [METRICS[m].heading for m in COLUMNS], ["---", *["--:"] * len(COLUMNS)]
    rows = [[name, *(means(values(name, m), m) for m in COLUMNS)] for name in scores]
    gaps = [
        [f"{one} − {other}", *(difference(one, other, m) for m in COLUMNS)] for one, other in PAIRS
    ]
    tables = [["Method", *headings], rule, *rows], [["Difference", *headings], rule, *gaps]
    return "\n".join("".join(f"| {' | '.join(row)} |\n" for row in table) for table in tables)


def main(
    prepared: Annotated[Path, typer.Argument(help="A set made by `oahuman prepare`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="For table.md and scores.json.")],
    samples: Annotated[int, typer.Option(min=8)] = Budget.samples,
    supervisor_steps: Annotated[int, typer.Option(min=1)] = Budget.supervisor_steps,
    steps: Annotated[int, typer.Option(min=1)] = Budget.steps,
    seeds: Annotated[int, typer.Option(min=1)] = Budget.seeds,
    views: Annotated[int, typer.Option(min=2)] = Budget.views,
    batch_size: Annotated[int, typer.Option(min=1)] = Budget.batch_size,
    workers: Annotated[int, typer.Option(min=1, help="Processes that draw samples.")] = 1,
) -> None:
    """Trains the paper's Table II on the train split and scores it on the test split."""
    budget = Budget(
        samples=samples,
        supervisor_steps=supervisor_steps,
        steps=steps,
        seeds=seeds,
        views=views,
        batch_size=batch_size,
    )
    output.mkdir(parents=True, exist_ok=True)
    try:
        scores = study(prepared, budget, workers=workers)
    except OAHumanError as error:
        raise SystemExit(str(error)) from error
    document = {"budget": asdict(budget), "cpu_seconds": time.process_time(), "scores": scores}
    write_atomically(output / "scores.json", json.dumps(document).encode())
    table = markdown(scores)
    write_atomically(output / "table.md", table.encode())
    typer.echo(table)


if __name__ == "__main__":
    typer.run(main)
