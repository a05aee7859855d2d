"""The views that a benchmark is made of: who is photographed, in what pose, and how hidden.

`manifests/` fixes them for the public data. Any other set gets its views by the same plan.
"""

import csv
import io
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import astuple, dataclass, fields
from importlib.resources import files
from itertools import cycle, zip_longest

import numpy as np

from oahuman.dataset.items import WARDROBE, Item, Kind, Split
from oahuman.dataset.poses.activities import ACTIVITIES
from oahuman.dataset.poses.library import PoseLibrary
from oahuman.errors import InputError

HEADLINE_SHARES = (0, 30, 60)
OWN_POSE = "own"

_SHARES = (*HEADLINE_SHARES, 20, 50, 80, *HEADLINE_SHARES, 10, 40, 70)
_ROUNDS = 18
_ARTIST_MADE = {"rocketbox": 6, WARDROBE: 4, "valid": 2}
"""The rounds that each gets; any other source is taken for real scans."""
_SCAN_ROUNDS = 6
_OWN_POSE_VIEWS = 12
"""A scan that is needed more often than this is put in other poses too."""


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    person: str
    """Empty for a mannequin dressed from the wardrobe."""
    varied: bool
    """Whether the build, the cut and the colours are drawn from the seed, or left as they are."""
    legs: str
    """One of `ACTIVITIES`, or `OWN_POSE`."""
    arms: str
    """One of `ARMS`; empty leaves it to the seed."""
    hidden: int
    """Percent of the silhouette."""
    seed: int

    @property
    def real(self) -> bool:
        return self.source not in _ARTIST_MADE

    @property
    def occluded(self) -> bool:
        return 20 <= self.hidden <= 80

    @property
    def everyday(self) -> bool:
        return self.legs == OWN_POSE or ACTIVITIES[self.legs].everyday


def cases_for(items: Sequence[Item], split: Split) -> list[Case]:
    """The manifest if these are its people, and otherwise a plan of their own."""
    listed = read_manifest(split)
    people = {(item.source, item.name) for item in items if item.kind == Kind.PERSON}
    theirs = {(case.source, case.person) for case in listed if case.person}
    return listed if people == theirs and can_dress(items) else plan(items, split)


def read_manifest(split: Split) -> list[Case]:
    text = files(__package__).joinpath("manifests", f"{split}.csv").read_text()
    return [
        Case(name, source, person, varied == "True", legs, arms, int(hidden), int(seed))
        for name, source, person, varied, legs, arms, hidden, seed in csv.reader(
            text.splitlines()[1:]
        )
    ]


def manifest_text(cases: Iterable[Case]) -> str:
    text = io.StringIO()
    header = [field.name for field in fields(Case)]
    csv.writer(text, lineterminator="\n").writerows([header, *map(astuple, cases)])
    return text.getvalue()


def plan(items: Sequence[Item], split: Split) -> list[Case]:
    """Every source at every hidden share, in rounds, so that any subset can be balanced."""
    names: dict[str, list[str]] = defaultdict(list)
    for item in items:
        if item.kind == Kind.PERSON:
            names[item.source].append(item.name)
    if can_dress(items):
        names[WARDROBE].append("")
    if not names:
        raise InputError(f"the {split} split has no people")
    rng = np.random.default_rng(zlib.crc32(split.encode()))
    turns = [source for source in names for _ in range(_ARTIST_MADE.get(source, _SCAN_ROUNDS))]
    turns = balanced(turns, lambda source: source)
    rounds = [turns[index % len(turns)] for index in range(max(_ROUNDS, len(names)))]
    queues = {source: cycle(people) for source, people in names.items()}
    cases: list[Case] = []
    for source in rounds:
        real = source not in _ARTIST_MADE
        own = _OWN_POSE_VIEWS * len(names[source]) / (rounds.count(source) * len(_SHARES))
        people = rng.permutation([next(queues[source]) for _ in _SHARES]).tolist()
        for person, hidden in zip(people, _SHARES, strict=True):
            legs = PoseLibrary.choose_legs(rng, everyday=real or rng.random() < 0.3)
            arms = str(rng.choice(["", "crossed", "pockets"], p=(0.6, 0.2, 0.2)))
            if real and rng.random() < own:
                legs = OWN_POSE
            varied = not person or (not real and rng.random() < 0.5)
            name, seed = f"{split}-{len(cases):03}", int(rng.integers(2**31))
            arms = arms if legs == "standing" else ""
            cases.append(Case(name, source, person, varied, legs, arms, hidden, seed))
    return cases


def balanced(entries: Iterable, kind: Callable[..., Hashable]) -> list:
    """Reordered so that the kinds take turns, and the first few hold some of each."""
    kinds = defaultdict(list)
    for entry in entries:
        kinds[kind(entry)].append(entry)
    return [entry for turn in zip_longest(*kinds.values()) for entry in turn if entry is not None]


def can_dress(items: Sequence[Item]) -> bool:
    kinds = {item.kind for item in items}
    return Kind.SKIN in kinds and (Kind.OUTFIT in kinds or {Kind.TOP, Kind.BOTTOM} <= kinds)
