"""Works through the photos, reading the next and writing the last while one is reconstructed."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from oahuman.batch.inputs import find_photos, real, result_names
from oahuman.batch.lanes import Lanes, finished
from oahuman.batch.outputs import Destination, Outputs
from oahuman.batch.sharing import Team
from oahuman.batch.stamps import stamp_for
from oahuman.errors import InputError, OAHumanError
from oahuman.files import clear_partial_files
from oahuman.photo import Photo, read_photo
from oahuman.photo.files import check_image, explained
from oahuman.pipeline.loading import (
    Weights,
    find_device,
    find_weights,
    here_to_stay,
    weights_digest,
)
from oahuman.pipeline.options import CheckedOptions
from oahuman.pipeline.result import Result
from oahuman.pipeline.stage_files.reading import read_bytes

if TYPE_CHECKING:
    from oahuman.pipeline.reconstructor import Reconstructor

LOADING = "loading the models"
"""The stage before the first photo that needs them."""


@dataclass(frozen=True)
class Outcome:
    photo: Path
    status: Literal["done", "current", "failed"]
    message: str
    """The model's path, or why there is none."""
    warnings: Sequence[str] = ()


Conclusion = Callable[[], Outcome]
"""The rest of a photo's work, which is the writer's."""


@dataclass
class Batch:
    inputs: Sequence[Path]
    destination: Destination
    options: CheckedOptions
    everyone: bool = False
    weights: Weights = None
    device: str | None = None
    team: Team = field(default_factory=Team)
    _reconstructor: "Reconstructor | None" = field(default=None, init=False)

    def run(
        self, progress: Callable[[Path, str, float], object], hear: Callable[[Outcome], object]
    ) -> list[Outcome]:
        """The outcomes of the whole team. It raises only for what would fail every photo.

        `progress` hears the photo, its stage, and the share of this process's work that is done.
        """
        self.destination.check_writable()
        for path in self.options.files.values():
            read_bytes(path)
        for path in self.options.further_files:
            check_image(path)
        photos, problems = find_photos(self.inputs, self.destination.folder)
        given = set(map(real, [*self.options.files.values(), *self.options.further_files]))
        photos = [photo for photo in photos if real(photo) not in given] or photos
        if self.options.also and len(photos) > 1:
            raise InputError(f"--also goes with one first photo, not with {len(photos)}")
        jobs = self.team.share(list(zip(photos, result_names(photos), strict=True)))
        protected = frozenset({*map(real, photos), *given})
        read = partial(self._read, protected, weights_digest(self._weights))
        clear_partial_files(self.destination.folder)
        outcomes: list[Outcome] = []

        def finish(outcome: Outcome) -> None:
            outcomes.append(outcome)
            hear(outcome)

        for folder, problem in self.team.share(list(problems.items())):
            finish(Outcome(folder, "failed", problem))
        with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer, Lanes() as lanes:
            reading = [reader.submit(read, *job) for job in jobs[:1]]
            running: list[Future[Conclusion]] = []
            writing = finished(None)
            shares, last = np.zeros(len(jobs)), len(jobs) - 1

            def tell(index: int, stage: str, done: float) -> None:
                lanes.check()
                shares[index] = done
                progress(jobs[index][0], stage, float(shares.mean()))

            def write(index: int, conclude: Conclusion) -> None:
                nonlocal writing
                shares[index] = 1
                writing.result()  # One result waits at most, so memory stays flat.
                if index < last:
                    writing = writer.submit(lambda: finish(conclude()))
                else:  # Another thread could not use the memory that this one has freed.
                    finish(conclude())

            for index, (path, _) in enumerate(jobs):
                reading += [reader.submit(read, *job) for job in jobs[index + 1 : index + 2]]
                job = reading.pop(0).result()
                if self._reconstructor is None and not isinstance(job, Outcome):
                    tell(index, LOADING, 0.0)
                    self._load(lanes if index < last else None)
                running.append(lanes.start(self._reconstruct, path, job, partial(tell, index)))
                while len(running) >= (lanes.count if index < last else 1):
                    write(index + 1 - len(running), running.pop(0).result())
        return self.team.gather(outcomes)

    @cached_property
    def _weights(self) -> Path:
        return find_weights(self.weights)

    def _read(
        self, protected: frozenset[Path], weights: str, path: Path, name: str
    ) -> tuple[Outputs, Photo] | Outcome:
        try:
            with explained(str(path)):
                stamp = stamp_for(path, self.options, self.everyone, weights)
            outputs = Outputs(self.destination, name, stamp, protected)
            if outputs.are_current(self.everyone):
                return Outcome(path, "current", str(outputs.model))
            return outputs, read_photo(path, self.options.focal)
        except Exception as error:
            return _failure(path, error)

    def _load(self, lanes: Lanes | None) -> None:
        """On a CPU it widens the `lanes` first, as some models keep the threads that they find."""
        with here_to_stay():
            from oahuman.pipeline.reconstructor import (
                Reconstructor,  # only now, as it imports torch
            )

            device = find_device(self.device or self.team.device)
            if lanes is not None and device == "cpu":
                lanes.widen()
            self._reconstructor = Reconstructor.from_pretrained(self._weights, device)

    def _reconstruct(
        self, path: Path, job: tuple[Outputs, Photo] | Outcome, tell: Callable[[str, float], None]
    ) -> Conclusion:
        if isinstance(job, Outcome):
            return lambda: job
        assert self._reconstructor is not None
        reconstruct = self._reconstructor.everyone if self.everyone else self._reconstructor
        try:
            result = reconstruct(job[1], progress=tell, **vars(self.options))
        except Exception as error:
            failure = _failure(path, error)
            return lambda: failure
        return partial(_write, path, job[0], result)


def _write(path: Path, outputs: Outputs, result: Result) -> Outcome:
    try:
        kept = outputs.write(result)
    except Exception as error:
        return _failure(path, error)
    return Outcome(path, "done", str(outputs.model), result.report["warnings"] + kept)


def _failure(path: Path, error: Exception) -> Outcome:
    """Not even a fault of ours on one photo may stop the rest."""
    reason = str(error)
    if not isinstance(error, OAHumanError):
        reason = f"unexpected {type(error).__name__}: {reason}; the Python API shows where"
    return Outcome(path, "failed", reason if reason.startswith(f"{path} ") else f"{path}: {reason}")
