"""The slow calls that visits share: one thread looks at photos, and one reconstructs."""

import asyncio
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from oahuman.export.sighting import Sighting
from oahuman.photo import Photo
from oahuman.pipeline.human import Human
from oahuman.pipeline.stage_cache import StageCache
from oahuman.web.choice import Choice, Joints, Outline

if TYPE_CHECKING:
    from oahuman.perception import Detection
    from oahuman.pipeline.reconstructor import Reconstructor


@dataclass(eq=False)
class Progress:
    """Of one reconstruction. It has no stage until its turn comes."""

    stage: str = ""
    done: float = 0.0


class Workers:
    """Cancelling a call takes it out of its queue, or stops a reconstruction at its next stage."""

    def __init__(self, reconstructor: "Reconstructor") -> None:
        self._reconstructor = reconstructor
        self._looking, self._making = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._queue: list[Progress] = []

    def ahead_of(self, progress: Progress) -> int:
        return self._queue.index(progress) if progress in self._queue else 0

    async def people(self, photo: Photo) -> "list[Detection]":
        return await asyncio.wrap_future(self._looking.submit(self._reconstructor.people, photo))

    async def outline(self, photo: Photo, choice: Choice) -> Outline:
        def look() -> Outline:
            whom = choice.person, choice.point, choice.not_point, choice.box
            crop, seen = self._reconstructor.perceiver.observe(photo, *whom)
            return Outline.of(Sighting(crop, seen.mask))

        return await asyncio.wrap_future(self._looking.submit(look))

    async def joints(self, photo: Photo, options: dict[str, Any], cache: StageCache) -> Joints:
        fitting = self._looking.submit(self._reconstructor.joints, photo, cache=cache, **options)
        return await asyncio.wrap_future(fitting)

    async def reconstruct(
        self, photo: Photo, options: dict[str, Any], cache: StageCache, progress: Progress
    ) -> Human:
        def report(stage: str, done: float) -> None:
            if progress not in self._queue:
                raise CancelledError
            progress.stage, progress.done = stage, done

        self._queue.append(progress)
        try:
            making = self._making.submit(
                self._reconstructor, photo, progress=report, cache=cache, **options
            )
            return await asyncio.wrap_future(making)
        finally:
            self._queue.remove(progress)
