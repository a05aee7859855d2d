"""What can only be measured in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from oahuman.errors import OAHumanError
from oahuman.evaluation.speed.rows import Row
from oahuman.processes import thread_limits

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Finished:
    seconds: float
    gigabytes: float
    """The peak of resident memory. Linux starts it at the parent's, so that must be small."""
    output: str


def python(*arguments: object, status: int = 0, **environment: str) -> Finished:
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=os.environ | environment
    ) as child:
        written, peak = _waited_for(child) if hasattr(os, "wait4") else _watched(child)
    output = written.decode(errors="replace")
    if child.returncode != status:
        last_line = output.strip().rpartition("\n")[2].removeprefix("error: ")
        raise OAHumanError(last_line or f"a measured process ended with {child.returncode}")
    return Finished(time.perf_counter() - start, peak / 1e9, output)


def _waited_for(child: subprocess.Popen[bytes]) -> tuple[bytes, int]:
    """Its output, and the peak of its memory in bytes."""
    written = child.stdout.read() if child.stdout else b""
    _, code, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(code)
    return written, usage.ru_maxrss * _RSS_UNIT


def _watched(child: subprocess.Popen[bytes]) -> tuple[bytes, int]:
    """The same on Windows, which forgets a process's peak when it ends."""
    process, peak = psutil.Process(child.pid), 0
    while True:
        with suppress(psutil.Error):
            # There, a virtual environment's python only starts the real one.
            for one in (process, *process.children(recursive=True)):
                memory = one.memory_info()
                peak = max(peak, getattr(memory, "peak_wset", memory.rss))
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=0.1)[0], peak


def reconstruct(
    photo: Path, flags: list[str], compiled: bool = True
) -> tuple[Finished, dict[str, float]]:
    """One `oahuman reconstruct`, and its seconds by stage. Unless `compiled`, numba starts cold."""
    with tempfile.TemporaryDirectory() as folder:
        results, cache = Path(folder, "results"), {"NUMBA_CACHE_DIR": str(Path(folder, "numba"))}
        command = ["-m", "oahuman", "reconstruct", photo, "-o", results, *flags]
        finished = python(*command, status=0, **({} if compiled else cache))
        stages = json.loads(next(results.glob("*.json")).read_text())["seconds"]
    return finished, stages | {
        "imports, loading and files": finished.seconds - sum(stages.values())
    }


def reconstruct_copies(photo: Path, count: int, flags: list[str]) -> Finished:
    """`oahuman reconstruct` on a folder that holds the photo so many times."""
    with tempfile.TemporaryDirectory() as folder:
        for index in range(count):
            shutil.copyfile(photo, Path(folder, f"{index}{photo.suffix}"))
        return python("-m", "oahuman", "reconstruct", folder, "-o", Path(folder, "results"), *flags)


def help_rows() -> list[Row]:
    rows = []
    for name, arguments, status in (
        ("oahuman --help", ["--help"], 0),
        ("A usage error", ["reconstruct", "photo.jpg", "--faces", "1"], 2),
    ):
        finished = python("-X", "importtime", "-m", "oahuman", *arguments, status=status)
        modules = [line.rpartition("|")[2].strip() for line in finished.output.splitlines()]
        rows.append(Row(name, finished.seconds))
        rows.append(Row(f"{name}, imports of torch", modules.count("torch"), "", most=0))
    return rows


def samples_rows(prepared: Path) -> list[Row]:
    finished = python(
        "-m", "oahuman.evaluation.speed.samples", prepared, status=0, **thread_limits(1)
    )
    small, large = map(float, finished.output.split()[-2:])
    unit = "a second on one core"
    return [
        Row("Geometry samples, pictures of 256 px", small, unit, least=30),
        Row("Geometry samples, pictures of 512 px", large, unit),
    ]
