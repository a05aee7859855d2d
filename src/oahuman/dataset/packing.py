"""Items, clips and photos as small integer arrays that compress well, and back."""

import io
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from jaxtyping import Int, Shaped, UInt8
from PIL import Image
from scipy.spatial.transform import Rotation

from oahuman.camera import Camera
from oahuman.dataset.items import Item, Kind
from oahuman.dataset.photos.objects import Backdrop
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.poses.library import Clip
from oahuman.dataset.rendering.swatches import HEIGHT, WIDTH, Swatches
from oahuman.mannequin import Body

Arrays = Mapping[str, np.ndarray]

VERTEX_STEP = 1 / 4096  # metres
UV_STEP = 1 / 4096
ANGLE_STEP = 1 / 256  # radians
TEXTURE_QUALITY, PHOTO_QUALITY = 82, 93


def pack_item(item: Item) -> Arrays:
    arrays = {
        "about": np.array([item.name, item.source, item.kind.value]),
        "loose": np.array(item.loose),
        "shape": item.shape.astype(np.float32),
        "vertices": _to_steps(item.vertices / VERTEX_STEP),
        "faces": _to_steps(item.faces.ravel()),
        "anchors": _to_steps(item.anchors),
        "labels": item.labels.astype(np.uint8),
        "texture": _to_webp(item.texture, TEXTURE_QUALITY),
        **_pack_uv(item),
        **{f"extra.{name}": array for name, array in item.extras.items()},
    }
    if item.own_pose is not None:
        arrays |= _pack_fields("pose", item.own_pose)
    return arrays


def unpack_item(arrays: Arrays) -> Item:
    name, source, kind = arrays["about"].tolist()
    faces = _from_steps(arrays["faces"]).reshape(-1, 3)
    uv_counts = arrays["uv_counts"]
    first_uv = np.cumsum(uv_counts) - uv_counts
    pose = _prefixed(arrays, "pose.")
    return Item(
        name=name,
        source=source,
        kind=Kind(kind),
        loose=bool(arrays["loose"]),
        shape=arrays["shape"],
        vertices=_from_steps(arrays["vertices"]).astype(np.float32) * VERTEX_STEP,
        faces=faces,
        uv=_from_steps(arrays["uv"]).astype(np.float32) * UV_STEP,
        uv_faces=(first_uv[faces] + arrays["uv_choices"]).astype(np.int32),
        texture=_from_webp(arrays["texture"]),
        labels=arrays["labels"],
        anchors=_from_steps(arrays["anchors"]),
        own_pose=Body(**pose) if pose else None,
        extras=_prefixed(arrays, "extra."),
    )


def pack_clip(clip: Clip) -> Arrays:
    turns = Rotation.from_matrix(clip.rotations.reshape(-1, 3, 3)).as_rotvec()
    return {
        "about": np.array([clip.name, clip.source]),
        "turns": _to_steps(turns.reshape(len(clip.rotations), -1) / ANGLE_STEP),
    }


def unpack_clip(arrays: Arrays) -> Clip:
    name, source = arrays["about"].tolist()
    turns = _from_steps(arrays["turns"]) * ANGLE_STEP
    rotations = Rotation.from_rotvec(turns.reshape(-1, 3)).as_matrix().astype(np.float32)
    return Clip(name, source, rotations.reshape(len(turns), -1, 3, 3))


def pack_portrait(portrait: Portrait, quality: int = PHOTO_QUALITY) -> Arrays:
    arrays = {
        "about": np.array([portrait.name, portrait.source]),
        "pixels": _to_webp(portrait.pixels, quality),
        "allowed": portrait.allowed,
    }
    if portrait.garments is not None and portrait.outfit is not None:
        arrays |= {"dressed.garments": portrait.garments, "dressed.outfit": portrait.outfit}
        arrays["drawable"] = np.array(portrait.drawable)
    for prefix, part in ("body", portrait.body), ("camera", portrait.camera):
        if part is not None:
            arrays |= _pack_fields(prefix, part)
    return arrays


def _pack_fields(prefix: str, part: Body | Camera) -> Arrays:
    """Training has no use for a body's face."""
    return {f"{prefix}.{name}": np.array(it) for name, it in vars(part).items() if name != "face"}


def unpack_portrait(arrays: Arrays) -> Portrait:
    name, source = arrays["about"].tolist()
    portrait = Portrait(name, source, _from_webp(arrays["pixels"]), arrays["allowed"])
    if dressed := _prefixed(arrays, "dressed."):
        portrait = replace(portrait, garments=dressed["garments"], outfit=dressed["outfit"])
        portrait = replace(portrait, drawable=bool(arrays["drawable"]))
    if not (body := _prefixed(arrays, "body.")):
        return portrait
    matrices = arrays["camera.intrinsics"], arrays["camera.world_to_camera"]
    camera = Camera(*matrices, int(arrays["camera.width"]), int(arrays["camera.height"]))
    return replace(portrait, body=Body(**body), camera=camera)


def pack_backdrop(backdrop: Backdrop) -> Arrays:
    return {
        "about": np.array([backdrop.name, backdrop.source]),
        "pixels": _to_webp(backdrop.pixels, PHOTO_QUALITY),
        "outlines": backdrop.outlines,
    }


def unpack_backdrop(arrays: Arrays) -> Backdrop:
    name, source = arrays["about"].tolist()
    return Backdrop(name, source, _from_webp(arrays["pixels"]), arrays["outlines"])


def pack_swatches(swatches: Swatches) -> Arrays:
    """In columns of a hundred: WebP takes no picture over 16,383 pixels high."""
    columns = np.array_split(swatches.pixels, -(-len(swatches.pixels) // 100))
    pictures = {
        f"pixels.{index}": _to_webp(np.vstack(list(column)), TEXTURE_QUALITY)
        for index, column in enumerate(columns)
    }
    return {"about": np.array([swatches.name, swatches.source]), **pictures}


def unpack_swatches(arrays: Arrays) -> Swatches:
    name, source = arrays["about"].tolist()
    columns = [_from_webp(column) for column in _prefixed(arrays, "pixels.").values()]
    return Swatches(name, source, np.vstack(columns).reshape(-1, HEIGHT, WIDTH, 3))


def _pack_uv(item: Item) -> Arrays:
    """UVs in the order of their vertices, so that a corner need only say which of its few."""
    corners = np.column_stack(
        [item.faces.ravel(), np.rint(item.uv / UV_STEP)[item.uv_faces.ravel()]]
    )
    distinct, chosen = np.unique(corners.astype(np.int32), axis=0, return_inverse=True)
    counts = np.bincount(distinct[:, 0])
    choices = chosen.reshape(-1, 3) - (np.cumsum(counts) - counts)[item.faces]
    return {
        "uv": _to_steps(distinct[:, 1:]),
        "uv_counts": counts.astype(np.int32),
        "uv_choices": choices.astype(np.min_scalar_type(choices.max(initial=0))),
    }


def _to_steps(values: Shaped[np.ndarray, "rows *columns"]) -> UInt8[np.ndarray, "4 ..."]:
    """Rounded differences from row to row, signs in the lowest bit, a plane for each byte."""
    steps: np.ndarray = np.diff(np.rint(values).astype(np.int32), axis=0, prepend=np.int32(0))
    folded = ((steps << 1) ^ (steps >> 31)).astype("<u4")
    return np.ascontiguousarray(np.ascontiguousarray(folded[..., None]).view(np.uint8).T)


def _from_steps(planes: UInt8[np.ndarray, "4 ..."]) -> Int[np.ndarray, "rows *columns"]:
    folded = np.ascontiguousarray(planes.T).view("<i4")[..., 0]
    return np.cumsum((folded >> 1) ^ -(folded & 1), axis=0, dtype=np.int32)


def _to_webp(texture: UInt8[np.ndarray, "h w 3"], quality: int) -> UInt8[np.ndarray, " bytes"]:
    encoded = io.BytesIO()
    Image.fromarray(texture).save(encoded, "WEBP", quality=quality)
    return np.frombuffer(encoded.getvalue(), np.uint8)


def _from_webp(encoded: UInt8[np.ndarray, " bytes"]) -> UInt8[np.ndarray, "h w 3"]:
    return np.array(Image.open(io.BytesIO(encoded.tobytes())).convert("RGB"))


def _prefixed(arrays: Arrays, prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
