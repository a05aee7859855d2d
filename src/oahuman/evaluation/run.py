"""A whole evaluation: finds the data, does what is not yet done, and writes the figures."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from oahuman import __version__
from oahuman.dataset.items import Split
from oahuman.dataset.photos.annotations import map_of
from oahuman.dataset.prepare import PrepareSettings, prepare
from oahuman.dataset.store import MANIFEST, PreparedSet
from oahuman.errors import InputError
from oahuman.evaluation import coco, figures, multiview
from oahuman.evaluation.bench import Bench
from oahuman.evaluation.cases import Case, cases_for, manifest_text
from oahuman.evaluation.entries import FOLDER, Shelf
from oahuman.evaluation.jobs import Job, do
from oahuman.evaluation.publishing import FIGURES, publish
from oahuman.evaluation.schedule import SECTIONS, USUAL, views_for
from oahuman.evaluation.sections.covered import Covered, covered_views
from oahuman.evaluation.sections.exchange import find_meshes
from oahuman.pipeline.loading import Weights, find_device, find_weights, weights_digest
from oahuman.processes import in_workers

PREPARED, OBJECTS = "prepared", "objects"
PHOTOS = ("photos", "coco", "street/validation", "multiview")

Progress = Callable[[int, int, str], None]
Views = Sequence[Case | coco.Labelled | Covered | multiview.Calibrated]


@dataclass(frozen=True)
class EvaluationSettings:
    split: Split = Split.TEST
    sections: tuple[str, ...] = USUAL
    """Those to run. The figures also hold any that an earlier run left in the folder."""
    quick: bool = False
    views: int | None = None
    """How many each section takes, in place of its own number."""
    photos: tuple[Path, ...] = ()
    """Folders with COCO's annotations, maps of labels or cameras; by default `PHOTOS`."""
    objects: Path | None = None
    """Photos of things to cover people with; by default the data's `OBJECTS`."""
    meshes: Path | None = None
    """Another method's, named as the views are: y up and z toward the photographer."""
    meshes_in_world: bool = False
    """Whether they are in the exported cameras' world instead, and so need no aligning."""
    weights: Weights = None
    device: str | None = None
    workers: int | None = None
    overwrite: bool = False
    """Do the sections again, whatever the folder holds of them."""


def evaluate(
    data: Path,
    output: Path,
    settings: EvaluationSettings,
    progress: Progress = lambda done, total, name: None,
    warn: Callable[[str], None] = lambda line: None,
) -> dict[str, Any]:
    """What `output`/figures.json then holds. `data` is a prepared set, or sources to prepare."""
    if (output / FIGURES).exists() and not (output / FOLDER).exists() and not settings.overwrite:
        raise InputError(f"{output / FIGURES} is there already; add --overwrite to replace it")
    weights, device = find_weights(settings.weights), find_device(settings.device)
    meshes = find_meshes(settings.meshes) if settings.meshes else {}
    real = _real_views(data, settings, warn)
    prepared = _prepared(data, output, settings, progress, warn)
    items = prepared.items(settings.split)
    cases = cases_for(items, settings.split)

    views: dict[str, Views] = {n: views_for(it, cases, items) for n, it in SECTIONS.items()}
    views |= real | {"meshes": _paired(cases, meshes, settings.meshes, warn)}
    for name, it in SECTIONS.items():
        views[name] = views[name][: settings.views or (it.quick if settings.quick else it.full)]
    asked = [name for name in settings.sections if views[name]]
    if not asked:
        raise InputError(f"{data} has nothing for the section {settings.sections[0]}")

    common = {"version": __version__, "views": _digest(manifest_text(cases))}
    stamps = {name: common | _inputs(name, weights, meshes, settings) for name in SECTIONS}
    _make_room(output, {name: stamps[name] for name in asked}, settings.overwrite)
    jobs = _jobs({name: views[name] for name in asked}, output, meshes, settings.meshes_in_world)
    bench = Bench(prepared.folder, settings.split, weights, device)
    progress(0, len(jobs), "loading the networks")
    with in_workers(partial(do, bench), jobs, settings.workers) as finished:
        for done, job in enumerate(finished, 1):
            progress(done, len(jobs), job.view.name)

    names = {name: [view.name for view in views[name]] for name in SECTIONS}
    names["meshes"] = names["meshes"] or [case.name for case in cases]
    document = {"split": str(settings.split), "quick": settings.quick, "device": device}
    sections = figures.gather(output, names, common)
    for name, section in sections.items():
        if section["made_with"].get("weights") != stamps[name].get("weights"):
            warn(f"the figures of the section {name} were made with other weights")
    return publish(output, document | {"sections": sections})


def _prepared(
    data: Path,
    output: Path,
    settings: EvaluationSettings,
    progress: Progress,
    warn: Callable[[str], None],
) -> PreparedSet:
    if (data / MANIFEST).exists():
        return PreparedSet.open(data)
    outcome = prepare(
        [data],
        output / PREPARED,
        PrepareSettings(perceptual=False, split=settings.split, workers=settings.workers),
        lambda done, total, path: progress(done, total, f"preparing {path.name}"),
    )
    for reason in outcome.skipped.values():
        warn(f"left out: {reason}")
    return PreparedSet.open(output / PREPARED)


def _real_views(
    data: Path, settings: EvaluationSettings, warn: Callable[[str], None]
) -> dict[str, Views]:
    people, covered, calibrated = [], [], []
    for folder in settings.photos or [data / name for name in PHOTOS if (data / name).is_dir()]:
        if (folder / multiview.CAMERAS).is_file():
            calibrated += multiview.read_views(folder)
        elif folder.is_dir() and any(map(map_of, folder.iterdir())):
            covered += covered_views(folder, settings.objects or data / OBJECTS)
        elif settings.photos or (folder / coco.ANNOTATIONS).exists():
            if not (found := coco.read_people(folder)):
                warn(f"nobody in {folder} is large enough and has enough keypoints")
            people += found
    return {"real": people, "covered": covered, "multiview": calibrated}


def _paired(
    cases: list[Case], meshes: dict[str, Path], folder: Path | None, warn: Callable[[str], None]
) -> list[Case]:
    paired = [case for case in cases if case.name in meshes]
    if folder and not paired:
        raise InputError(f"{folder} has no mesh named after a view, such as {cases[0].name}.obj")
    if folder and len(paired) < len(cases):
        warn(f"{folder} has meshes for {len(paired)} of {len(cases)} views; those are scored")
    return paired


def _inputs(
    section: str, weights: Path, meshes: dict[str, Path], settings: EvaluationSettings
) -> dict[str, Any]:
    if section == "meshes":
        files = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in meshes.values()]
        return {"meshes": _digest(str(files)), "aligned": not settings.meshes_in_world}
    return {} if section == "pictures" else {"weights": weights_digest(weights)[:16]}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _make_room(output: Path, stamps: dict[str, dict[str, Any]], overwrite: bool) -> None:
    """Entries that were made from other inputs are never mixed with new ones."""
    old = {name: Shelf(output, name).stamp for name in stamps}
    for name, stamp in stamps.items():
        if (before := old[name]) and before != stamp and not overwrite:
            what = next(key for key in stamp if before.get(key) != stamp[key])
            raise InputError(
                f"{output} holds results that differ in their {what}; add --overwrite to redo them"
            )
    for name, stamp in stamps.items():
        if overwrite or old[name] is None:
            Shelf(output, name).start_afresh(stamp)


def _jobs(
    views: dict[str, Views], output: Path, meshes: dict[str, Path], in_world: bool
) -> list[Job]:
    sections = defaultdict(list)
    for section, chosen in views.items():
        for view in chosen:
            if not Shelf(output, section).has(view.name):
                sections[view].append(section)
    return [
        Job(view, tuple(names), output, meshes.get(view.name), in_world)
        for view, names in sections.items()
    ]
