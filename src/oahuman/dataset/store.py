"""A prepared set on disk: FOLDER/<split>/<shelf>/<source>.<name>.npz."""

import io
import json
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from oahuman.dataset import packing
from oahuman.dataset.items import Item, Split
from oahuman.dataset.photos.objects import Backdrop
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.poses.library import Clip
from oahuman.dataset.rendering.swatches import Swatches
from oahuman.dataset.splits import split_of
from oahuman.errors import InputError
from oahuman.files import write_atomically

FORMAT_VERSION = 3
"""Version 1 lacks the shelves of photos, and version 2 their outfits. Both are read as they are."""
MANIFEST = "prepared.json"

Entry = Item | Clip | Portrait | Backdrop | Swatches
_SHELVES: dict[type, tuple[str, Callable[..., packing.Arrays], Callable[..., Entry]]] = {
    Item: ("items", packing.pack_item, packing.unpack_item),
    Clip: ("clips", packing.pack_clip, packing.unpack_clip),
    Portrait: ("photos", packing.pack_portrait, packing.unpack_portrait),
    Backdrop: ("objects", packing.pack_backdrop, packing.unpack_backdrop),
    Swatches: ("fabrics", packing.pack_swatches, packing.unpack_swatches),
}


@dataclass(frozen=True)
class Packed:
    """An entry as the contents of its file, which take a while to make."""

    name: str
    source: str
    shelf: str
    contents: bytes

    @classmethod
    def of(cls, entry: Entry, **options: int) -> "Packed":
        """`options` go to its kind's function in `packing`."""
        shelf, pack, _ = _SHELVES[type(entry)]
        return cls(entry.name, entry.source, shelf, _archive(pack(entry, **options)))


@dataclass(frozen=True)
class PreparedSet:
    """Items, pose clips and photos. A shelf is decoded when first asked for, and then kept."""

    folder: Path
    _read: dict[tuple[type, Split], list[Any]] = field(
        default_factory=dict, repr=False, compare=False
    )

    @classmethod
    def open(cls, folder: Path | str) -> "PreparedSet":
        manifest = Path(folder) / MANIFEST
        if not manifest.is_file():
            raise InputError(f"{folder} is not a prepared set; make one with `oahuman prepare`")
        try:
            version = json.loads(manifest.read_text())["format_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{manifest} is damaged; prepare the set again") from error
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{folder} has format {version}, not {FORMAT_VERSION}; prepare the set again"
            )
        return cls(Path(folder))

    @classmethod
    def create(cls, folder: Path | str) -> "PreparedSet":
        """An empty set, or the one that is there already."""
        manifest = Path(folder) / MANIFEST
        if manifest.exists():
            cls.open(folder)
        try:
            write_atomically(manifest, json.dumps({"format_version": FORMAT_VERSION}).encode())
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from error
        return cls(Path(folder))

    def items(self, split: Split) -> list[Item]:
        return self._all(Item, split)

    def clips(self, split: Split) -> list[Clip]:
        return self._all(Clip, split)

    def portraits(self, split: Split) -> list[Portrait]:
        return self._all(Portrait, split)

    def backdrops(self, split: Split) -> list[Backdrop]:
        return self._all(Backdrop, split)

    def swatches(self, split: Split) -> list[Swatches]:
        return self._all(Swatches, split)

    def has(self, name: str, source: str) -> bool:
        return any(self._path(shelf, name, source).exists() for shelf, *_ in _SHELVES.values())

    def add(self, entry: Entry | Packed) -> None:
        """Files an entry under its split, in place of any of the same name and source."""
        packed = entry if isinstance(entry, Packed) else Packed.of(entry)
        write_atomically(self._path(packed.shelf, packed.name, packed.source), packed.contents)
        self._read.clear()

    def _all(self, kind: type, split: Split) -> list[Any]:
        if (kind, split) not in self._read:
            shelf, _, unpack = _SHELVES[kind]
            self._read[kind, split] = _read_all(self.folder / split / shelf, unpack)
        return self._read[kind, split]

    def _path(self, shelf: str, name: str, source: str) -> Path:
        return self.folder / split_of(name, source) / shelf / f"{source}.{name}.npz"


def _archive(arrays: packing.Arrays) -> bytes:
    """Like `np.savez`, but with LZMA."""
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w", zipfile.ZIP_LZMA) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return contents.getvalue()


def _read_all(shelf: Path, unpack: Callable[[packing.Arrays], Entry]) -> list[Entry]:
    entries = []
    for path in sorted(shelf.glob("*.npz")):
        try:
            with path.open("rb") as file:
                entries.append(unpack(np.load(file)))
        except (
            OSError,
            EOFError,
            ValueError,
            KeyError,
            zipfile.BadZipFile,
            lzma.LZMAError,
        ) as error:
            raise InputError(f"{path} is damaged; delete it and prepare the set again") from error
    return sorted(entries, key=lambda entry: (entry.name, entry.source))
