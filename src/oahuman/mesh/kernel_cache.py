"""Lets our kernels run from a read-only install. Import it before any of them is defined.

numba reads compiled kernels only from a folder that it can also write, and raises if it finds none.
"""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

from oahuman.files import write_atomically

_PACKAGE = Path(__file__).parents[1]


class _Locator(caching.InTreeCacheLocator):
    """Tries numba's own places in numba's order, and then a temporary folder."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        given = [caching.UserProvidedCacheLocator] if vars(numba.config)["CACHE_DIR"] else []
        kinds: list[Any] = [*given, caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        self._folder = _writable(*(Path(kind(function, file).get_cache_path()) for kind in kinds))

    def get_cache_path(self) -> str:
        return str(self._folder)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator | None":
        return cls(function, file) if Path(file).is_relative_to(_PACKAGE) else None


@cache
def _writable(*places: Path) -> Path:
    """The first place that can be written, with the kernels of those before it copied in."""
    if not places:
        folder = Path(tempfile.mkdtemp(prefix="oahuman-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder
    try:
        places[0].mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=places[0]).close()
    except OSError:
        folder = _writable(*places[1:])
        _copy_kernels(places[0], folder)
        return folder
    return places[0]


def _copy_kernels(source: Path, target: Path) -> None:
    """A kernel is an index and the files that it lists. Its index goes last."""
    with suppress(OSError):  # What cannot be read, as in another user's home, is compiled again.
        for index in source.glob("*.nbi"):
            if not (target / index.name).exists():
                for file in (*source.glob(f"{index.stem}.*.nbc"), index):
                    write_atomically(target / file.name, file.read_bytes())


caching.CacheImpl._locator_classes.insert(0, _Locator)
