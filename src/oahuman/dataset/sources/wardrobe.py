"""Reads a MakeHuman wardrobe into items on the mean mannequin.

What a garment is comes from where it lies on the body. Only coats and short hair, which lie
where dresses and hats do, are known by their paths.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Int, UInt8
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.dataset.garments import anatomy
from oahuman.dataset.garments.hull import Hull, from_axis
from oahuman.dataset.items import Item, Kind
from oahuman.dataset.sources.complexion import paint_face
from oahuman.dataset.sources.headwear import solidify
from oahuman.dataset.sources.makehuman import Asset, read_asset, read_material
from oahuman.errors import InputError
from oahuman.mannequin import SHAPES, Mannequin, Part
from oahuman.mesh.topology import linked
from oahuman.records import Covering

NOT_WORN = {"eyebrows", "eyelashes", "eyes", "teeth", "tongue", "genitals", "proxymeshes"}
MINORS = ("baby", "child", "kid", "teen")
SMALLEST_BARE_PATCH = 60  # vertices

# Heights on the mean mannequin, in metres above its hips joint.
NECK, CHEST, WAIST, TOP_HEM, MID_THIGH, KNEE, ANKLE = 0.52, 0.3, 0.07, -0.035, -0.27, -0.44, -0.86

Labels = UInt8[np.ndarray, " f"]


def find_wearables(folder: Path) -> list[Path]:
    """The clothes, hair and skins under a folder laid out as MakeHuman's assets are."""
    skins = [path for path in folder.rglob("*.mhmat") if "skins" in path.parts]
    paths = [*folder.rglob("*.mhclo"), *skins]
    return sorted(path for path in paths if not NOT_WORN & set(path.relative_to(folder).parts))


def read_wearable(path: Path, source: str) -> Item:
    """A .mhclo garment, hat or head of hair, or a .mhmat skin."""
    if path.suffix == ".mhmat":
        return _read_skin(path, source)
    asset = read_asset(path)
    kind = _kind(asset, path)
    asset = solidify(asset) if kind in (Kind.HAIR, Kind.HAT) else _opaque_part(asset, path)
    labels = _labels(asset, kind)
    if kind in (Kind.TOP, Kind.OUTFIT):
        asset = _down_to_hips(asset, labels)
    anchors = _anchors(asset.vertices, kind)
    covers = [
        _covered(asset, anchors, chosen)
        for chosen in (labels != Covering.NONE, labels == Covering.TOP, labels == Covering.BOTTOM)
    ]
    if kind == Kind.SHOES and covers[0][np.isin(Mannequin.load().parts, anatomy.FEET)].mean() < 0.6:
        raise InputError(f"{path}: made for a foot of another shape, such as one on a high heel")
    return Item(
        name=path.stem,
        source=source,
        kind=kind,
        loose=kind in (Kind.OUTFIT, Kind.BOTTOM, Kind.COAT) and _ends_in_skirt(asset),
        shape=np.zeros(SHAPES, np.float32),
        vertices=asset.vertices,
        faces=asset.faces,
        uv=asset.uv,
        uv_faces=asset.uv_faces,
        texture=_texture(asset, 384 if kind in (Kind.OUTFIT, Kind.COAT) else 256),
        labels=labels,
        anchors=anchors,
        extras={"covers": np.packbits(covers, axis=1)},
    )


def _read_skin(path: Path, source: str) -> Item:
    if any(word in path.stem.lower() for word in MINORS):
        raise InputError(f"{path}: not an adult's skin")
    texture = paint_face(read_material(path), np.random.default_rng(zlib.crc32(path.stem.encode())))
    no_faces = np.zeros((0, 3), np.int32)
    return Item(
        name=path.stem,
        source=source,
        kind=Kind.SKIN,
        loose=False,
        shape=np.zeros(SHAPES, np.float32),
        vertices=np.zeros((0, 3), np.float32),
        faces=no_faces,
        uv=np.zeros((0, 2), np.float32),
        uv_faces=no_faces,
        texture=texture,
        labels=np.zeros(0, np.uint8),
        anchors=np.zeros(0, np.int32),
    )


def _kind(asset: Asset, path: Path) -> Kind:
    x, y, _ = asset.vertices.T
    trunk = y[np.abs(x) < 0.25]
    low, high = trunk.min(initial=np.inf), y.max()
    crown = Mannequin.load().template[:, 1].max()
    if high > crown - 0.02:
        return Kind.HAIR if "hair" in path.parts[-3:] or (low < NECK + 0.08) else Kind.HAT
    if high < KNEE and low < ANKLE:
        return Kind.SHOES
    if high > CHEST and low < WAIST + 0.1:
        if "coat" in path.stem.lower():
            return Kind.COAT
        return Kind.OUTFIT if low < -0.2 or _has_shorts(asset) else Kind.TOP
    if -0.05 < high < CHEST and (low < MID_THIGH or _ends_in_skirt(asset)):
        return Kind.BOTTOM
    raise InputError(f"{path}: neither street clothes, shoes, a hat nor hair")


def _ends_in_skirt(asset: Asset) -> bool:
    skirt = anatomy.find_skirt(asset.vertices, asset.faces, Mannequin.load().joint_template)
    return bool(skirt[asset.vertices[:, 1].argmin()])


def _has_shorts(asset: Asset) -> bool:
    """Whether cloth passes under the crotch."""
    x, y, z = asset.vertices.T
    return bool(((np.abs(x) < 0.02) & (y < 0) & (np.abs(z - 0.02) < 0.03)).any())


def _opaque_part(asset: Asset, path: Path) -> Asset:
    """Without the faces that are mostly transparent, and with no vertex doubled."""
    probes = (np.eye(3) + 1 / 3) / 2 @ asset.uv[asset.uv_faces]
    vertices, _, index = mesh.weld(asset.vertices, asset.faces)
    faces = index[asset.faces]
    kept = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    kept &= asset.colours(probes)[..., 3].mean(axis=1) > 40
    if not kept.any():
        raise InputError(f"{path}: its texture is wholly transparent")
    (used, faces), (used_uv, uv_faces) = map(mesh.compact, (faces[kept], asset.uv_faces[kept]))
    return Asset(vertices[used], faces, asset.uv[used_uv], uv_faces, asset.texture)


def _labels(asset: Asset, kind: Kind) -> Labels:
    whole = {Kind.BOTTOM: Covering.BOTTOM, Kind.SHOES: Covering.SHOES}
    whole |= {Kind.HAIR: Covering.HAIR, Kind.HAT: Covering.HAIR}
    if kind != Kind.OUTFIT:
        return np.full(len(asset.faces), whole.get(kind, Covering.TOP), np.uint8)
    # Panels of cloth keep one label where they can; one that runs on from chest to legs is split.
    heights = asset.vertices[asset.faces, 1].mean(axis=1)
    lower = (heights < WAIST) & (np.abs(asset.vertices[asset.faces[:, 0], 0]) < 0.36)
    for faces in (asset.uv_faces, asset.faces):
        pieces = mesh.components(faces, faces.max() + 1)[faces[:, 0]]
        index = np.arange(pieces.max() + 1)
        low, high = (
            np.asarray(extreme(heights, pieces, index))[pieces]
            for extreme in (ndimage.minimum, ndimage.maximum)
        )
        settled = (low > -0.2) | (high < CHEST - 0.1)
        lower = np.where(settled, high + low < 2 * WAIST, lower)
    return np.where(lower, Covering.BOTTOM, Covering.TOP).astype(np.uint8)


def _down_to_hips(asset: Asset, labels: Labels) -> Asset:
    """Lengthens a top that would leave the waist bare above low trousers."""
    mannequin, count = Mannequin.load(), len(asset.vertices)
    top = anatomy.marked_by(asset.faces[labels == Covering.TOP], count)
    if (top & anatomy.marked_by(asset.faces[labels == Covering.BOTTOM], count)).any():
        return asset
    trunk = top & ~np.isin(mannequin.parts[_anchors(asset.vertices, Kind.TOP)], anatomy.ARM_PARTS)
    points = asset.vertices[trunk]
    outward, radius = from_axis(points)
    sectors = np.rint(np.arctan2(outward[:, 0], outward[:, 2]) * 4 / np.pi).astype(int) % 8
    hem = max(points[sectors == sector, 1].min() for sector in np.unique(sectors))
    if hem <= TOP_HEM:
        return asset
    body = Hull.around(mannequin.template[~np.isin(mannequin.parts, anatomy.ARM_PARTS)], 0.6)
    start = max(CHEST - 0.04, hem + 0.05)
    drop = (hem - TOP_HEM) * np.clip((start - points[:, 1]) / (start - hem), 0, 1)
    lowered = points - drop[:, None] * np.array([0, 1, 0], np.float32)
    vertices = asset.vertices.copy()
    grown = radius * (body.radius(lowered) / body.radius(points) - 1)
    vertices[trunk] = lowered + outward * grown[:, None]
    return replace(asset, vertices=vertices)


def _anchors(points: mesh.Vertices, kind: Kind) -> Int[np.ndarray, " v"]:
    """The nearest body vertex among those that may carry this kind: a cuff ignores the thumb."""
    mannequin = Mannequin.load()
    worn_on: dict[Kind, Sequence[int]] = {
        Kind.HAT: [Part.HEAD],
        Kind.HAIR: [Part.HEAD, Part.NECK, Part.CHEST, Part.HIPS],
        Kind.SHOES: anatomy.LEG_PARTS,
    }
    clothed = sorted(set(Part) - {Part.HEAD, *anatomy.HANDS, *anatomy.FEET})
    carriers = np.flatnonzero(np.isin(mannequin.parts, worn_on.get(kind, clothed)))
    return carriers[KDTree(mannequin.template[carriers]).query(points)[1]].astype(np.int32)


def _covered(
    asset: Asset, anchors: Int[np.ndarray, " v"], chosen: Bool[np.ndarray, " f"]
) -> anatomy.Mask:
    """The mannequin's vertices that look out at the chosen faces, straight on and aslant."""
    mannequin, normals, faces = Mannequin.load(), anatomy.body_normals(), asset.faces[chosen]
    covered = np.full(len(normals), len(faces) > 0)
    if not len(faces):
        return covered
    origins = mannequin.template - 0.012 * normals
    across = mesh.unit(np.cross(normals, np.array([0.3, 0.8, 0.5], np.float32)))
    along = np.cross(normals, across)
    for slant in (0 * across, across, -across, along, -along):
        rays = mesh.unit(normals + 0.5 * slant)
        distance, face = mesh.first_hits(origins, rays, asset.vertices, faces)
        # A bare arm looks out at the vest beside it, which is not its cover.
        under = anchors[faces[face, 0]]
        covered &= (distance < 0.25) & ((normals[under] * normals).sum(axis=1) > -0.1)
    # Creases such as the armpits fail that test, and leave small bare islands.
    edges = mesh.edges(mannequin.faces)
    patches = linked(edges[~covered[edges].any(axis=1)], len(covered))
    return np.bincount(patches)[patches] < SMALLEST_BARE_PATCH


def _texture(asset: Asset, size: int) -> UInt8[np.ndarray, "size size 3"]:
    """Texels that no face shows take the nearest colour, which neither bleeds nor costs bytes."""
    pixels = np.array(Image.fromarray(asset.texture).resize((size, size), Image.Resampling.BOX))
    shown = mesh.rasterize_uv(asset.uv, asset.uv_faces, size).mask & (pixels[..., 3] > 40)
    nearest = ndimage.distance_transform_edt(~shown, return_distances=False, return_indices=True)
    return np.ascontiguousarray(pixels[*nearest, :3])
