"""One photo on one open page: whom the visitor chose in it, and what was made of them."""

from dataclasses import dataclass, field, replace
from secrets import token_urlsafe
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Any

from oahuman.errors import InputError
from oahuman.export.sighting import Sighting
from oahuman.human import Human
from oahuman.photo import Photo
from oahuman.stopwatch import Progress

if TYPE_CHECKING:
    from oahuman.perception import Detection
    from oahuman.pipeline import Reconstructor

Point = tuple[float, float]


@dataclass(frozen=True)
class Choice:
    """The options of a reconstruction that clicks set, in the whole photo's pixels."""

    person: int | None = None
    point: tuple[Point, ...] = ()
    not_point: tuple[Point, ...] = ()

    def adding(self, point: Point) -> "Choice":
        return replace(self, point=(*self.point, point))

    def removing(self, point: Point) -> "Choice":
        return replace(self, not_point=(*self.not_point, point))


@dataclass(eq=False)
class Visit:
    name: str
    photo: Photo
    token: str = field(default_factory=token_urlsafe)
    """The secret in the addresses of this visit's files."""
    people: "list[Detection]" = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    """The current one is last; the others are there to go back to."""
    sighting: Sighting | None = None
    human: Human | None = None
    result_number: int = 0
    """Gives each result addresses of its own, so that no link changes its meaning."""

    @property
    def choice(self) -> Choice:
        if not self.choices:
            raise InputError("click on a person first")
        return self.choices[-1]

    def find_people(self, reconstructor: "Reconstructor") -> None:
        """Starts with the most prominent one chosen."""
        self.people = reconstructor.people(self.photo)
        self.choose(reconstructor, Choice(person=0))

    def choose(self, reconstructor: "Reconstructor", choice: Choice) -> None:
        """A choice that fails changes nothing."""
        whom = choice.person, choice.point, choice.not_point
        crop, seen = reconstructor.perceiver.observe(self.photo, *whom)
        self.sighting = Sighting(crop, seen.mask)
        if [choice] != self.choices[-1:]:
            self.choices.append(choice)

    def undo(self, reconstructor: "Reconstructor") -> None:
        if len(self.choices) > 1:
            self.choices.pop()
            self.choose(reconstructor, self.choice)

    def reconstruct(
        self, reconstructor: "Reconstructor", progress: Progress, **options: Any
    ) -> None:
        self.human = reconstructor(self.photo, progress=progress, **vars(self.choice), **options)
        self.result_number += 1


@dataclass(frozen=True)
class Limits:
    """Past these, the visits that have lain idle longest are forgotten."""

    idle_seconds: float = 3600
    visits: int = 32
    pixels: int = 600_000_000
    """Of all photos together, at three bytes each."""


class Visits:
    """All that the server knows of its visitors. It is held in memory alone."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._last_used: dict[Visit, float] = {}
        self._of_page: dict[str, Visit] = {}
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._last_used)

    def add(self, visit: Visit) -> None:
        with self._lock:
            self._last_used[visit] = monotonic()
        self.tidy()

    def with_token(self, token: str) -> Visit | None:
        with self._lock:
            return next((visit for visit in self._last_used if visit.token == token), None)

    def show(self, page: str, token: str) -> None:
        """Gives a page its new photo in place of the last one."""
        visit = self.with_token(token)
        self.close(page)
        if visit is not None:
            with self._lock:
                self._of_page[page] = visit

    def on(self, page: str) -> Visit | None:
        with self._lock:
            if (visit := self._of_page.get(page)) is not None:
                self._last_used[visit] = monotonic()
            return visit

    def close(self, page: str) -> None:
        with self._lock:
            if page in self._of_page:
                self._forget(self._of_page[page])

    def tidy(self) -> None:
        limits, pixels = self._limits, 0
        with self._lock:
            newest_first = sorted(self._last_used.items(), key=lambda pair: -pair[1])
            for rank, (visit, used) in enumerate(newest_first):
                pixels += visit.photo.width * visit.photo.height
                idle = monotonic() - used > limits.idle_seconds
                if idle or rank >= limits.visits or pixels > limits.pixels:
                    self._forget(visit)

    def _forget(self, visit: Visit) -> None:
        self._last_used.pop(visit, None)
        self._of_page = {page: kept for page, kept in self._of_page.items() if kept is not visit}
