"""Which photos were asked for, and the name of each one's results."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from oahuman.batch.endings import FILE_ENDING, STEM_ENDING
from oahuman.batch.stamps import stamp_of
from oahuman.photo import SUFFIXES

_LONGEST_NAME = 200  # bytes, which leaves room for the endings


def find_photos(inputs: Sequence[Path], output: Path) -> tuple[list[Path], dict[Path, str]]:
    """Each photo once, and a line for each folder that gave none.

    Folders are not searched deeply, and pictures that oahuman wrote into them are not photos.
    """
    photos, problems = [], {}
    for path in inputs:
        if not os.path.isdir(path):  # noqa: PTH112  (this one does not raise for odd names)
            from_wildcard = len(inputs) > 1 and real(path.parent) == real(output)
            photos += [] if from_wildcard and _is_result(path) else [path]
            continue
        try:
            found = [file for file in sorted(path.iterdir()) if _is_photo(file)]
        except OSError as error:
            problems[path] = f"{path} cannot be read: {error.strerror}"
            continue
        photos += found
        if not found:
            problems[path] = f"{path} holds no photos"
    if not photos and not problems:
        problems[inputs[0]] = "the files given are results of oahuman, not photos"
    return list({real(path.parent) / path.name: path for path in photos}.values()), problems


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def result_names(photos: Sequence[Path]) -> list[str]:
    """The stem; where photos share it, with the suffix too, and then with a hash of the path."""
    choices = [_choices(photo) for photo in photos]
    levels = [0] * len(photos)
    while True:
        names = [choice[level] for choice, level in zip(choices, levels, strict=True)]
        keys = [_folded(name) for name in names]
        counts = Counter(keys)
        clashing = [
            index
            for index, key in enumerate(keys)
            if levels[index] < 2 and (counts[key] > 1 or _named_like_a_result(key, counts))
        ]
        if not clashing:
            return names
        for index in clashing:
            levels[index] += 1


def _is_photo(path: Path) -> bool:
    named_so = path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    return named_so and not path.is_dir() and not _is_result(path)


def _is_result(path: Path) -> bool:
    """An editor may drop a picture's stamp, but its name still ties it to a report."""
    name, endings = FILE_ENDING.subn("", path.name)
    return bool(stamp_of(path) or (endings and stamp_of(path.with_name(f"{name}.json"))))


def _choices(photo: Path) -> tuple[str, str, str]:
    stem = photo.stem
    while len(os.fsencode(stem)) > _LONGEST_NAME:
        stem = stem[:-1]
    full = f"{stem}-{photo.suffix[1:8]}"
    place = hashlib.sha256(os.fsencode(real(photo.parent) / photo.name)).hexdigest()
    return stem, full, f"{full}-{place[:8]}"


def _folded(name: str) -> str:
    """As the file systems that ignore case see it."""
    return unicodedata.normalize("NFC", name).casefold()


def _named_like_a_result(key: str, others: Counter[str]) -> bool:
    """Such as a.mask.jpg beside a.jpg: the preview of one would be the mask of the other."""
    base = STEM_ENDING.sub("", key, count=1)
    return base != key and base in others
