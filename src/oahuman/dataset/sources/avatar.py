"""Rigged GLB avatars and scans, as people of a prepared set."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from PIL import Image

from oahuman import mesh
from oahuman.dataset.items import Item
from oahuman.dataset.sources import islands, labelling, tidying
from oahuman.dataset.sources.anchoring import (
    bind_person,
    find_anchors,
    require_adult,
    require_free_arms,
)
from oahuman.dataset.sources.preview import Preview
from oahuman.dataset.sources.quilting import NAPE, quilt
from oahuman.dataset.sources.rig import body_inside, with_arms_lowered, with_standard_bones
from oahuman.dataset.sources.rigged import RiggedMesh, read_rigged
from oahuman.errors import InputError
from oahuman.mannequin import Mannequin

UNTEXTURED = {"untextured": np.ones(1, bool)}
"""The extras of a person who came with no colours at all, and is painted `PLAIN` by label."""
PLAIN = np.array(
    [(0, 0, 0), (62, 46, 36), (205, 158, 132), (120, 132, 146), (56, 66, 92), (70, 62, 56)]
)
_HATS = "helmet|hat|keffiyeh"
_PREVIEW_EXPOSURE = 0.88  # previews are lit to white, which no cloth or skin is


@dataclass(frozen=True)
class Detail:
    """How much of a person is kept."""

    faces: int = 11_000
    """More are thinned to about this many."""
    texture_size: int = 512
    own_pose: bool = False
    """Whether the pose that the person came in is worth keeping, as a real person's is."""


COMPACT = Detail()
FULL = Detail(faces=60_000, texture_size=1024, own_pose=True)


def read_avatar(path: Path, source: str, detail: Detail = COMPACT) -> Item:
    """An avatar without textures takes its colours from previews/<name>.jpg beside it."""
    avatar = read_rigged(path)
    try:
        return _convert(avatar, path, source, detail)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def _convert(avatar: RiggedMesh, path: Path, source: str, detail: Detail) -> Item:
    whole = with_standard_bones(avatar)
    require_adult(path.stem, float(np.ptp(whole.vertices[:, 1])))
    avatar = tidying.without_clutter(whole)
    textured = any(material.texture is not None for material in avatar.materials)
    picture = path.parent / "previews" / f"{path.stem}.jpg"
    preview = None
    if not textured and picture.exists():
        shown = whole.faces[~whole.made_of(f"{tidying.CARDS}|glasses")]
        preview = Preview.aligned(picture, whole.vertices, shown)
    else:
        avatar = with_arms_lowered(avatar)

    body = body_inside(avatar)
    anchors = find_anchors(avatar.vertices, avatar.faces, body, avatar.weights)
    places = Mannequin.load().canonical[anchors][avatar.faces].mean(axis=1)
    colours, known = _face_colours(avatar, preview, textured)
    labelling.require_dressed(places, colours, known)
    hair = avatar.made_of(f"hair|{tidying.CARDS}")
    labels = labelling.label_faces(
        avatar.vertices, avatar.faces, places, colours, known, hair, avatar.made_of(_HATS)
    )

    zoom = np.where((places[:, 1] > 1.45) & ~hair, 1.5 if preview else 2.2, 1.0)
    avatar, kept = tidying.simplified(avatar, labels, zoom, detail.faces)
    labels, places = labels[kept], places[kept]
    uv = islands.pack(avatar.vertices, avatar.faces, avatar.uv, zoom[kept], detail.texture_size)
    texels = islands.Texels.of(uv, avatar.faces, detail.texture_size)
    if textured:
        painted = _from_textures(avatar, texels.face, texels.blend(avatar.uv), detail.texture_size)
    elif preview:
        points = texels.blend(avatar.vertices)
        normals = mesh.unit(texels.blend(mesh.vertex_normals(avatar.vertices, avatar.faces)))
        regions = _regions(avatar, places)[texels.face]
        painted = _PREVIEW_EXPOSURE * quilt(preview, points, normals, labels[texels.face], regions)
    else:
        painted = PLAIN[labels[texels.face]]
    texture = texels.paint(painted)
    item = bind_person(
        path.stem, source, body, avatar.vertices, avatar.faces, uv, texture, labels, avatar.weights
    )
    require_free_arms(item)
    extras = {} if textured or preview else UNTEXTURED
    return replace(item, own_pose=body if detail.own_pose else None, extras=extras)


def _face_colours(
    avatar: RiggedMesh, preview: Preview | None, textured: bool
) -> tuple[labelling.Colours, labelling.Mask]:
    every = np.arange(len(avatar.faces))
    if preview:
        centres = avatar.vertices[avatar.faces].mean(axis=1)
        colours, trust = preview.look_up(centres, mesh.face_normals(avatar.vertices, avatar.faces))
        return colours, trust > 0.4
    colours = _from_textures(avatar, every, avatar.uv[avatar.faces].mean(axis=1), 512)
    return colours, np.full(len(every), textured)


def _from_textures(
    avatar: RiggedMesh, faces: Int[np.ndarray, " n"], uv: Float[np.ndarray, "n 2"], size: int
) -> Float[np.ndarray, "n 3"]:
    """The colours at some places on some faces, with no finer detail than `size` texels hold."""
    colours = np.full((len(faces), 3), 128, np.float32)
    for index, material in enumerate(avatar.materials):
        if material.texture is not None:
            own = avatar.face_materials == index
            image = Image.fromarray(
                islands.with_gutters(material.texture, avatar.uv, avatar.faces[own])
            )
            image.thumbnail((round(1.25 * size),) * 2, Image.Resampling.LANCZOS)
            colours[own[faces]] = mesh.sample(np.asarray(image), uv[own[faces]] % 1 * image.size)
    return colours


def _regions(avatar: RiggedMesh, places: labelling.Places) -> Int[np.ndarray, " f"]:
    """Sleeves may differ from a waistcoat and a hat from hair; a face is no patch for a nape."""
    x, y, z = np.abs(places[:, 0]), places[:, 1], places[:, 2]
    hand, arm, face = x > 0.7, (x > 0.19) & (y > 1.2), (y > 1.52) & (z > 0.1)
    nape = (y > 1.52) & (y < 1.625) & (z < 0.07) & ~avatar.made_of(tidying.CARDS)
    island = avatar.islands
    share = (np.bincount(island, arm) / np.bincount(island))[island]
    arm = (arm | (share > 0.8)) & (share > 0.2)
    return np.select([avatar.made_of(_HATS), hand, arm, face, nape], [1, 2, 3, 4, NAPE])
