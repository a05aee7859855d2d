"""Reads a skinned GLB: trimesh gives up the skin, which is what tells a sleeve from a chest."""

import io
import json
import re
import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image

from oahuman import mesh
from oahuman.errors import InputError
from oahuman.mannequin.influences import shares_of

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_ATTRIBUTES = ("POSITION", "TEXCOORD_0", "JOINTS_0", "WEIGHTS_0")


@dataclass(frozen=True)
class Material:
    name: str
    texture: UInt8[np.ndarray, "h w 3"] | None


@dataclass(frozen=True)
class RiggedMesh:
    """All primitives of a file in their bind pose. Vertices are doubled along UV seams."""

    vertices: Float[np.ndarray, "v 3"]
    faces: Int[np.ndarray, "f 3"]
    uv: Float[np.ndarray, "v 2"]
    face_materials: Int[np.ndarray, " f"]
    materials: list[Material]
    bones: list[str]
    bone_parents: Int[np.ndarray, " b"]
    """-1 where a bone's parent is not a bone."""
    bone_positions: Float[np.ndarray, "b 3"]
    weights: Float[np.ndarray, "v b"]

    def keeping(self, wanted: Bool[np.ndarray, " f"]) -> "RiggedMesh":
        kept, faces = mesh.compact(self.faces[wanted])
        return replace(
            self,
            vertices=self.vertices[kept],
            faces=faces,
            uv=self.uv[kept],
            face_materials=self.face_materials[wanted],
            weights=self.weights[kept],
        )

    def made_of(self, pattern: str) -> Bool[np.ndarray, " f"]:
        """The faces whose material's name holds a regular expression, in any case."""
        found = [re.search(pattern, each.name, re.IGNORECASE) for each in self.materials]
        return np.array([match is not None for match in found])[self.face_materials]

    @property
    def islands(self) -> Int[np.ndarray, " f"]:
        """Each face's piece of the UV layout."""
        return mesh.components(self.faces, len(self.vertices))[self.faces[:, 0]]


def read_rigged(path: Path) -> RiggedMesh:
    try:
        return _Glb(path.read_bytes()).read()
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{path.name} is not a rigged GLB with UVs ({error})") from error


def is_rigged(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".glb" and "skins" in _Glb(path.read_bytes()).document
    except (OSError, ValueError, struct.error) as error:
        raise InputError(f"{path.name} is not a GLB ({error})") from error


class _Glb:
    def __init__(self, content: bytes) -> None:
        magic, _, _, length = struct.unpack_from("<4sIII", content)
        if magic != b"glTF":
            raise ValueError("wrong header")
        self.document: dict[str, Any] = json.loads(content[20 : 20 + length])
        self.binary = memoryview(content)[28 + length :]

    def read(self) -> RiggedMesh:
        if required := self.document.get("extensionsRequired"):
            raise ValueError(f"it needs {', '.join(required)}")
        (skin,) = self.document["skins"]
        nodes = self.document["nodes"]
        primitives = [
            primitive
            for node in nodes
            if "skin" in node
            for primitive in self.document["meshes"][node["mesh"]]["primitives"]
        ]
        vertices, uv, bones, weights = (
            [self._array(primitive["attributes"][name]) for primitive in primitives]
            for name in _ATTRIBUTES
        )
        starts = np.cumsum([0, *map(len, vertices)])
        faces = [
            self._array(primitive["indices"]).reshape(-1, 3).astype(np.int32) + int(start)
            for primitive, start in zip(primitives, starts, strict=False)
        ]
        parents = {
            child: bone
            for bone, node in enumerate(skin["joints"])
            for child in nodes[node].get("children", [])
        }
        # glTF's matrices are column-major, so a translation is the last row here.
        binds = np.linalg.inv(self._array(skin["inverseBindMatrices"]).reshape(-1, 4, 4))
        return RiggedMesh(
            vertices=np.concatenate(vertices),
            faces=np.concatenate(faces),
            uv=np.concatenate(uv),
            face_materials=np.repeat([p["material"] for p in primitives], list(map(len, faces))),
            materials=[self._material(entry) for entry in self.document["materials"]],
            bones=[nodes[node].get("name", "") for node in skin["joints"]],
            bone_parents=np.array([parents.get(node, -1) for node in skin["joints"]]),
            bone_positions=binds[:, 3, :3],
            weights=shares_of(
                np.concatenate(bones), np.concatenate(weights, dtype="f4"), len(binds)
            ),
        )

    def _view(self, index: int) -> memoryview:
        view = self.document["bufferViews"][index]
        return self.binary[view.get("byteOffset", 0) :][: view["byteLength"]]

    def _array(self, index: int) -> np.ndarray:
        accessor = self.document["accessors"][index]
        dtype, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        view = self.document["bufferViews"][accessor["bufferView"]]
        values: np.ndarray = np.ndarray(
            (accessor["count"], width),
            dtype,
            self._view(accessor["bufferView"]),
            accessor.get("byteOffset", 0),
            (view.get("byteStride", width * dtype.itemsize), dtype.itemsize),
        )
        return values / np.float32(np.iinfo(dtype).max) if accessor.get("normalized") else values

    def _material(self, entry: dict[str, Any]) -> Material:
        reference = entry.get("pbrMetallicRoughness", {}).get("baseColorTexture")
        if reference is None:
            return Material(entry.get("name", ""), None)
        image = self.document["images"][self.document["textures"][reference["index"]]["source"]]
        picture = Image.open(io.BytesIO(self._view(image["bufferView"])))
        return Material(entry.get("name", ""), np.asarray(picture.convert("RGB")))
