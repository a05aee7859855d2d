"""Scores one view in each section that lacks it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from oahuman.evaluation.bench import Bench
from oahuman.evaluation.cases import Case
from oahuman.evaluation.coco import Labelled
from oahuman.evaluation.entries import Entry, Shelf
from oahuman.evaluation.multiview import Calibrated
from oahuman.evaluation.sections import (
    ablations,
    exchange,
    geometry,
    heads,
    photo,
    pose,
    real,
    texture,
    views,
)
from oahuman.evaluation.sections.covered import Covered, covered_photo
from oahuman.evaluation.trial import Trial

PICTURES = "pictures"

_SCORERS: dict[str, Callable[[Bench, Trial], Entry]] = {
    "photo": photo.photo_only,
    "pose": pose.rendered_pose,
    "views": views.more_photos,
    "geometry": geometry.true_body,
    "blank": geometry.blank_image,
    "texture": texture.novel_views,
    "portraits": texture.portrait,
    "heads": heads.head,
    "renderer": ablations.renderer,
    "body-error": ablations.body_error,
}


@dataclass(frozen=True)
class Job:
    """All that is to be done with one view, so that it is drawn once."""

    view: Case | Labelled | Covered | Calibrated
    sections: tuple[str, ...]
    output: Path
    mesh: Path | None = None
    mesh_in_world: bool = False


def do(bench: Bench, job: Job) -> Job:
    """Returns the job once its entries are on the disk."""
    if isinstance(job.view, Labelled):
        Shelf(job.output, "real").write(job.view.name, real.real_photo(bench, job.view))
        return job
    if isinstance(job.view, Covered):
        Shelf(job.output, "covered").write(job.view.name, covered_photo(bench, job.view))
        return job
    if isinstance(job.view, Calibrated):
        Shelf(job.output, "multiview").write(job.view.name, pose.triangulated_pose(bench, job.view))
        return job
    trial = Trial.of(job.view, bench.assets)
    for section in job.sections:
        if section == "pictures":
            entry = exchange.export(job.output / PICTURES, trial)
        elif section == "meshes" and job.mesh:
            entry = exchange.score_mesh(job.mesh, job.mesh_in_world, trial)
        else:
            entry = _SCORERS[section](bench, trial)
        Shelf(job.output, section).write(job.view.name, entry)
    return job
