"""Every file that a batch writes says, near its start, what it was made from.

So a file can be told from the user's own, and from an older result, with no record beside it.
Editors often keep that stamp, so in the files that are meant for editing it ends in a checksum.
"""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

from oahuman.pipeline.options import CheckedOptions
from oahuman.pipeline.result import GENERATOR

_STAMP = re.compile(rb"oahuman \d[\w.+]*( made from [0-9a-f]{24})?")
_CHECKSUM = re.compile(rb", checksum ([0-9a-f]{16}).{4}", re.DOTALL)  # in a PNG, a CRC follows
_HEAD = 256


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_for(photo: Path, options: CheckedOptions, everyone: bool, weights_digest: str) -> str:
    """The same for the same contents, wherever the files lie and whatever they are called."""
    settings = options.to_json() | {name: file_digest(at) for name, at in options.files.items()}
    if options.also:
        settings["also"] = [file_digest(at) for at in options.further_files]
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


def with_checksum(make: Callable[[str], bytes], stamp: str) -> bytes:
    """The contents that `make` gives for the stamp followed by their own checksum."""
    checksum = _checksum(make(f"{stamp}, checksum {'0' * 16}"))
    return make(f"{stamp}, checksum {checksum}")


def is_unedited(path: Path) -> bool:
    """Whether the file is still exactly as `with_checksum` made it."""
    if stamp_of(path) is None:
        return False
    contents = path.read_bytes()
    found = _CHECKSUM.search(contents[:_HEAD])
    return found is not None and found[1].decode() == _checksum(contents)


def _checksum(contents: bytes) -> str:
    return hashlib.sha256(_CHECKSUM.sub(b"", contents, count=1)).hexdigest()[:16]
