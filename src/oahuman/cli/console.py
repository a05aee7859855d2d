"""What all commands share: plain lines, progress bars, errors, and common options."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from oahuman.errors import InputError, OAHumanError
from oahuman.pipeline.options import check_device
from oahuman.processes import MOST_WORKERS

FAILED, WRONG_USAGE = 1, 2


def _checked_device(device: str | None) -> str | None:
    if device is not None:
        with one_line_errors(WRONG_USAGE):
            check_device(device)
    return device


Device = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="cpu, cuda, cuda:N or mps.",
        show_default="the best present",
        callback=_checked_device,
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Processes.", show_default=f"one a core, up to {MOST_WORKERS}"
    ),
]
Weights = Annotated[
    str | None,
    typer.Option(
        metavar="DIR_OR_HUB_ID",
        help="Trained weights: a folder, or hf://owner/name.",
        show_default="those shipped",
    ),
]

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def plain(text: str, encoding: str = "utf-8") -> str:
    """One line, in which no character of a file's name can steer the terminal."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def say(line: str) -> None:
    """A result, on standard output; on a terminal it passes above any progress bar."""
    console = err if out.is_terminal and err.is_terminal else out
    console.print(plain(line, console.encoding))


def warn(line: str) -> None:
    err.print(plain(f"warning: {line}", err.encoding), style="yellow")


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


logging.getLogger("oahuman").addHandler(_Warnings(logging.WARNING))


def complain(line: str) -> None:
    err.print(plain(f"error: {line}", err.encoding), style="red")


@contextmanager
def one_line_errors(status: int = FAILED) -> Iterator[None]:
    """Ends the command with a line, not a traceback, for the failures that are not our faults."""
    try:
        yield
    except OAHumanError as error:
        complain(str(error))
        raise typer.Exit(status) from error
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        raise typer.Exit(status) from error


def parse_sections(text: str, known: Collection[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in names:
        if name not in known:
            raise InputError(f"there is no section {name!r}; there are {', '.join(known)}")
    return names


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise OAHumanError(
            f"this needs the {extra} extra: run pip install '.[{extra}]' in oahuman's folder"
        )


def progress_bar(shown: bool = True) -> Progress:
    """On a terminal only, and gone when done."""
    return Progress(
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=err,
        transient=True,
        redirect_stdout=False,
        disable=not (shown and err.is_terminal),
    )
