"""Everybody in a photo, as one scene."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from PIL import Image

from oahuman.camera import Camera
from oahuman.export import Character, preview, report
from oahuman.export.placement import place
from oahuman.pipeline.human import Human
from oahuman.pipeline.result import GENERATOR, Result


@dataclass(frozen=True, eq=False)
class Group(Result):
    """The scene always shows the photographed poses."""

    humans: list[Human]
    failures: list[str]
    """A line for each person who was found but could not be reconstructed."""

    @property
    def names(self) -> list[str]:
        """With the numbers that pick each of them out of the photo."""
        return [f"person-{human.options.person}" for human in self.humans]

    @property
    def characters(self) -> dict[str, Character]:
        return dict(zip(self.names, self._placed[0], strict=True))

    @property
    def camera(self) -> Camera:
        return self._placed[1]

    @cached_property
    def report(self) -> dict[str, Any]:
        people, warnings, seconds = [], list(self.failures), dict[str, float]()
        for human, (name, placed) in zip(self.humans, self.characters.items(), strict=True):
            people.append(
                {
                    "name": name,
                    "box": human.report["box"],
                    "keypoints": report.keypoints_entry(placed),
                    "height": round(human.height * placed.scale / human.character.scale, 4),
                    "hidden_fraction": human.report["hidden_fraction"],
                    "outfit": human.report["outfit"],
                }
            )
            warnings += [f"{name}: {warning}" for warning in human.warnings]
            for stage, taken in human.seconds.items():
                seconds[stage] = round(seconds.get(stage, 0) + taken, 3)
        return {
            "format_version": report.FORMAT_VERSION,
            "generator": GENERATOR,
            "camera": report.camera_entry(self.camera),
            "people": people,
            "seconds": seconds,
            "warnings": warnings,
        }

    def preview(self) -> Image.Image:
        sightings = {str(human.options.person): human.stages.sighting for human in self.humans}
        return preview.preview(self.humans[0].thumbnail, sightings, self._placed[0])

    @cached_property
    def _placed(self) -> tuple[list[Character], Camera]:
        return place([one.character for one in self.humans], [one.camera for one in self.humans])
