"""Runs Blender, without a window, to make an FBX."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from oahuman.errors import InputError, OAHumanError
from oahuman.files import write_atomically

SCRIPT = Path(__file__).parent / "blender" / "to_fbx.py"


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


def convert(glb: Path, fbx: Path, program: str = "blender", overwrite: bool = False) -> None:
    with glb.open("rb") as file:
        if file.read(4) != b"glTF":
            raise InputError(f"{glb} is not a GLB file")
    if fbx.suffix.lower() != ".fbx":
        raise InputError(f"{fbx} must end in .fbx")
    if fbx.exists() and not overwrite:
        raise InputError(f"{fbx} already exists; pass --overwrite to replace it")
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / fbx.name
        run_blender(SCRIPT, glb, made, program=program)
        write_atomically(fbx, made.read_bytes())
