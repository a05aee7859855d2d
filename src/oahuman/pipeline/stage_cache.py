"""Keeps each stage's last result, by a digest of all that went into it."""

import hashlib
import pickle
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


class StageCache:
    """Lets a reconstruction skip the stages whose inputs are those of the one before it.

        cache = StageCache()
        reconstruct("photo.jpg", cache=cache)
        reconstruct("photo.jpg", cache=cache, wear={"skirt": "navy"})

    The result is always that of a whole run. The cache holds one result for each stage, in memory,
    with a crop of the photo among them. Results share its arrays, so copy one before editing it.
    """

    def __init__(self) -> None:
        self._owner: object = None
        self._results: dict[str, tuple[bytes, Any]] = {}

    @property
    def is_empty(self) -> bool:
        return not self._results

    def claim(self, owner: object) -> None:
        """Forgets what another reconstructor made, as its weights may differ."""
        if owner is not self._owner:
            self._owner, self._results = owner, {}

    def run[T, *Inputs](self, stage: str, function: Callable[[*Inputs], T], *inputs: *Inputs) -> T:
        """`function` must depend on its inputs alone, and leave them as they are."""
        return self.get(stage, inputs, lambda: function(*inputs))

    def get[T](self, stage: str, inputs: Any, compute: Callable[[], T]) -> T:
        """Threads need no lock: a result is stored with its digest in one step."""
        digest = hashlib.sha256()
        for chunk in _chunks(inputs):
            digest.update(chunk)
        key, known = digest.digest(), self._results.get(stage)
        if known is None or known[0] != key:
            self._results[stage] = known = key, compute()
        return known[1]


class NoCache(StageCache):
    """For a single run, which need not pay for digests."""

    def get[T](self, stage: str, inputs: Any, compute: Callable[[], T]) -> T:
        return compute()


def _chunks(value: Any) -> Iterator[Any]:
    """Buffers that are the same for equal contents, whichever objects hold them."""
    if isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value)
    elif is_dataclass(value):
        yield from _chunks([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _chunks(list(value.items()))
    elif isinstance(value, Set):
        yield from _chunks(sorted(value))
    elif isinstance(value, list | tuple | Iterator):
        yield b"("
        for item in value:
            yield from _chunks(item)
        yield b")"
    else:
        yield pickle.dumps(value)
