"""Writing that never leaves half a file, nor half of the files that belong together."""

import errno
import os
import platform
import re
import secrets
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

_MACHINE = f"{zlib.crc32(platform.node().encode()):08x}"
_PARTIAL = re.compile(r"\.(?:(?P<machine>[0-9a-f]{8})-(?P<pid>\d{1,9})-)?[0-9a-f]{12}\.partial")
_LONGEST_WRITE = 3600  # seconds


def write_atomically(path: Path, contents: bytes) -> None:
    write_together({path: contents})


def write_together(files: Mapping[Path, bytes]) -> None:
    """All of them change, or none does. An `OSError` names the file that could not be written."""
    written, old = {path: _partial_beside(path) for path in files}, []
    with ExitStack() as undo:
        for path, partial in written.items():
            undo.callback(_remove, partial)
            with _blaming(path):
                _write(partial, files[path])
        for path, partial in written.items():
            with _blaming(path):
                if path.is_dir():
                    raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
                if not os.path.lexists(path):
                    undo.callback(_remove, path)
                elif len(files) > 1:  # another may fail yet
                    old.append(path.replace(_partial_beside(path)))
                    undo.callback(old[-1].replace, path)
                partial.replace(path)
        undo.pop_all()
    for path in old:
        _remove(path)


def clear_partial_files(folder: Path) -> None:
    """Removes what killed runs left. Others may be writing there now, also from other machines."""
    for path in folder.glob(".*.partial"):
        if name := _PARTIAL.fullmatch(path.name):
            from psutil import pid_exists  # here, as it is seldom needed

            with suppress(OSError):
                ended = name["machine"] == _MACHINE and not pid_exists(int(name["pid"]))
                status = path.stat()  # A file that was put aside keeps its old mtime.
                if ended or time.time() - max(status.st_mtime, status.st_ctime) > _LONGEST_WRITE:
                    path.unlink()


_clear_once = cache(clear_partial_files)


def _partial_beside(path: Path) -> Path:
    return path.with_name(f".{_MACHINE}-{os.getpid()}-{secrets.token_hex(6)}.partial")


def _write(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_once(path.parent)
    with path.open("wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
