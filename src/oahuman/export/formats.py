"""Picks a model's format by its path's suffix."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from oahuman.export.character import Character
from oahuman.export.glb import assets_of, glb
from oahuman.export.obj import obj_companions, obj_files
from oahuman.export.ply import ply

MODEL_SUFFIXES = (".glb", ".obj", ".ply")


def model_files(
    characters: Mapping[str, Character], path: Path, generator: str
) -> dict[Path, bytes]:
    """The contents of the model's file and of its companions."""
    if path.suffix.lower() == ".obj":
        return obj_files(characters, path, generator)
    if path.suffix.lower() == ".ply":
        return {path: ply(characters.values(), generator)}
    return {path: glb(assets_of(characters, generator), generator)}


def companions(path: Path, names: Iterable[str]) -> list[Path]:
    """The other files that a model of the named characters needs."""
    return obj_companions(path, names) if path.suffix.lower() == ".obj" else []
