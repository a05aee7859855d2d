"""A prepared set on disk: FOLDER/<split>/<items or clips>/<source>.<name>.npz."""

import io
import json
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from oahuman.dataset import packing
from oahuman.dataset.items import Item, Split
from oahuman.dataset.poses import Clip
from oahuman.dataset.splits import split_of
from oahuman.errors import InputError
from oahuman.files import write_atomically

FORMAT_VERSION = 1
MANIFEST = "prepared.json"

Entry = TypeVar("Entry", Item, Clip)


@dataclass(frozen=True)
class Packed:
    """An item or a clip as the contents of its file, which take a while to make."""

    name: str
    source: str
    shelf: str
    contents: bytes

    @classmethod
    def of(cls, entry: Item | Clip) -> "Packed":
        if isinstance(entry, Item):
            return cls(entry.name, entry.source, "items", _archive(packing.pack_item(entry)))
        return cls(entry.name, entry.source, "clips", _archive(packing.pack_clip(entry)))


@dataclass(frozen=True)
class PreparedSet:
    """Items and pose clips. A split is decoded when first asked for, and then kept."""

    folder: Path
    _items: dict[Split, list[Item]] = field(default_factory=dict, repr=False, compare=False)
    _clips: dict[Split, list[Clip]] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def open(cls, folder: Path | str) -> "PreparedSet":
        manifest = Path(folder) / MANIFEST
        if not manifest.is_file():
            raise InputError(f"{folder} is not a prepared set; make one with `oahuman prepare`")
        try:
            version = json.loads(manifest.read_text())["format_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{manifest} is damaged; prepare the set again") from error
        if version != FORMAT_VERSION:
            raise InputError(
                f"{folder} has format {version}, not {FORMAT_VERSION}; prepare the set again"
            )
        return cls(Path(folder))

    @classmethod
    def create(cls, folder: Path | str) -> "PreparedSet":
        """An empty set, or the one that is there already."""
        manifest = Path(folder) / MANIFEST
        if not manifest.exists():
            try:
                write_atomically(manifest, json.dumps({"format_version": FORMAT_VERSION}).encode())
            except OSError as error:
                raise InputError(f"cannot write to {folder}: {error.strerror}") from error
        return cls.open(folder)

    def items(self, split: Split) -> list[Item]:
        if split not in self._items:
            self._items[split] = _read_all(self.folder / split / "items", packing.unpack_item)
        return self._items[split]

    def clips(self, split: Split) -> list[Clip]:
        if split not in self._clips:
            self._clips[split] = _read_all(self.folder / split / "clips", packing.unpack_clip)
        return self._clips[split]

    def has(self, name: str, source: str) -> bool:
        return any(self._path(shelf, name, source).exists() for shelf in ("items", "clips"))

    def add(self, entry: Item | Clip | Packed) -> None:
        """Files an item or a clip under its split, in place of any of the same name and source."""
        packed = entry if isinstance(entry, Packed) else Packed.of(entry)
        write_atomically(self._path(packed.shelf, packed.name, packed.source), packed.contents)
        self._items.clear()
        self._clips.clear()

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
