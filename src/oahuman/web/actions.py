"""What each gesture on the page does. Every failure becomes one line on it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING, Any

import gradio as gr

from oahuman.errors import InputError, OAHumanError
from oahuman.stopwatch import Progress
from oahuman.web import markup
from oahuman.web.transfer import result_address
from oahuman.web.visit import Choice, Visit, Visits

if TYPE_CHECKING:
    from oahuman.pipeline import Reconstructor

CHOOSE, ADD, REMOVE = "Choose a person", "Add to the mask", "Remove from it"
STAGES = {
    "perception": "Looking at the person",
    "body": "Fitting the whole body",
    "geometry": "Completing the clothed shape",
    "surface": "Building and rigging the mesh",
    "texture": "Painting the unseen sides",
    "export": "Measuring the result",
}

Picture = tuple[Any, str, Any, Any]
"""The photo, its line of trouble, and the buttons that undo and that reconstruct."""
Outcome = tuple[Any, Any]
"""The result's panel, and the address of its model."""


@dataclass(frozen=True)
class Actions:
    reconstructor: "Reconstructor"
    visits: Visits
    _turn: Lock = field(default_factory=Lock)
    """Held by gestures on photos, so that each quick click builds on the one before."""

    def show_photo(self, event: gr.EventData, request: gr.Request) -> tuple[Any, ...]:
        """A `Picture`, an `Outcome` and the tool. A refused file leaves all as it was."""
        page = _page(request)
        if error := getattr(event, "error", ""):
            return *self._picture(page, str(error)), gr.skip(), gr.skip(), gr.skip()
        self.visits.show(page, event.token)
        return *self._picture(page), "", "", CHOOSE

    def find_people(self, request: gr.Request) -> Picture | Any:
        visit = self.visits.on(page := _page(request))
        if visit is None or visit.choices:
            return gr.skip()
        with self._turn, _trouble() as trouble:
            visit.find_people(self.reconstructor)
        return self._picture(page, *trouble)

    def click(self, tool: str, event: gr.EventData, request: gr.Request) -> Picture:
        """The event names a person's number, or a place as shares of the photo's sides."""
        with self._turn, _trouble() as trouble:
            visit = self._visit(request)
            if (person := getattr(event, "person", None)) is not None:
                choice = Choice(person=int(person))
            else:
                photo = visit.photo
                at = round(event.x * photo.width, 1), round(event.y * photo.height, 1)
                if tool == CHOOSE:
                    choice = Choice(point=(at,))
                else:
                    choice = visit.choice.adding(at) if tool == ADD else visit.choice.removing(at)
            visit.choose(self.reconstructor, choice)
        return self._picture(_page(request), *trouble)

    def undo(self, request: gr.Request) -> Picture:
        with self._turn, _trouble() as trouble:
            self._visit(request).undo(self.reconstructor)
        return self._picture(_page(request), *trouble)

    def reconstruct(
        self,
        pose: str,
        lighting: str,
        quality: str,
        height: str,
        request: gr.Request,
        progress: gr.Progress = gr.Progress(),  # noqa: B008  (Gradio finds it by its default)
    ) -> Outcome:
        asked_for = self.visits.on(_page(request))
        with _trouble() as trouble:
            options = {"pose": pose, "lighting": lighting, "quality": quality}
            self._visit(request).reconstruct(
                self.reconstructor, _in_words(progress), height=_metres(height), **options
            )
        visit = self.visits.on(_page(request))
        if visit is not None and visit is not asked_for:  # another photo was dropped meanwhile
            return gr.skip(), gr.skip()
        address = result_address(visit, "glb") if visit and visit.human else ""
        return markup.problem("".join(trouble)) + markup.result(visit), address

    def leave(self, request: gr.Request) -> None:
        self.visits.close(_page(request))

    def _visit(self, request: gr.Request) -> Visit:
        if (visit := self.visits.on(_page(request))) is None:
            raise InputError("the server no longer holds this photo; drop it here again")
        return visit

    def _picture(self, page: str, trouble: str = "") -> Picture:
        visit = self.visits.on(page)
        choices = len(visit.choices) if visit else 0
        buttons = gr.update(interactive=choices > 1), gr.update(interactive=choices > 0)
        return markup.picture(visit), markup.problem(trouble), *buttons


def _page(request: gr.Request) -> str:
    return str(request.session_hash)


def _in_words(progress: gr.Progress) -> Progress:
    return lambda stage, done: progress(done, STAGES[stage])


def _metres(text: str | None) -> float | None:
    try:
        return float(text.replace(",", ".")) if text and text.strip() else None
    except ValueError as error:
        raise InputError(f"the height must be a number of metres, not {text!r}") from error


@contextmanager
def _trouble() -> Iterator[list[str]]:
    """Ends with the list holding the line to show, if anything failed."""
    lines: list[str] = []
    try:
        yield lines
    except OAHumanError as error:
        lines.append(str(error))
    except Exception:
        logging.getLogger(__name__).exception("a request from the page failed")
        lines.append("this failed for a reason that is not your photo's; see the server's log")
