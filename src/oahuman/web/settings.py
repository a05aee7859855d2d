"""The options of a reconstruction that the page's controls set."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from oahuman.errors import InputError
from oahuman.web.heights import metres

SWITCHES = {
    "pose": {"photo": "Photo", "rest": "T-pose"},
    "lighting": {"even": "Even", "photo": "Photo"},
    "quality": {"fast": "Fast", "high": "High"},
    "animation": {"": "None", "idle": "Idle", "walk": "Walk"},
}
"""The label of each value of each option."""
WEAR = {"legwear": ("trousers", "shorts", "skirt", "dress"), "footwear": ("shoes", "boots")}
"""The kinds of garment that exclude each other."""


@dataclass(frozen=True)
class Garment:
    kind: str
    colour: str | None = None
    """As #rrggbb. None leaves it to be guessed."""


@dataclass(frozen=True)
class Settings:
    pose: str = "photo"
    lighting: str = "even"
    quality: str = "fast"
    animation: str = ""
    height: str = ""
    """As it was typed."""
    seed: int = 0
    wear: dict[str, Garment] = field(default_factory=dict)
    """By the names in `WEAR`; only what the visitor chose."""

    def options(self) -> dict[str, Any]:
        """The keywords for a `Reconstructor`. A height that is none is an `InputError`."""
        options = {name: getattr(self, name) for name in SWITCHES} | {"height": metres(self.height)}
        options["seed"] = self.seed
        options["wear"] = {garment.kind: garment.colour for garment in self.wear.values()}
        return {name: value for name, value in options.items() if value}

    def body_options(self) -> dict[str, Any]:
        """Those that the fit of the body depends on. A height that is none is left out."""
        with suppress(InputError):
            return {"quality": self.quality, "height": metres(self.height)}
        return {"quality": self.quality}

    def switched(self, name: str, value: str) -> "Settings":
        """An animation starts from the T-pose, so it and the photo's pose exclude each other."""
        changes: dict[str, Any] = {name: value}
        if name == "animation" and value:
            changes["pose"] = "rest"
        elif name == "pose" and value != "rest":
            changes["animation"] = ""
        return replace(self, **changes)

    def wearing(self, part: str, garment: Garment | None) -> "Settings":
        others = {name: kept for name, kept in self.wear.items() if name != part}
        return replace(self, wear=others | {part: garment} if garment else others)

    def changes(self, earlier: "Settings") -> list[str]:
        """The names of those that differ. One height may be typed in several ways."""
        changed = [name for name in SWITCHES if getattr(self, name) != getattr(earlier, name)]
        changed += [part for part in WEAR if self.wear.get(part) != earlier.wear.get(part)]
        changed += ["guess"] * (self.seed != earlier.seed)
        with suppress(InputError):
            if metres(self.height) == metres(earlier.height):
                return changed
        return [*changed, "height"]


def guessed_garments(report: dict[str, Any]) -> dict[str, Garment]:
    """By the names in `WEAR`, those of a report's garments that the photo did not show."""
    return {
        part: Garment(garment["kind"], garment["colour"])
        for part, kinds in WEAR.items()
        for garment in report["outfit"]["garments"]
        if garment["kind"] in kinds and not garment["seen"]
    }
