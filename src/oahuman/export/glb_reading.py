"""Reads back a GLB that oahuman wrote, in any version of its format."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman import gltf
from oahuman.errors import InputError
from oahuman.export.asset import Asset
from oahuman.export.glb import FORMAT_VERSION
from oahuman.mannequin import JOINTS, Mannequin, mixamo
from oahuman.mannequin.rigged import Animation, Rigged


def format_version(path: Path) -> int | None:
    """None if another program wrote the file."""
    with gltf.reading(path) as file:
        about = file.json["asset"]
        ours = about.get("generator", "").startswith("oahuman ")
        return int(about.get("extras", {}).get("format_version", 1)) if ours else None


def read_assets(path: Path) -> list[Asset]:
    if (version := format_version(path)) is None:
        raise InputError(
            f"{path} was not written by oahuman, or was saved again by another program"
        )
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later oahuman; upgrade to read it")
    with gltf.reading(path) as file:
        people = [node for node in file.json["nodes"] if "skin" in node]
        return [_asset(file, node, version) for node in people]


def _asset(file: gltf.Contents, node: dict[str, Any], version: int) -> Asset:
    (primitive,) = file.json["meshes"][node["mesh"]]["primitives"]
    arrays = {name: file.array(index) for name, index in primitive["attributes"].items()}
    skin, faces = file.json["skins"][node["skin"]], file.array(primitive["indices"]).reshape(-1, 3)
    if faces.max() >= len(arrays["POSITION"]) or arrays["JOINTS_0"].max() >= len(JOINTS):
        raise IndexError("an index is out of range")

    binds = np.linalg.inv(file.array(skin["inverseBindMatrices"]).transpose(0, 2, 1).astype(float))
    # In version 1 every bone's axes in the T-pose were the world's.
    axes = mixamo.AXES.transpose(0, 2, 1) if version > 1 else np.eye(3)
    rotations = Rotation.from_matrix(binds[:, :3, :3] @ axes).as_matrix()
    joints = mixamo.aligned_joints(binds[:, :3, 3], rotations)
    weights = arrays["JOINTS_0"].astype(np.int32), arrays["WEIGHTS_0"]
    rigged = Rigged(arrays["POSITION"], faces.astype(np.int32), *weights, joints, rotations)

    material = file.json["materials"][primitive["material"]]
    uses = material | material["pbrMetallicRoughness"]
    kinds = {"colour": "baseColor", "normal": "normal", "roughness": "metallicRoughness"}
    pictures = {}
    for kind, use in kinds.items():
        if f"{use}Texture" in uses:
            image = file.json["textures"][uses[f"{use}Texture"]["index"]]["source"]
            pictures[kind] = file.view(file.json["images"][image]["bufferView"])
    clips = [
        _clip(file, clip)
        for clip in file.json.get("animations", ())
        if clip["channels"][0]["target"]["node"] in skin["joints"]
    ]
    surface = arrays["NORMAL"], arrays["TANGENT"], arrays["TEXCOORD_0"]
    return Asset(node["name"], rigged, *surface, pictures, tuple(clips))


def _clip(file: gltf.Contents, clip: dict[str, Any]) -> Animation:
    times = file.array(clip["samplers"][0]["input"])
    hips, *turns = (file.array(sampler["output"]) for sampler in clip["samplers"])
    quaternions = np.stack([np.broadcast_to(one, (len(times), 4)) for one in turns], axis=1)
    local = Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix().reshape(len(times), -1, 3, 3)
    above = mixamo.AXES[Mannequin.load().parents.clip(0)]
    rotations = above @ local @ mixamo.AXES.transpose(0, 2, 1)
    rate = (len(times) - 1) / float(times[-1]) if len(times) > 1 else Animation.rate
    return Animation(clip["name"], rotations, hips, rate, clip["extras"]["loops"])
