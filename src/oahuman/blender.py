"""Runs a script in Blender, without a window."""

import os
import shutil
import subprocess
from pathlib import Path

from oahuman.errors import OAHumanError


def run_blender(script: Path, *arguments: Path, program: str = "blender") -> None:
    if (found := shutil.which(program)) is None:
        raise OAHumanError(f"{program} was not found; install Blender, or say where it is")
    # A Blender built on the system's Python takes the first python on the PATH for its own.
    folders = [str(Path(found).resolve().parent), *os.get_exec_path()]
    environment = {name: value for name, value in os.environ.items() if name[:6] != "PYTHON"}
    environment["PATH"] = os.pathsep.join(folders)
    options = ["--background", "--factory-startup", "--python-exit-code", "1"]
    run = subprocess.run(
        [found, *options, "--python", script, "--", *(path.absolute() for path in arguments)],
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if run.returncode:
        causes = [line for line in (run.stdout + run.stderr).splitlines() if "Error: " in line]
        told = [line for line in causes if "script failed" not in line]
        raise OAHumanError(f"Blender failed: {told[-1] if told else f'status {run.returncode}'}")
