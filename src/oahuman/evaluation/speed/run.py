"""The sections of the benchmark, in an order that keeps them from disturbing each other."""

import platform
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import skimage.data
from PIL import Image

from oahuman import __version__
from oahuman.evaluation.speed import processes
from oahuman.evaluation.speed.rows import Row
from oahuman.pipeline.loading import find_device
from oahuman.processes import usable_cores

FURTHER_PHOTOS = 8
"""In the folder, whose time is compared with that of its first photo alone."""


def measure(
    sections: Collection[str],
    photo: Path | None = None,
    prepared: Path | None = None,
    weights: str | None = None,
    device: str | None = None,
) -> Iterator[Row]:
    """Without a photo, scikit-image's astronaut. `samples` needs the prepared set."""
    if "help" in sections:
        yield from processes.help_rows()
    if "samples" in sections and prepared:
        yield from processes.samples_rows(prepared)
    if set(sections) - {"help", "samples"}:
        with tempfile.TemporaryDirectory() as folder:
            if photo is None:
                Image.fromarray(skimage.data.astronaut()).save(photo := Path(folder, "photo.png"))
            yield from _with_photo(sections, photo, Path(folder), weights, device)


def document(rows: Iterable[Row], photo: Path | None, device: str | None) -> dict[str, Any]:
    return {
        "generator": f"oahuman {__version__}",
        "machine": {
            "system": platform.system(),
            "cpu": platform.machine(),
            "cores": usable_cores(),
        },
        "device": find_device(device),
        "photo": photo.name if photo else "astronaut",
        "rows": [row.to_json() for row in rows],
    }


def _with_photo(
    sections: Collection[str], photo: Path, folder: Path, weights: str | None, device: str | None
) -> Iterator[Row]:
    flags = [f"--{name}={to}" for name, to in (("weights", weights), ("device", device)) if to]
    started: list[Row] = []
    if {"process", "folder", "first", "sizes"} & set(sections):
        processes.reconstruct(photo, flags)  # downloads, and fills the caches
    if "process" in sections or "folder" in sections:
        alone, stages = processes.reconstruct(photo, flags)
    if "process" in sections:
        started.append(Row("A new process, one photo", alone.seconds, most=2, stages=stages))
        yield Row("Peak memory, one photo", alone.gigabytes, "GB", most=1.6)
    if "folder" in sections:
        many = processes.reconstruct_copies(photo, 1 + FURTHER_PHOTOS, flags)
        each = (many.seconds - alone.seconds) / FURTHER_PHOTOS
        started.append(Row("A folder, each further photo", each, most=0.65))
        yield Row("Peak memory, a folder", many.gigabytes, "GB")
    if "sizes" in sections:
        largest, _ = processes.reconstruct(photo, [*flags, "--texture-size=8192"])
        yield Row("Peak memory, a texture of 8192", largest.gigabytes, "GB", most=2.5)
    if "first" in sections:
        finished, stages = processes.reconstruct(photo, flags, compiled=False)
        started.append(
            Row("The first run, downloads aside", finished.seconds, most=15, stages=stages)
        )

    # Only now, or torch's memory here would be counted in the children's peaks.
    from oahuman.evaluation.speed.warm import Warm

    warm = Warm(photo, folder, weights, find_device(device))
    if started or "photo" in sections:
        yield from warm.beside_stock(started, "photo" in sections)
    if "large" in sections:
        yield warm.large_photo_row()
    if "also" in sections:
        yield warm.further_photo_row()
    if "kernels" in sections:
        yield from warm.kernel_rows()
    if "sizes" in sections:
        yield from warm.size_rows()
