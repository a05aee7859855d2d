"""Scores views, in this process or in several."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench
from oahuman.evaluation.cases import Case
from oahuman.evaluation.coco import Labelled
from oahuman.evaluation.entries import Entry, Shelf
from oahuman.evaluation.sections import ablations, exchange, geometry, photo, real, texture
from oahuman.evaluation.trial import Trial
from oahuman.processes import end_with_parent

PICTURES = "pictures"

_THREAD_COUNTS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
_SCORERS: dict[str, Callable[[Bench, Trial], Entry]] = {
    "photo": photo.photo_only,
    "geometry": geometry.true_body,
    "blank": geometry.blank_image,
    "texture": texture.novel_views,
    "portraits": texture.portrait,
    "renderer": ablations.renderer,
    "body-error": ablations.body_error,
}


@dataclass(frozen=True)
class Job:
    """All that is to be done with one view, so that it is drawn once."""

    view: Case | Labelled
    sections: tuple[str, ...]
    output: Path
    mesh: Path | None = None
    mesh_in_world: bool = False


def work(bench: Bench, jobs: Sequence[Job], processes: int, threads: int) -> Iterator[Job]:
    """Yields each job when its entries are on the disk."""
    if min(processes, len(jobs)) <= 1:
        yield from map(partial(_do, bench), jobs)
        return
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(processes, context, initializer=_start)
    try:
        with _threads_of_children(threads):
            running = [pool.submit(_do_in_worker, bench, job) for job in jobs]
        for done in as_completed(running):
            yield done.result()
    except BrokenProcessPool as error:
        raise OAHumanError("a worker died, perhaps for memory; go on with fewer workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _do(bench: Bench, job: Job) -> Job:
    if isinstance(job.view, Labelled):
        Shelf(job.output, "real").write(job.view.name, real.real_photo(bench, job.view))
        return job
    trial = Trial.of(job.view, bench.studio)
    for section in job.sections:
        if section == "pictures":
            entry = exchange.export(job.output / PICTURES, trial)
        elif section == "meshes" and job.mesh:
            entry = exchange.score_mesh(job.mesh, job.mesh_in_world, trial)
        else:
            entry = _SCORERS[section](bench, trial)
        Shelf(job.output, section).write(job.view.name, entry)
    return job


def _do_in_worker(bench: Bench, job: Job) -> Job:
    return _do(_first_copy(bench), job)


@cache
def _first_copy(bench: Bench) -> Bench:
    """Each job brings an equal bench; the first keeps its networks loaded."""
    return bench


@contextmanager
def _threads_of_children(threads: int) -> Iterator[None]:
    """The libraries size their pools when imported, before any code of ours runs in a child."""
    before = dict(os.environ)
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, str(threads)))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    end_with_parent()
