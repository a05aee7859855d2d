"""Every file that a batch writes says, near its start, what it was made from.

So a file can be told from the user's own, and from an older result, with no record beside it.
"""

import hashlib
import json
import re
from pathlib import Path

from oahuman.options import Options
from oahuman.result import GENERATOR

_STAMP = re.compile(rb"oahuman \d[\w.+]*( made from [0-9a-f]{24})?")
_HEAD = 256


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_for(photo: Path, options: Options, everyone: bool, weights_digest: str) -> str:
    """The same for the same contents, wherever the files lie and whatever they are called."""
    settings = options.to_json() | {name: file_digest(at) for name, at in options.files.items()}
    origin = [file_digest(photo), settings, everyone, weights_digest]
    return f"{GENERATOR} made from {hashlib.sha256(json.dumps(origin).encode()).hexdigest()[:24]}"


def stamp_of(path: Path) -> str | None:
    """None if oahuman did not write it, or if it is not a file that can be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            found = _STAMP.search(file.read(_HEAD))
    except OSError:
        return None
    return found and found[0].decode()
