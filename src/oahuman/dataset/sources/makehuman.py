"""MakeHuman's files: a .mhclo fits an .obj to the base mesh, and a .mhmat names its texture."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int, UInt8
from PIL import Image

from oahuman import mesh
from oahuman.errors import InputError
from oahuman.mannequin import Mannequin

DECIMETRE = 0.1


@dataclass(frozen=True, eq=False)
class Asset:
    """A mesh on the mean mannequin, in the bind pose."""

    vertices: mesh.Vertices
    faces: mesh.Faces
    uv: Float[np.ndarray, "t 2"]
    uv_faces: mesh.Faces
    texture: UInt8[np.ndarray, "h w 4"]

    def colours(self, uv: Float[np.ndarray, "*points 2"]) -> Float[np.ndarray, "*points 4"]:
        return mesh.sample(self.texture, uv * self.texture.shape[1::-1])


def read_asset(path: Path) -> Asset:
    try:
        lines = _lines(path)
        settings = {words[0]: words[1:] for words in lines if not words[0].isdigit()}
        vertices = _fit(lines, settings)
        uv, corners = _read_obj(path.parent / " ".join(settings["obj_file"]))
        texture = read_material(path.parent / " ".join(settings["material"]))
        if corners[..., 0].max() >= len(vertices) or corners[..., 1].max() >= len(uv):
            raise InputError(f"{path}: its .obj has more vertices than it fits")
    except KeyError as error:
        raise InputError(f"{path}: has no {error.args[0]} line") from error
    except (ValueError, IndexError) as error:
        raise InputError(f"{path}: not clothes for MakeHuman's base mesh ({error})") from error
    return Asset(vertices, corners[..., 0].copy(), uv, corners[..., 1].copy(), texture)


def read_material(path: Path) -> UInt8[np.ndarray, "h w 4"]:
    """The diffuse texture of a .mhmat, with its opacity."""
    names = [" ".join(words[1:]) for words in _lines(path) if words[0] == "diffuseTexture"]
    if not names:
        raise InputError(f"{path}: names no diffuse texture")
    try:
        with Image.open(path.parent / names[0]) as image:
            return np.array(image.convert("RGBA"))
    except OSError as error:
        raise InputError(f"{path}: cannot read its texture {names[0]}") from error


def _lines(path: Path) -> list[list[str]]:
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return [words for line in text.splitlines() if (words := line.partition("#")[0].split())]


def _fit(lines: list[list[str]], settings: dict[str, list[str]]) -> mesh.Vertices:
    """Each vertex is one of the base mesh, or a blend of three plus a scaled offset."""
    base, rows = Mannequin.load().source_vertices, []
    for words in lines:
        if words[0] == "delete_verts":
            break
        if words[0].isdigit():
            rows.append(words if len(words) > 1 else [*words * 3, *"100000"])
    table = np.array(rows, np.float64).reshape(len(rows), 9)
    scale = np.full(3, DECIMETRE)
    for axis, name in enumerate(("x_scale", "y_scale", "z_scale")):
        if name in settings:
            first, second, distance = settings[name]
            scale[axis] = abs(base[int(first), axis] - base[int(second), axis]) / float(distance)
    blended = np.einsum("vk,vkc->vc", table[:, 3:6], base[table[:, :3].astype(int)])
    return (blended + table[:, 6:] * scale).astype(np.float32)


def _read_obj(path: Path) -> tuple[Float[np.ndarray, "t 2"], Int[np.ndarray, "f 3 2"]]:
    """UVs, and each corner's vertex and UV. Mesh libraries renumber what a .mhclo counts on."""
    uv, corners = [], []
    for key, *words in _lines(path):
        if key == "vt":
            uv.append((float(words[0]), 1 - float(words[1])))
        elif key == "f":
            ring = [[int(index) - 1 for index in word.split("/")[:2]] for word in words]
            corners += [(ring[0], ring[i], ring[i + 1]) for i in range(1, len(ring) - 1)]
    return np.array(uv, np.float32), np.array(corners, np.int32).reshape(len(corners), 3, 2)
