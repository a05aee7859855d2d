"""Runs Blender, without a window, to make an FBX."""

import tempfile
from pathlib import Path

from oahuman.blender import run_blender
from oahuman.errors import InputError
from oahuman.export.glb import glb
from oahuman.export.glb_reading import format_version, read_assets
from oahuman.files import write_atomically

SCRIPT = Path(__file__).parent / "blender" / "to_fbx.py"


def convert(model: Path, fbx: Path, program: str = "blender", overwrite: bool = False) -> None:
    version = format_version(model)
    if fbx.suffix.lower() != ".fbx":
        raise InputError(f"{fbx} must end in .fbx")
    if fbx.exists() and not overwrite:
        raise InputError(f"{fbx} already exists; pass --overwrite to replace it")
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / fbx.name
        if version == 1:  # its bones do not have Mixamo's axes yet
            made.with_suffix(".glb").write_bytes(glb(read_assets(model), "oahuman"))
            model = made.with_suffix(".glb")
        run_blender(SCRIPT, model, made, program=program)
        write_atomically(fbx, made.read_bytes())
