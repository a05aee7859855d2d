"""The one state of an open page, and how each gesture changes it.

Only the server's event loop touches a visit, so it needs no lock. A gesture returns at once; its
slow part runs later, in the order in which the gestures were made.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from secrets import token_urlsafe
from typing import TYPE_CHECKING, Literal

import numpy as np

from oahuman.errors import InputError, NoPersonError, OAHumanError
from oahuman.photo import Photo
from oahuman.pipeline.human import Human
from oahuman.pipeline.options import MOST_FURTHER_PHOTOS, FurtherPhoto
from oahuman.pipeline.stage_cache import StageCache
from oahuman.web.choice import Choice, Joints, Point, Selection
from oahuman.web.settings import Garment, Settings, guessed_garments
from oahuman.web.workers import Progress, Workers

if TYPE_CHECKING:
    from oahuman.perception import Detection

Tool = Literal["choose", "box", "add", "remove", "joint"]
Look = Literal["finished", "observed"]
Place = Literal["file", "photo", "height", "model"]
"""What a problem is about. One never hides another."""


@dataclass(frozen=True, eq=False)
class Added:
    """A further photo of the chosen person."""

    name: str
    photo: Photo
    key: str = field(default_factory=lambda: token_urlsafe(6))


@dataclass(frozen=True)
class Order:
    """All that a model depends on, besides the first photo."""

    selection: Selection
    settings: Settings
    added: tuple[Added, ...]


@dataclass(eq=False)
class Job:
    task: "asyncio.Task[None]" = field(init=False)
    order: Order | None = None
    """None until the clicks before it are done."""
    progress: Progress = field(default_factory=Progress)


@dataclass(frozen=True, eq=False)
class Made:
    order: Order
    human: Human
    radius: float
    """Of a sphere that holds the model, about the centre of its bounds, in metres."""
    key: str = field(default_factory=lambda: token_urlsafe(6))
    """Gives each model addresses of its own, so that no link changes its meaning."""


@dataclass(frozen=True)
class Step:
    """Work on the photo that is waiting or running."""

    words: str
    at: Point | None = None
    moved: Joints = field(default_factory=dict)
    changes: bool = True
    """Whether it may lead to another model."""


@dataclass(eq=False)
class Picture:
    """A photo, and all that goes when it does."""

    name: str
    photo: Photo
    key: str = field(default_factory=lambda: token_urlsafe(6))
    people: "list[Detection]" = field(default_factory=list)
    selections: list[Selection] = field(default_factory=list)
    """The current one is last; the others are there to go back to."""
    steps: "dict[asyncio.Task[None], Step]" = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    job: Job | None = None
    made: Made | None = None
    guessed: dict[str, Garment] = field(default_factory=dict)
    """The chosen person's garments that the visitor may replace."""
    added: tuple[Added, ...] = ()
    cache: StageCache = field(default_factory=StageCache)

    @property
    def photos(self) -> dict[str, Photo]:
        """This one and those added to it, by their keys."""
        return {self.key: self.photo} | {it.key: it.photo for it in self.added}

    @property
    def pixels(self) -> int:
        return sum(photo.width * photo.height for photo in self.photos.values())

    @property
    def selection(self) -> Selection:
        if not self.selections:
            raise InputError("click on a person first, or drag a box about them")
        return self.selections[-1]

    @property
    def changes_to_come(self) -> int:
        return sum(step.changes for step in self.steps.values())

    def shows(self, earlier: Selection) -> bool:
        """Whether the chosen person is the one of an earlier selection."""
        now = self.selection.uncorrected
        return now is earlier.uncorrected or earlier.shows(now)

    def stop_job(self) -> None:
        if self.job is not None:
            self.job.task.cancel()
            self.job = None


@dataclass(eq=False)
class Visit:
    workers: Workers
    token: str = field(default_factory=token_urlsafe)
    """The secret in this visit's addresses."""
    gestures: int = 0
    """How many were taken. The page sends one again when its answer is lost."""
    picture: Picture | None = None
    settings: Settings = field(default_factory=Settings)
    tool: Tool = "choose"
    look: Look = "finished"
    problems: dict[Place, str] = field(default_factory=dict)

    def changes_since(self, order: Order) -> list[str]:
        """The names of what was chosen otherwise since an order, or is about to be."""
        assert self.picture is not None
        changed = self.settings.changes(order.settings)
        changed += ["photos"] * (self.picture.added != order.added)
        if not self.picture.shows(order.selection):
            return ["person", *changed]
        now, then = self.picture.selection, order.selection
        corrected = ["mask"] * (now.choice != then.choice) + ["joints"] * (
            now.placed != then.placed
        )
        return (corrected or ["selection"] * bool(self.picture.changes_to_come)) + changed

    @property
    def is_making_this(self) -> bool:
        """Whether a model of the present choices is on its way."""
        job = self.picture.job if self.picture else None
        return job is not None and not (job.order and self.changes_since(job.order))

    def show(self, name: str, photo: Photo) -> None:
        """Starts again with another photo, in which the most prominent person is chosen."""
        if self.picture is not None:
            self.settings = replace(self.settings, height="", seed=0, wear={})
        self.drop_picture()
        self.picture, self.tool = Picture(name, photo), "choose"

        async def find_people(picture: Picture) -> None:
            picture.people = await self.workers.people(photo)
            try:
                await self._choose(picture, Choice(person=0))
            except NoPersonError as error:
                advice = "if somebody is there, drag a box about them"
                raise NoPersonError(f"{error}; {advice}") from error

        self._later(Step("Finding the people"), find_people)

    def add(self, name: str, photo: Photo, most_pixels: int) -> None:
        """Whether it shows the same person is found when the model is made."""
        if (picture := self.picture) is None:
            raise InputError(f"{name} cannot be added, as there is no first photo")
        if len(picture.added) == MOST_FURTHER_PHOTOS:
            raise InputError(f"{name} is one too many: {MOST_FURTHER_PHOTOS} photos can be added")
        if picture.pixels + photo.width * photo.height > most_pixels:
            limit = f"{most_pixels / 10**6:g} megapixels"
            raise InputError(f"with {name}, the photos would be over the limit of {limit}")
        picture.added += (Added(name, photo),)
        self.problems.pop("file", None)

    def remove(self, key: str) -> None:
        if (picture := self.picture) is not None:
            picture.added = tuple(it for it in picture.added if it.key != key)
            self.problems.pop("model", None)

    def drop_picture(self) -> None:
        """Also stops all work on it."""
        if self.picture is not None:
            self.picture.stop_job()
            for task in self.picture.steps:
                task.cancel()
        self.picture = None

    def use(self, tool: Tool) -> None:
        self.tool = tool
        if tool == "joint":
            self._later(Step("Fitting the body", changes=False), self._show_skeleton)

    def choose(self, choice: Choice) -> None:
        step = Step("Outlining the person", next(iter(choice.point), None))
        self._later(step, lambda picture: self._choose(picture, choice))

    def click(self, at: Point, reach: float) -> None:
        """`reach` is a marker's radius, in the photo's pixels like `at`."""
        if (tool := self.tool) == "joint":
            return None
        if tool not in ("add", "remove"):
            return self.choose(Choice(point=(at,)))

        async def correct(picture: Picture) -> None:
            before = picture.selection
            if (choice := before.corrected(at, reach, tool == "add")) != before.choice:
                outline = await self.workers.outline(picture.photo, choice)
                picture.selections.append(
                    replace(before, choice=choice, outline=outline, skeleton={})
                )

        self._later(Step("Correcting the mask", at), correct)

    def move(self, joint: str, to: Point | None) -> None:
        """Without a place, the joint is left to the fit again."""
        moved = {joint: to} if to else {}

        async def refit(picture: Picture) -> None:
            before = picture.selection
            placed = {name: at for name, at in before.placed.items() if name != joint} | moved
            if placed != before.placed:
                after = await self._with_skeleton(picture, replace(before, placed=placed))
                picture.selections.append(after)

        self._later(Step("Fitting the body", moved=moved), refit)

    def undo(self) -> None:
        async def go_back(picture: Picture) -> None:
            if len(picture.selections) > 1:
                self._leave(picture, picture.selections.pop())
                await self._show_skeleton(picture)

        self._later(Step("Going back"), go_back)

    def make(self) -> None:
        """Reconstructs once the clicks so far are done, in place of any earlier job."""
        if (picture := self.picture) is None or self.is_making_this:
            return
        self.problems.clear()
        picture.stop_job()
        picture.job = job = Job()
        job.task = asyncio.create_task(self._make(picture, job))

    async def _make(self, picture: Picture, job: Job) -> None:
        place: Place = "height"
        try:
            async with picture.turn:
                options = self.settings.options()
                place = "model"
                job.order = order = Order(picture.selection, self.settings, picture.added)
            options |= order.selection.options
            if order.added:
                options["also"] = [FurtherPhoto(it.name, it.photo) for it in order.added]
            human = await self.workers.reconstruct(
                picture.photo, options, picture.cache, job.progress
            )
            made = Made(order, human, await asyncio.to_thread(_radius, human))
            if picture.shows(order.selection):
                # A model in chosen clothes no longer tells what the guess was.
                chosen = order.settings.wear | self.settings.wear
                kept = {part: guess for part, guess in picture.guessed.items() if part in chosen}
                picture.guessed = guessed_garments(human.report) | kept
            picture.made = made
        except Exception as error:
            self.problems[place] = _line(error)
        picture.job = None

    async def _choose(self, picture: Picture, choice: Choice) -> None:
        """A click on the person who is chosen keeps their corrections."""
        outline = await self.workers.outline(picture.photo, choice)
        before = picture.selections[-1] if picture.selections else None
        if before is None or choice.box is not None or not before.shows(outline):
            picture.selections.append(Selection(choice, outline, outline))
            if before is not None:
                self._leave(picture, before)

    async def _show_skeleton(self, picture: Picture) -> None:
        if self.tool == "joint" and not picture.selection.skeleton:
            picture.selections[-1] = await self._with_skeleton(picture, picture.selection)

    async def _with_skeleton(self, picture: Picture, selection: Selection) -> Selection:
        """The next model takes this body from the cache."""
        options = selection.options | self.settings.body_options()
        skeleton = await self.workers.joints(picture.photo, options, picture.cache)
        return replace(selection, skeleton=skeleton)

    def _leave(self, picture: Picture, selection: Selection) -> None:
        """The clothes that were chosen for one person are not the next one's."""
        if not picture.shows(selection):
            picture.guessed, self.settings = {}, replace(self.settings, wear={})

    def _later(self, step: Step, work: Callable[[Picture], Awaitable[None]]) -> None:
        """Work that fails changes nothing."""
        if (picture := self.picture) is None:
            return

        async def run() -> None:
            async with picture.turn:
                try:
                    await work(picture)
                except Exception as error:
                    self.problems["photo"] = _line(error)
                    if picture.job is not None and picture.job.order is None:
                        picture.stop_job()  # or it would be of the earlier choice
                        self.problems["model"] = "no model was made, as the step before it failed"
                del picture.steps[task]

        self.problems.clear()
        picture.steps[task := asyncio.create_task(run())] = step


def _radius(human: Human) -> float:
    (character,) = human.characters.values()
    vertices = character.surface.vertices
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    return float(np.linalg.norm(vertices - centre, axis=1).max())


def _line(error: Exception) -> str:
    if isinstance(error, OAHumanError):
        return str(error)
    logging.getLogger(__name__).error("a request from the page failed", exc_info=error)
    return "this failed for a reason that is not your photo's; see the server's log"
