"""What follows NAME in the names of a result's files."""

import re

STAGE_ENDINGS = {
    "mask": "mask.png",
    "keypoints": "keypoints.json",
    "body": "body.obj",
    "camera": "camera.json",
    "outfit": "outfit.json",
}
"""The files that users edit, by the option that reads each."""
MAPS = ("colour", "normal", "garments", "seen")

_ENDINGS = (
    *STAGE_ENDINGS.values(),
    *(f"{name}.png" for name in MAPS),
    "observed.png",
    "preview.png",
    r"view-\d+.png",
    "colour.jpg",
    "normal.jpg",
)
_PERSON = r"(\.person-\d+)?"
_WORDS = "|".join(ending.partition(".")[0] for ending in _ENDINGS)
_WHOLE = "|".join(ending.replace(".", r"\.") for ending in _ENDINGS)

STEM_ENDING = re.compile(rf"{_PERSON}(\.({_WORDS}))?$")
"""What the stem of a result's file has after NAME, which may be nothing."""
FILE_ENDING = re.compile(rf"{_PERSON}\.({_WHOLE})$")
