"""Which people, garments and pose clips are held out.

`splits.json` lists name patterns; the first split that matches wins. Rocketbox people who share
a head or a garment's mesh are in one split. VALID's five outfits are split whole, and nobody
whose face is in the test split is trained on: the casual clothes of those four go to validation.
"""

import json
import zlib
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files

from oahuman.dataset.items import SCANS, Split

TEST_PERCENT, VALIDATION_PERCENT = 15, 10
HELD_OUT_FOLDERS = {"test": Split.TEST, "val": Split.VALIDATION, "validation": Split.VALIDATION}
"""What a set holds out itself, in such a folder, is a source of its own: NAME.test and so on."""


def split_of(name: str, source: str) -> Split:
    """The split of an item or a clip; a name that is not listed goes by its hash."""
    if source == SCANS:
        return Split.TEST
    for split in Split:
        if source.endswith(f".{split}"):
            return split
    for split, pattern in _patterns():
        if fnmatchcase(name, pattern):
            return split
    percentile = zlib.crc32(name.encode()) % 100
    if percentile < TEST_PERCENT:
        return Split.TEST
    return Split.VALIDATION if percentile < TEST_PERCENT + VALIDATION_PERCENT else Split.TRAIN


@cache
def _patterns() -> list[tuple[Split, str]]:
    listed = json.loads(files(__package__).joinpath("splits.json").read_text())
    return [
        (Split(split), pattern)
        for split, collections in listed.items()
        for patterns in collections.values()
        for pattern in patterns
    ]
