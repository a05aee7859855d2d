"""The files of one photo's result: their names, whether they are there, and writing them."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from oahuman.batch.endings import MAPS, STAGE_ENDINGS
from oahuman.batch.inputs import real
from oahuman.batch.stamps import is_unedited, stamp_of, with_checksum
from oahuman.errors import InputError
from oahuman.export import companions, encoding
from oahuman.export.preview import turntable_angles
from oahuman.pipeline.group import Group
from oahuman.pipeline.human import NAME, Human
from oahuman.pipeline.result import Result, write_all


@dataclass(frozen=True)
class Destination:
    """Where results go, and which files are wanted."""

    folder: Path
    format: str = "glb"
    views: int = 0
    save_stages: bool = False
    overwrite: bool = False
    maps: bool = False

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
    """The real paths of all that the batch reads."""

    def are_current(self, everyone: bool) -> bool:
        """Whether all of them are there already. Raises if other files are in their way."""
        people = self._people_reported() if everyone else None
        paths = list(self._paths(self.name, people))
        for path in paths:
            self._check_free(path)
        return not self.destination.overwrite and all(stamp_of(at) == self.stamp for at in paths)

    def write(self, result: Result) -> list[str]:
        """Writes what is missing, all together. Gives a line for each edited file that it kept."""
        results: dict[str, Result] = {}
        if isinstance(result, Group):
            for person, human in zip(result.names, result.humans, strict=True):
                results[f"{self.name}.{person}"] = human
        results[self.name] = result
        files: dict[Path, bytes] = {}
        for name, one in results.items():
            files |= self._contents(name, one)
        for path in files:
            self._check_free(path)
        replace = self.destination.overwrite
        write_all({at: contents for at, contents in files.items() if replace or not at.exists()})
        advice: dict[Path, str] = {}
        for name in (name for name, one in results.items() if isinstance(one, Human)):
            advice |= {
                at: f"use it with --{option}, or " for option, at in self._stages(name).items()
            }
            advice |= dict.fromkeys(self._maps(name).values(), "move or ")
        return [
            f"{path} may have edits, so it is kept; {instead}delete it"
            for path, instead in advice.items()
            if path not in files
        ]

    @property
    def model(self) -> Path:
        return self._path(self.name, self.destination.format)

    def _path(self, name: str, ending: str) -> Path:
        return self.destination.folder / f"{name}.{ending}"

    def _preview(self, name: str) -> Path:
        """It gives way to a picture of its name that is not a preview."""
        usual = self._path(name, "png")
        taken = real(usual) in self.inputs or _is_foreign(usual)
        return self._path(name, "preview.png") if taken else usual

    def _views(self, name: str) -> list[Path]:
        angles = turntable_angles(self.destination.views)
        return [self._path(name, f"view-{int(angle):03d}.png") for angle in angles]

    def _maps(self, name: str) -> dict[str, Path]:
        return {one: self._path(name, f"{one}.png") for one in MAPS if self.destination.maps}

    def _maps_to_write(self, name: str) -> dict[str, Path]:
        return {one: at for one, at in self._maps(name).items() if _is_replaceable(at)}

    def _stages(self, name: str) -> dict[str, Path]:
        """A file that was saved before and is now given back is left as it is."""
        paths = {option: self._path(name, ending) for option, ending in STAGE_ENDINGS.items()}
        wanted = paths if self.destination.save_stages else {}
        return {option: path for option, path in wanted.items() if real(path) not in self.inputs}

    def _stages_to_write(self, name: str) -> dict[str, Path]:
        stages = self._stages(name).items()
        free = {option: at for option, at in stages if _is_replaceable(at)}
        observed = {"observed": self._path(name, "observed.png")}
        return free | observed if self.destination.save_stages else {}

    def _paths(self, name: str, people: list[str] | None) -> Iterator[Path]:
        """Those of a scene of these people, or of one person."""
        model = self._path(name, self.destination.format)
        yield from (model, *companions(model, people or [NAME]))
        yield from (self._preview(name), *self._views(name), self._path(name, "json"))
        if people is None:
            yield from self._stages_to_write(name).values()
            yield from self._maps_to_write(name).values()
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
            for option, path in self._stages_to_write(name).items():
                files[path] = (
                    encoding.png(result.observed(), self.stamp)
                    if option == "observed"
                    else with_checksum(partial(result.stages.file, option), self.stamp)
                )
            pictures = result.maps() if self.destination.maps else {}
            for one, path in self._maps_to_write(name).items():
                files[path] = with_checksum(partial(encoding.png, pictures[one]), self.stamp)
        seconds = result.report["seconds"]
        seconds["export"] = round(seconds["export"] + time.perf_counter() - start, 3)
        return files | result.files(self._path(name, "json"), self.stamp)

    def _check_free(self, path: Path) -> None:
        if real(path) in self.inputs:
            raise InputError(f"{path} is an input and is never overwritten; choose another folder")
        if _is_foreign(path):
            raise InputError(
                f"{path} was not written by oahuman, so it is never replaced; "
                "move it, or choose another folder"
            )
        if not self.destination.overwrite and stamp_of(path) not in (None, self.stamp):
            raise InputError(
                f"{path} was made from another photo, options or weights; "
                "pass --overwrite to replace it"
            )


def _is_replaceable(path: Path) -> bool:
    return not os.path.lexists(path) or is_unedited(path)


def _is_foreign(path: Path) -> bool:
    return os.path.lexists(path) and stamp_of(path) is None
