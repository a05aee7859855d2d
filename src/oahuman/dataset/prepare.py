"""Turns avatars, scans, MakeHuman wardrobes, BVH clips and photos into a prepared set."""

import glob
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from oahuman.dataset.items import SCANS, WARDROBE, Item, Split
from oahuman.dataset.photos.objects import find_backdrops, read_backdrop
from oahuman.dataset.photos.portraits import find_portraits, read_portrait
from oahuman.dataset.poses.library import SKELETONS
from oahuman.dataset.rendering.swatches import SWATCHES, read_swatches
from oahuman.dataset.sources.avatar import COMPACT, FULL, read_avatar
from oahuman.dataset.sources.motion import read_motion
from oahuman.dataset.sources.rigged import is_rigged
from oahuman.dataset.sources.scan import read_scan
from oahuman.dataset.sources.scan_layouts import (
    RESOLUTION,
    SUFFIXES,
    ScanFiles,
    find_scans,
    lone_bodies,
)
from oahuman.dataset.sources.skeletons import read_skeletons
from oahuman.dataset.sources.wardrobe import find_wearables, read_wearable
from oahuman.dataset.splits import HELD_OUT_FOLDERS, split_of
from oahuman.dataset.store import Entry, Packed, PreparedSet
from oahuman.errors import InputError, OAHumanError
from oahuman.files import write_atomically
from oahuman.processes import in_workers

JOURNAL = "origins.json"
"""The name that each finished file was given, so that an interrupted run can go on."""
_WEARABLE_SUFFIXES = (".mhclo", ".mhmat")

ScansIn = Callable[[Path], list[ScanFiles]]


@dataclass(frozen=True)
class PrepareSettings:
    units: str | float | None = None
    """Of static scans: m, dm, cm, mm, in, or metres per unit. By default it is found."""
    up: str | None = None
    """The up axis of static scans, such as y or -z. By default it is found."""
    compact: bool = False
    """Reduce static scans as far as avatars are, for a small set."""
    overwrite: bool = False
    """Prepare again what the folder holds already."""
    perceptual: bool = True
    """Carry VGG's first blocks, so that training downloads nothing."""
    split: Split | None = None
    """Prepare only the files whose names put them in this split."""
    workers: int | None = 1
    """Processes; None is one a core, up to a few."""
    photos: tuple[Path, ...] = ()
    """Folders of photos of one person each, with maps of labels or without."""
    drawable: bool = False
    """Whether the renderer may learn from the pixels of those photos."""
    objects: tuple[Path, ...] = ()
    """Folders of photos without people, with COCO's outlines of the things in them."""
    skeletons: tuple[Path, ...] = ()
    """Files of real 2D skeletons, to be lifted to 3D poses."""
    fabrics: tuple[Path, ...] = ()
    """Folders of crops of real garments' fronts."""


@dataclass
class Outcome:
    added: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    """Prepared by an earlier run."""
    skipped: dict[Path, str] = field(default_factory=dict)
    """Each with a line that names it and gives the reason."""


@dataclass(frozen=True)
class _Job:
    path: Path
    source: str
    read: Callable[[Path, str], Entry]
    name: str = ""
    """Of a scan, whose folders may name it."""
    body: Path | None = None
    """Of a scan."""
    whole_source: str | None = None
    """Where `source` is the part that a set holds out, the source of the rest."""


def prepare(
    sources: Iterable[Path],
    folder: Path,
    settings: PrepareSettings = PrepareSettings(),
    progress: Callable[[int, int, Path], None] = lambda done, total, path: None,
) -> Outcome:
    """Adds all that lies under `sources` to the set in `folder`; `progress` follows each file.

    A file's source is named after the nearest folder above it that holds a licence, or else
    after the folder given. The source "scans" goes whole into the test split, and so does a set's
    own folder "test".
    """
    found = [*_find([root.resolve() for root in sources], settings), *_photo_jobs(settings)]
    jobs = [
        job
        for job in found
        if settings.split in (None, split_of(job.name or job.path.stem, job.source))
    ]
    prepared, outcome, journal = PreparedSet.create(folder), Outcome(), folder / JOURNAL
    names = _read_journal(journal)
    taken: dict[tuple[str, str], Path] = {}
    pending = []
    for job in jobs:
        name = names.get(str(job.path))
        if name is not None and not settings.overwrite and prepared.has(name, job.source):
            taken[name, job.source] = job.path
            outcome.kept.append(job.path)
        else:
            pending.append(job)

    def namesake(path: Path, entry: Packed) -> str | None:
        """Another file whose entry this one would replace, of this run or of an earlier one."""
        if first := taken.get((entry.name, entry.source)):
            return str(first)
        if settings.overwrite or not prepared.has(entry.name, entry.source):
            return None
        others = (Path(other) for other, name in names.items() if name == entry.name)
        return next((str(other) for other in others if other != path and other.exists()), None)

    with in_workers(_pack, pending, settings.workers) as results:
        for done, (entry, job) in enumerate(zip(results, pending, strict=True), start=1):
            if isinstance(entry, str):
                outcome.skipped[job.path] = entry
            elif first := namesake(job.path, entry):
                outcome.skipped[job.path] = f"{job.path} has the same name as {first}; rename one"
            else:
                prepared.add(entry)
                _withdraw_from_training(job, names, folder)
                taken[entry.name, entry.source], names[str(job.path)] = job.path, entry.name
                write_atomically(journal, json.dumps(names, indent=0).encode())
                outcome.added.append(job.path)
            progress(len(outcome.kept) + done, len(jobs), job.path)
    if settings.perceptual and taken:
        from oahuman.networks import lpips_vgg  # only here, so that no worker imports torch

        if not (folder / lpips_vgg.CARRIED_FILE).exists():
            lpips_vgg.write_carried(folder)
    return outcome


def _withdraw_from_training(job: _Job, names: dict[str, str], folder: Path) -> None:
    """A set that was prepared without regard to held-out folders has this file once already."""
    name = names.get(str(job.path))
    if job.whole_source is not None and [*names.values()].count(name or "") == 1:
        for path in folder.glob("*/*/" + glob.escape(f"{job.whole_source}.{name}.npz")):
            path.unlink()


def _read_journal(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged; delete it and prepare the set again") from error


def _pack(job: _Job) -> Packed | str:
    """Or why the file cannot be used. Not even a fault of ours on one file may stop the rest."""
    try:
        return Packed.of(job.read(job.path, job.source))
    except (OAHumanError, OSError) as error:
        reason = str(error)
    except Exception as error:
        reason = f"unexpected {type(error).__name__}: {error}"
    return reason if job.path.name in reason else f"{job.path}: {reason}"


def _find(roots: list[Path], settings: PrepareSettings) -> list[_Job]:
    elsewhere = lone_bodies(filter(Path.is_dir, roots))
    scans_in = cache(partial(find_scans, elsewhere=elsewhere))  # a wildcard repeats one folder
    found = {}
    for root in roots:
        if not root.exists():
            raise InputError(f"{root} does not exist")
        jobs = (_in_folder if root.is_dir() else _in_file)(root, settings, scans_in)
        found[root] = [_held_out(job, root) for job in jobs]
    unique = {job.path: job for jobs in found.values() for job in jobs}.values()
    bodies = {job.body for job in unique if job.body}
    for root, its_jobs in found.items():
        if not its_jobs and not any(body.is_relative_to(root) for body in bodies):
            raise InputError(f"{root} has no avatar, scan, MakeHuman asset or BVH clip")
    return [job for job in unique if job.path not in bodies]


def _photo_jobs(settings: PrepareSettings) -> Iterator[_Job]:
    """The photos in a folder that is named after a split are a source of their own: NAME.train."""
    splits = HELD_OUT_FOLDERS | {"train": Split.TRAIN}
    read = partial(read_portrait, drawable=settings.drawable)
    for root in map(Path.resolve, settings.photos):
        if not (paths := find_portraits(root)):
            raise InputError(f"{root} is not a folder with photos")
        source = (root.parent if root.name.lower() in splits else root).name
        for path in paths:
            folders = (name.lower() for name in path.relative_to(root.parent).parts[:-1])
            split = next(filter(None, map(splits.get, folders)), None)
            yield _Job(path, f"{source}.{split}" if split else source, read)
    for root in map(Path.resolve, settings.objects):
        for path, things in find_backdrops(root).items():
            yield _Job(path, root.name, partial(read_backdrop, things))
    for path in settings.skeletons:
        yield _Job(path.resolve(), SKELETONS, read_skeletons)
    for path in settings.fabrics:
        yield _Job(path.resolve(), SWATCHES, read_swatches)


def _held_out(job: _Job, root: Path) -> _Job:
    """Folders above the one given do not count, unless that holds only a person or a resolution."""
    while root == job.path or root.name == job.path.stem or RESOLUTION.fullmatch(root.name):
        root = root.parent
    folders = (name.lower() for name in job.path.relative_to(root.parent).parts[:-1])
    split = next(filter(None, map(HELD_OUT_FOLDERS.get, folders)), None)
    if split is None or job.source in (SCANS, WARDROBE):
        return job
    name = root.parent.name if job.source.lower() in HELD_OUT_FOLDERS else job.source
    return replace(job, source=f"{name}.{split}", whole_source=job.source)


def _in_folder(root: Path, settings: PrepareSettings, scans_in: ScansIn) -> Iterator[_Job]:
    for path in sorted(root.rglob("*.[bB][vV][hH]")):
        yield _Job(path, _source_of(path, root), read_motion)
    for path in find_wearables(root):
        yield _Job(path, WARDROBE, read_wearable)
    assets = {path.parent for suffix in _WEARABLE_SUFFIXES for path in root.rglob(f"*{suffix}")}
    for files in scans_in(root):
        if files.mesh.parent not in assets:
            read = partial(_person, files, settings)
            yield _Job(files.mesh, _source_of(files.mesh, root), read, files.name, files.body)


def _in_file(path: Path, settings: PrepareSettings, scans_in: ScansIn) -> Iterator[_Job]:
    suffix, source = path.suffix.lower(), path.parent.name
    if suffix == ".bvh":
        yield _Job(path, source, read_motion)
    elif suffix in _WEARABLE_SUFFIXES:
        yield _Job(path, WARDROBE, read_wearable)
    elif suffix in SUFFIXES:
        with_body = (files for files in scans_in(path.parent) if files.mesh == path)
        files = next(with_body, ScanFiles(path.stem, path))
        yield _Job(path, source, partial(_person, files, settings), files.name, files.body)


def _person(files: ScanFiles, settings: PrepareSettings, path: Path, source: str) -> Item:
    if is_rigged(path):
        return read_avatar(path, source, FULL if source == SCANS else COMPACT)
    return read_scan(
        files, source, settings.units, settings.up, COMPACT if settings.compact else FULL
    )


def _source_of(path: Path, root: Path) -> str:
    below_root = path.parents[: len(path.relative_to(root).parts) - 1]
    licensed = (folder for folder in below_root if any(folder.glob("LICEN[SC]E*")))
    return next(licensed, root).name
