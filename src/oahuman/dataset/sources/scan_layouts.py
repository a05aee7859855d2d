"""Finds the static scans in a folder, each with the body mesh that was fitted to it.

THuman2.0      <any>/0000/0000.obj              <any>/0000/mesh_smplx.obj, smplx_param.pkl
CustomHumans   mesh/<take>/mesh-f00101.obj      smplx/<take>/mesh-f00101_smpl.obj
2K2K           <any>/00012/00012.ply or .obj    <any>/00012/smplx10475_rigid_mesh.obj
Others         <any>/<name>.ply, .obj or .glb   <any>/<name>_smpl.obj or smpl/<name>.obj
"""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oahuman.errors import InputError

SUFFIXES = (".obj", ".ply", ".glb")
RESOLUTION = re.compile(r"\d+[KM]", re.IGNORECASE)
"""The name of a folder of copies, such as 1M or 100K."""
_PARAMETERS = "smplx_param.pkl"
_BODY_STEM = re.compile(r"smpl-?x?(.*_rigid_mesh)?", re.IGNORECASE)
_BODY_SUFFIX = re.compile(r"[_-]smpl-?x?$", re.IGNORECASE)
_BODY_FOLDER = re.compile(r"(^|[_ -])smpl-?x?($|[_ -])", re.IGNORECASE)


@dataclass(frozen=True)
class ScanFiles:
    name: str
    mesh: Path
    body: Path | None = None
    """An SMPL or SMPL-X mesh in the scan's own frame."""
    parameters: Path | None = None
    """THuman2.0's fit, which holds the scale of each scan."""


def find_scans(folder: Path, elsewhere: Mapping[str, list[Path]] = {}) -> list[ScanFiles]:
    """Of files that differ only in suffix or in resolution, as 2K2K's do, the smallest is taken.

    A scan with no body in `folder` gets the one of its name from `elsewhere`.
    """
    scans, bodies = _meshes(folder)
    scales = {path.parent.name: path for path in folder.rglob(_PARAMETERS)}
    found = []
    for name, paths in scans.items():
        homes = {_home(path, folder) for path in paths}
        for home in sorted(homes):
            copies = [path for path in paths if _home(path, folder) == home]
            smallest = min(copies, key=lambda path: path.stat().st_size)
            fits = bodies[name] or elsewhere.get(name, [])
            # Namesakes in different folders are different people; each one's body lies beside it.
            if len(homes) > 1:
                fits = [path for path in bodies[name] if _home(path, folder) == home]
            beside = (path.with_name(_PARAMETERS) for path in (*fits[-1:], smallest))
            parameters = next(filter(Path.exists, beside), scales.get(name))
            unique = name if len(homes) == 1 else "_".join([*home, name])
            found.append(ScanFiles(unique, smallest, fits[-1] if fits else None, parameters))
    return found


def lone_bodies(folders: Iterable[Path]) -> dict[str, list[Path]]:
    """By name, those whose folder lacks their scan: a set's bodies are often another download."""
    found = defaultdict[str, list[Path]](list)
    for scans, bodies in map(_meshes, folders):
        for name in bodies.keys() - scans.keys():
            found[name] += bodies[name]
    return found


def _meshes(folder: Path) -> tuple[dict[str, list[Path]], dict[str, list[Path]]]:
    """The scans and the bodies, by the name of their person."""
    scans, bodies = defaultdict[str, list[Path]](list), defaultdict[str, list[Path]](list)
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            folders = path.relative_to(folder).parts[:-1]
            is_body = (
                _BODY_SUFFIX.search(path.stem)
                or _BODY_STEM.fullmatch(path.stem)
                or _BODY_STEM.fullmatch(folder.name)
                or any(map(_BODY_FOLDER.search, folders))
            )
            (bodies if is_body else scans)[_name(path)].append(path)
    return scans, bodies


def _name(path: Path) -> str:
    stem = _BODY_SUFFIX.sub("", path.stem)
    if stem == "mesh" or _BODY_STEM.fullmatch(path.stem):
        return path.parent.name
    return f"{path.parent.name}_{stem}" if re.fullmatch(r"mesh-f\d+", stem) else stem


def _home(path: Path, folder: Path) -> tuple[str, ...]:
    """A file's folders, less those that name a resolution."""
    folders = path.relative_to(folder).parts[:-1]
    return tuple(name for name in folders if not RESOLUTION.fullmatch(name))


class _ArraysOnly(pickle.Unpickler):
    """A pickle may name any function to call; this one may only build arrays."""

    def find_class(self, module: str, name: str) -> Any:
        arrays = module.split(".")[0] == "numpy" and name in ("ndarray", "dtype", "scalar")
        builders = module.startswith(("numpy.core.", "numpy._core.")) and name in (
            "_reconstruct",
            "_frombuffer",
        )
        if arrays or builders or (module, name) == ("_codecs", "encode"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it holds a {module}.{name}")


def metres_per_unit(parameters: Path) -> float:
    """THuman2.0 scaled each scan, and its body with it, by the fit's `scale`."""
    try:
        with parameters.open("rb") as file:
            return 1 / float(np.ravel(_ArraysOnly(file, encoding="latin1").load()["scale"])[0])
    except (
        OSError,
        EOFError,
        pickle.UnpicklingError,
        LookupError,
        TypeError,
        ValueError,
        ZeroDivisionError,
    ) as error:
        raise InputError(f"{parameters.name} gives no scale ({error}); pass --units") from error
