"""Pictures of characters, from the one rasteriser."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageOps

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.export.character import Character

Look = Literal["colour", "normals"]

_LIGHT = mesh.unit(np.array([-0.3, 0.45, 0.85], np.float32))
"""In the view's axes. It shades only lightly, since textures hold light of their own."""
_COMPLETED = (150, 30, 130), (255, 170, 240)  # for black, and for white


def tinted(character: Character) -> Character:
    """The character with all that the photo did not show in shades of magenta."""
    colour = Image.fromarray(character.textures.colour)
    tint = ImageOps.colorize(colour.convert("L"), *_COMPLETED)
    mixed = Image.composite(colour, tint, Image.fromarray(character.textures.observed))
    return replace(character, textures=replace(character.textures, colour=np.asarray(mixed)))


def render(
    characters: Character | Sequence[Character], camera: Camera, look: Look = "colour"
) -> UInt8[np.ndarray, "h w 4"]:
    """RGBA, one sample a pixel. Normals are in the view's axes, with the normal map applied."""
    width, height = camera.width, camera.height
    picture, depth = np.zeros((height * width, 4), np.uint8), np.full(height * width, np.inf, "f4")
    for character in [characters] if isinstance(characters, Character) else characters:
        it = character.surface
        fragments = mesh.rasterize(camera.project(it.vertices), it.faces, width, height)
        at = np.flatnonzero(fragments.depth.ravel() < depth)
        maps = fragments.face, fragments.barycentric, fragments.depth
        seen = mesh.Fragments(*(one.reshape(-1, *one.shape[2:]).take(at, 0)[None] for one in maps))
        if look == "normals":
            colours = 127.5 * (1 + camera.to_view(_mapped_normals(character, seen)))
        else:
            colours = _lit(character, seen, camera)
        opaque = np.full((len(at), 4), 255, np.uint8)
        opaque[:, :3] = colours + 0.5
        picture.view(np.uint32)[at, 0], depth[at] = opaque.view(np.uint32)[:, 0], seen.depth[0]
    return picture.reshape(height, width, 4)


def _looked_up(
    texture: UInt8[np.ndarray, "size size 3"], character: Character, seen: mesh.Fragments
) -> Float[np.ndarray, "n 3"]:
    uv = seen.interpolate(len(texture) * character.surface.uv, character.surface.uv_faces)
    return mesh.sample(texture, uv[0])


def _lit(character: Character, seen: mesh.Fragments, camera: Camera) -> Float[np.ndarray, "n 3"]:
    it = character.surface
    light = 0.74 + 0.26 * (camera.to_view(it.normals) @ _LIGHT).clip(0, 1)
    colours = _looked_up(character.textures.colour, character, seen)
    return colours * seen.interpolate(light, it.faces)[0, :, None]


def _mapped_normals(character: Character, seen: mesh.Fragments) -> Float[np.ndarray, "n 3"]:
    it, tangents = character.surface, character.tangents
    normals = it.normals[character.uv_vertices]
    up = np.cross(normals, tangents[:, :3]) * tangents[:, 3:]
    frames = seen.interpolate(np.stack([tangents[:, :3], up, normals], axis=1), it.uv_faces)[0]
    local = _looked_up(character.textures.normal, character, seen) / 127.5 - 1
    return mesh.unit(np.einsum("na,nab->nb", local, frames))
