"""Characters as a rigged, animated GLB."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman import gltf, mesh
from oahuman.export.asset import Asset
from oahuman.export.character import Character
from oahuman.export.encoding import jpeg, texture_pairs
from oahuman.export.maps import ROUGHNESS, roughness_map
from oahuman.mannequin import JOINTS, Mannequin, mixamo
from oahuman.mannequin.rigged import Animation, Rigged

FORMAT_VERSION = 2
_LINEAR, _TRILINEAR, _CLAMP = 9729, 9987, 33071


def assets_of(characters: Mapping[str, Character], generator: str) -> list[Asset]:
    pairs, assets = texture_pairs([one.textures for one in characters.values()], generator), []
    for (name, character), (colour, normal) in zip(characters.items(), pairs, strict=True):
        surface, on = character.surface, character.uv_vertices
        weights = surface.skin_weights[on].astype(np.float32)
        rigged = replace(
            character.rigged,
            vertices=surface.vertices[on],
            faces=surface.uv_faces,
            skin_joints=surface.skin_joints[on] * (weights > 0),
            skin_weights=weights / weights.sum(axis=1, keepdims=True),
        )
        roughness = jpeg(roughness_map(character.textures), generator)
        pictures = {"colour": colour, "normal": normal, "roughness": roughness}
        arrays = surface.normals[on], character.tangents, surface.uv
        assets.append(Asset(name, rigged, *arrays, pictures, character.clips))
    return assets


def glb(assets: Sequence[Asset], generator: str) -> bytes:
    """Each is one mesh with one material, and an armature bound in its own pose."""
    document, roots = gltf.Document(generator, format_version=FORMAT_VERSION), []
    sampler = document.add(
        "samplers", magFilter=_LINEAR, minFilter=_TRILINEAR, wrapS=_CLAMP, wrapT=_CLAMP
    )
    for asset in assets:
        hips, skin = _add_skeleton(document, asset.rigged)
        shape = _add_mesh(document, asset, _add_material(document, asset, sampler))
        roots.append(document.add("nodes", name=f"{asset.name}-armature", children=[hips]))
        roots.append(document.add("nodes", name=asset.name, mesh=shape, skin=skin))
        for clip in asset.clips:
            _add_clip(document, clip, hips)
    return document.to_glb(roots)


def _add_material(document: gltf.Document, asset: Asset, sampler: int) -> int:
    uses = {
        kind: {"index": document.texture(f"{asset.name}-{kind}", picture, sampler)}
        for kind, picture in asset.pictures.items()
    }
    rough = (
        {"metallicRoughnessTexture": uses["roughness"]}
        if "roughness" in uses
        else {"roughnessFactor": ROUGHNESS}
    )
    return document.add(
        "materials",
        name=asset.name,
        pbrMetallicRoughness={"baseColorTexture": uses["colour"], "metallicFactor": 0.0} | rough,
        normalTexture=uses["normal"],
    )


def _add_mesh(document: gltf.Document, asset: Asset, material: int) -> int:
    rigged, normals = asset.rigged, mesh.unit(asset.normals.astype(np.float32))
    normals[~normals.any(axis=1), 1] = 1  # glTF allows only unit normals
    arrays = {
        "POSITION": rigged.vertices.astype(np.float32),
        "NORMAL": normals,
        "TANGENT": asset.tangents,
        "TEXCOORD_0": asset.uv.astype(np.float32),
        "JOINTS_0": rigged.skin_joints.astype(np.uint8),
        "WEIGHTS_0": rigged.skin_weights,
    }
    attributes = {
        key: document.accessor(values, gltf.VERTICES, bounds=key == "POSITION")
        for key, values in arrays.items()
    }
    corners = rigged.faces.ravel().astype(np.uint16 if len(normals) < 0xFFFF else np.uint32)
    primitive = {
        "attributes": attributes,
        "indices": document.accessor(corners, gltf.INDICES),
        "material": material,
    }
    return document.add("meshes", name=asset.name, primitives=[primitive])


def _add_skeleton(document: gltf.Document, rigged: Rigged) -> tuple[int, int]:
    """The hips' node and the skin."""
    parents, first = Mannequin.load().parents, document.count("nodes")
    offsets = np.einsum("jab,ja->jb", mixamo.AXES[parents], rigged.offsets)
    offsets[0] = rigged.joints[0]
    (quaternions,) = _quaternions(Animation.holding("", rigged))
    for joint, name in enumerate(JOINTS):
        children = (first + np.flatnonzero(parents == joint)).tolist()
        document.add(
            "nodes",
            name=mixamo.PREFIX + name,
            translation=offsets[joint].tolist(),
            rotation=quaternions[joint].tolist(),
            **({"children": children} if children else {}),
        )
    axes = rigged.rotations @ mixamo.AXES
    inverse_binds = np.tile(np.eye(4, dtype=np.float32), (len(JOINTS), 1, 1))
    inverse_binds[:, :3, :3] = axes  # stored by columns, so these are the transposes
    inverse_binds[:, 3, :3] = -np.einsum("jab,ja->jb", axes, rigged.joints)
    return first, document.add(
        "skins",
        joints=list(range(first, first + len(JOINTS))),
        skeleton=first,
        inverseBindMatrices=document.accessor(inverse_binds),
    )


def _add_clip(document: gltf.Document, clip: Animation, hips: int) -> None:
    """The hips' position, then every bone's rotation; a bone that keeps still has one key."""
    times = (np.arange(len(clip.hips)) / clip.rate).astype(np.float32)
    keys = {count: document.accessor(times[:count], bounds=True) for count in {1, len(times)}}
    tracks = [(hips, "translation", clip.hips)] + [
        (node, "rotation", track if np.ptp(track, axis=0).max() > 1e-6 else track[:1])
        for node, track in enumerate(_quaternions(clip).swapaxes(0, 1), hips)
    ]
    document.add(
        "animations",
        name=clip.name,
        samplers=[
            {"input": keys[len(track)], "output": document.accessor(track.astype(np.float32))}
            for _, _, track in tracks
        ],
        channels=[
            {"sampler": index, "target": {"node": node, "path": path}}
            for index, (node, path, _) in enumerate(tracks)
        ],
        extras={"loops": clip.loops},
    )


def _quaternions(clip: Animation) -> np.ndarray:
    """Each frame's local rotations, between Mixamo's axes. The hips' are the world's."""
    above = mixamo.AXES[Mannequin.load().parents.clip(0)]
    local = above.transpose(0, 2, 1) @ clip.rotations @ mixamo.AXES
    quaternions = Rotation.from_matrix(local.reshape(-1, 3, 3)).as_quat(canonical=True)
    return gltf.continuous(quaternions.reshape(len(local), -1, 4)).clip(-1, 1)
