"""The files of one photo's result: their names, whether they are there, and writing them."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from oahuman.batch.inputs import real
from oahuman.batch.stamps import stamp_of
from oahuman.errors import InputError
from oahuman.export import companions, encoding
from oahuman.export.preview import turntable_angles
from oahuman.group import Group
from oahuman.human import NAME, Human
from oahuman.result import Result, write_all

STAGE_ENDINGS = {
    "mask": "mask.png",
    "keypoints": "keypoints.json",
    "body": "body.obj",
    "camera": "camera.json",
}


@dataclass(frozen=True)
class Destination:
    """Where results go, and which files are wanted."""

    folder: Path
    format: str = "glb"
    views: int = 0
    save_stages: bool = False
    overwrite: bool = False

    def check_writable(self) -> None:
        nearest = next(one for one in (self.folder, *self.folder.parents) if os.path.lexists(one))
        if not nearest.is_dir():
            raise InputError(f"cannot write to {self.folder}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"cannot write to {self.folder}: permission denied")


@dataclass(frozen=True)
class Outputs:
    destination: Destination
    name: str
    stamp: str
    inputs: frozenset[Path]
    """The real paths of all that the batch reads, and of the photos that lie beside those."""

    def are_current(self, everyone: bool) -> bool:
        """Whether all of them are there already. Raises if other files are in their way."""
        people = self._people_reported() if everyone else None
        paths = list(self._paths(self.name, people))
        for path in paths:
            self._check_free(path)
        return not self.destination.overwrite and all(stamp_of(at) == self.stamp for at in paths)

    def write(self, result: Result) -> None:
        """Writes what is missing, with the report last."""
        files: dict[Path, bytes] = {}
        if isinstance(result, Group):
            for person, human in zip(result.names, result.humans, strict=True):
                files |= self._contents(f"{self.name}.{person}", human)
        files |= self._contents(self.name, result)
        for path in files:
            self._check_free(path)
        replace = self.destination.overwrite
        write_all({at: contents for at, contents in files.items() if replace or not at.exists()})

    @property
    def model(self) -> Path:
        return self._path(self.name, self.destination.format)

    def _path(self, name: str, ending: str) -> Path:
        return self.destination.folder / f"{name}.{ending}"

    def _preview(self, name: str) -> Path:
        """It gives way to a photo of its name."""
        usual = self._path(name, "png")
        return self._path(name, "preview.png") if real(usual) in self.inputs else usual

    def _views(self, name: str) -> list[Path]:
        angles = turntable_angles(self.destination.views)
        return [self._path(name, f"view-{int(angle):03d}.png") for angle in angles]

    def _stages(self, name: str) -> dict[str, Path]:
        """A file that was saved before and is now given back is left as it is."""
        paths = {option: self._path(name, ending) for option, ending in STAGE_ENDINGS.items()}
        paths["observed"] = self._path(name, "observed.png")
        wanted = paths if self.destination.save_stages else {}
        return {option: path for option, path in wanted.items() if real(path) not in self.inputs}

    def _paths(self, name: str, people: list[str] | None) -> Iterator[Path]:
        """Those of a scene of these people, or of one person."""
        model = self._path(name, self.destination.format)
        yield from (model, *companions(model, people or [NAME]))
        yield from (self._preview(name), *self._views(name), self._path(name, "json"))
        if people is None:
            yield from self._stages(name).values()
        for person in people or ():
            yield from self._paths(f"{name}.{person}", None)

    def _people_reported(self) -> list[str]:
        report = self._path(self.name, "json")
        if stamp_of(report) != self.stamp:
            return []
        return [person["name"] for person in json.loads(report.read_bytes())["people"]]

    def _contents(self, name: str, result: Result) -> dict[Path, bytes]:
        start = time.perf_counter()
        files = result.files(self._path(name, self.destination.format), self.stamp)
        files |= result.files(self._preview(name), self.stamp)
        views = result.turntable(self.destination.views)
        for path, view in zip(self._views(name), views, strict=True):
            files[path] = encoding.png(view, self.stamp)
        if isinstance(result, Human):
            for option, path in self._stages(name).items():
                files[path] = (
                    encoding.png(result.observed(), self.stamp)
                    if option == "observed"
                    else result.stages.file(option, self.stamp)
                )
        seconds = result.report["seconds"]
        seconds["export"] = round(seconds["export"] + time.perf_counter() - start, 3)
        return files | result.files(self._path(name, "json"), self.stamp)

    def _check_free(self, path: Path) -> None:
        if real(path) in self.inputs:
            raise InputError(f"{path} is an input and is never overwritten; choose another folder")
        if self.destination.overwrite or not os.path.lexists(path):
            return
        if (stamp := stamp_of(path)) != self.stamp:
            origin = (
                "was made from another photo, options or weights" if stamp else "already exists"
            )
            raise InputError(f"{path} {origin}; pass --overwrite to replace it")
