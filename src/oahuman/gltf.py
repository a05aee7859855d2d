"""The binary glTF container: lists of JSON objects over one buffer."""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from oahuman.errors import InputError

VERTICES, INDICES = 34962, 34963
_COMPONENTS = {
    "int8": 5120,
    "uint8": 5121,
    "int16": 5122,
    "uint16": 5123,
    "uint32": 5125,
    "float32": 5126,
}
_TYPES = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}


class Document:
    """A GLB being written. Each method adds something and returns its index."""

    def __init__(self, generator: str, **extras: Any) -> None:
        asset = {"generator": generator, "version": "2.0", "extras": extras}
        self._json: dict[str, Any] = {"asset": asset}
        self._buffer = bytearray()

    def add(self, kind: str, **fields: Any) -> int:
        self._json.setdefault(kind, []).append(fields)
        return len(self._json[kind]) - 1

    def count(self, kind: str) -> int:
        return len(self._json.get(kind, ()))

    def accessor(self, values: np.ndarray, target: int | None = None, bounds: bool = False) -> int:
        view = self._view(values.tobytes(), **({"target": target} if target else {}))
        rows = values.reshape(len(values), -1)
        limits = {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()} if bounds else {}
        return self.add(
            "accessors",
            bufferView=view,
            componentType=_COMPONENTS[values.dtype.name],
            type=_TYPES[values.shape[1:]],
            count=len(values),
            **limits,
        )

    def texture(self, name: str, jpeg: bytes, sampler: int) -> int:
        image = self.add("images", name=name, bufferView=self._view(jpeg), mimeType="image/jpeg")
        return self.add("textures", source=image, sampler=sampler)

    def to_glb(self, roots: list[int]) -> bytes:
        whole = self._json | {"scene": 0, "scenes": [{"nodes": roots}]}
        whole["buffers"] = [{"byteLength": len(self._buffer)}]
        text = json.dumps(whole, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        head = struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self._buffer))
        chunks = [struct.pack("<I4s", len(text), b"JSON"), text]
        chunks += [struct.pack("<I4s", len(self._buffer), b"BIN\0"), bytes(self._buffer)]
        return b"".join([head, *chunks])

    def _view(self, contents: bytes, **fields: int) -> int:
        start = len(self._buffer)
        self._buffer += contents + bytes(-len(contents) % 4)
        return self.add(
            "bufferViews", buffer=0, byteOffset=start, byteLength=len(contents), **fields
        )


def continuous(quaternions: Float[np.ndarray, "frames *bones 4"]) -> np.ndarray:
    """With the signs that keep each near the one before, so that they can be interpolated."""
    flips = np.einsum("...i,...i->...", quaternions[1:], quaternions[:-1]) < 0
    signs = np.cumprod(np.concatenate([np.ones_like(quaternions[:1, ..., 0]), 1 - 2.0 * flips]), 0)
    return quaternions * signs[..., None]


@dataclass(frozen=True)
class Contents:
    """A GLB that was read."""

    json: dict[str, Any]
    buffer: bytes

    def view(self, index: int) -> bytes:
        view = self.json["bufferViews"][index]
        start = view.get("byteOffset", 0)
        return self.buffer[start : start + view["byteLength"]]

    def array(self, index: int) -> np.ndarray:
        """An accessor's values; normalised integers come as floats."""
        it = self.json["accessors"][index]
        dtype = np.dtype({code: name for name, code in _COMPONENTS.items()}[it["componentType"]])
        shape = {name: shape for shape, name in _TYPES.items()}[it["type"]]
        view, width = self.json["bufferViews"][it["bufferView"]], int(np.prod(shape))
        start = view.get("byteOffset", 0) + it.get("byteOffset", 0)
        strides = view.get("byteStride", width * dtype.itemsize), dtype.itemsize
        rows = np.ndarray((it["count"], width), dtype, self.buffer, start, strides)
        if not np.isfinite(rows).all():
            raise ValueError("an accessor holds values that are not numbers")
        values = rows.reshape(-1, *shape)
        return values / np.iinfo(dtype).max if it.get("normalized") else values.copy()


@contextmanager
def reading(path: Path) -> Iterator[Contents]:
    """Opens a GLB. Whatever the block then fails to find in it is reported as damage."""
    data = path.read_bytes()
    if data[:4] != b"glTF":
        raise InputError(f"{path} is not a GLB file")
    try:
        total, length = struct.unpack_from("<II", data, 8)
        if total > len(data):
            raise ValueError("it ends early")
        yield Contents(json.loads(data[20 : 20 + length]), data[28 + length :])
    except (LookupError, TypeError, ValueError, AttributeError, struct.error) as error:
        raise InputError(f"{path} is damaged, or uses a part of glTF that is not read") from error
