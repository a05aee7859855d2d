"""What is kept of each view, so that a run can be stopped and resumed."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from oahuman.export import encoding
from oahuman.files import write_atomically
from oahuman.pipeline.result import GENERATOR

OURS = "oahuman"
FOLDER = "results"

Scores = dict[str, float]


@dataclass
class Entry:
    groups: list[str]
    """The rows of the tables that it counts in."""
    scores: dict[str, Scores] = field(default_factory=dict)
    """By method, then by metric."""
    failures: dict[str, str] = field(default_factory=dict)
    """By method, with the reason."""
    strip: Image.Image | None = None
    """For the sheet of the worst cases."""


@dataclass(frozen=True)
class Shelf:
    """One section's entries: DIR/results/<section>/<view>.json."""

    output: Path
    section: str

    @property
    def folder(self) -> Path:
        return self.output / FOLDER / self.section

    @property
    def stamp(self) -> dict[str, Any] | None:
        """What the entries were made with."""
        path = self.folder.with_suffix(".json")
        return json.loads(path.read_bytes()) if path.exists() else None

    def start_afresh(self, stamp: dict[str, Any]) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)
        write_atomically(self.folder.with_suffix(".json"), encoding.json_text(stamp))

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.json").exists()

    def strip(self, name: str) -> Path:
        return self.folder / f"{name}.jpg"

    def write(self, name: str, entry: Entry) -> None:
        if entry.strip is not None:
            write_atomically(self.strip(name), encoding.jpeg(entry.strip, GENERATOR))
        document = {"groups": entry.groups, "scores": entry.scores, "failures": entry.failures}
        write_atomically(self.folder / f"{name}.json", encoding.json_text(document))

    def read(self, name: str) -> Entry:
        return Entry(**json.loads((self.folder / f"{name}.json").read_bytes()))
