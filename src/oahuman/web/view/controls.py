"""Pieces that both halves use. A control's `data-kind`, `name` and `value` are its gesture."""

from collections.abc import Mapping
from html import escape

from oahuman.photo import Photo
from oahuman.web.visit import Job, Place, Visit

STAGES = {
    "perception": "Looking at the person",
    "body": "Fitting the whole body",
    "matching": "Finding them in the other photos",
    "outfit": "Working out the clothes",
    "geometry": "Completing the clothed shape",
    "surface": "Building and rigging the mesh",
    "texture": "Painting the unseen sides",
    "export": "Measuring the result",
}


def switch(title: str, labels: Mapping[str, str], chosen: str, kind: str, name: str = "") -> str:
    """A button for each value in `labels`, of which one is pressed."""
    buttons = "".join(
        f'<button data-kind="{kind}" name="{name}" value="{value}" '
        f'aria-pressed="{str(value == chosen).lower()}">{label}</button>'
        for value, label in labels.items()
    )
    return f'<div class="switch" role="group" aria-label="{title}">{buttons}</div>'


def field(title: str, control: str) -> str:
    return f'<div class="field"><span>{title}</span>{control}</div>'


def position(photo: Photo, x: float, y: float) -> str:
    """The style that puts an element on a pixel of the photo."""
    return f"left:{x / photo.width:.2%};top:{y / photo.height:.2%}"


def problems(visit: Visit, *places: Place) -> str:
    lines = [escape(visit.problems[place]) for place in places if place in visit.problems]
    alerts = "".join(f'<p class="problem" role="alert">{line}</p>' for line in lines)
    return f'<div class="problems">{alerts}</div>'


def job_in_words(visit: Visit, job: Job) -> str:
    if job.order is None and visit.picture and visit.picture.steps:
        return f"Waiting for the {'pose' if visit.tool == 'joint' else 'outline'}"
    if ahead := visit.workers.ahead_of(job.progress):
        return f"Waiting: number {ahead + 1} in the queue"
    return STAGES.get(job.progress.stage, "Starting")
