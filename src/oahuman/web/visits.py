"""How long the server keeps each visit."""

import math
from dataclasses import dataclass
from time import monotonic

from oahuman.pipeline.stage_cache import StageCache
from oahuman.web.visit import Visit


@dataclass(frozen=True)
class Limits:
    """A visit is forgotten past any of these; for a count, the one idle longest goes first."""

    closed_seconds: float = 15
    """After its page closed. A page that is only reloaded is back by then."""
    silent_seconds: float = 600
    """Without a word from its page, which may be cut off, asleep or in the browser's history."""
    idle_seconds: float = 3600
    """Without a gesture."""
    visits: int = 32
    pixels: int = 600_000_000
    """Of all photos together, at three bytes each."""
    caches: int = 4
    """How many visits keep their stages' results. The others lose nothing but time."""


@dataclass
class _Entry:
    visit: Visit
    used: float
    heard: float
    closed: float = math.inf


class Visits:
    """All that the server knows of its visitors, by their tokens. It is held in memory alone."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._entries: dict[str, _Entry] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, visit: Visit) -> None:
        self._entries[visit.token] = _Entry(visit, monotonic(), monotonic())
        self.tidy()

    def find(self, token: str, used: bool = False) -> Visit | None:
        """Notes that its page is still there, and whether the visitor `used` it."""
        if (entry := self._entries.get(token)) is None:
            return None
        entry.heard = monotonic()
        if used:
            entry.used = entry.heard
        return entry.visit

    def set_closed(self, token: str, closed: bool) -> None:
        """Only this opens a page again: its last request may arrive after it has closed."""
        if (entry := self._entries.get(token)) is not None:
            entry.closed = monotonic() if closed else math.inf

    def tidy(self) -> None:
        limits, now, kept, pixels = self.limits, monotonic(), 0, 0
        latest_first = sorted(self._entries.values(), key=lambda entry: -entry.used)
        for entry in latest_first:
            picture = entry.visit.picture
            own = picture.pixels if picture else 0
            end = min(
                entry.closed + limits.closed_seconds,
                entry.heard + limits.silent_seconds,
                entry.used + limits.idle_seconds,
            )
            if now >= end or kept == limits.visits or pixels + own > limits.pixels:
                self._forget(entry.visit.token)
            else:
                kept, pixels = kept + 1, pixels + own
        pictures = (entry.visit.picture for entry in latest_first)
        for cached in [it for it in pictures if it and not it.cache.is_empty][limits.caches :]:
            cached.cache = StageCache()  # a new one, as a worker may be using the old

    def clear(self) -> None:
        for token in list(self._entries):
            self._forget(token)

    def _forget(self, token: str) -> None:
        self._entries.pop(token).visit.drop_picture()
