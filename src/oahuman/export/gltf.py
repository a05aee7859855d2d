"""The binary glTF container: lists of JSON objects over one buffer."""

import json
import struct
from typing import Any

import numpy as np

VERTICES, INDICES = 34962, 34963
_COMPONENTS = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}


class Document:
    """Each method adds something and returns its index."""

    def __init__(self, generator: str) -> None:
        self._json: dict[str, Any] = {"asset": {"generator": generator, "version": "2.0"}}
        self._buffer = bytearray()

    def add(self, kind: str, **fields: Any) -> int:
        self._json.setdefault(kind, []).append(fields)
        return len(self._json[kind]) - 1

    def count(self, kind: str) -> int:
        return len(self._json.get(kind, ()))

    def accessor(self, values: np.ndarray, target: int | None = None, bounds: bool = False) -> int:
        view = self._view(values.tobytes(), **({"target": target} if target else {}))
        limits = {"min": values.min(0).tolist(), "max": values.max(0).tolist()} if bounds else {}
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
