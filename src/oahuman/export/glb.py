"""Characters as a rigged GLB."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.export.character import Character
from oahuman.export.encoding import texture_pairs
from oahuman.export.gltf import INDICES, VERTICES, Document
from oahuman.mannequin import JOINTS, Mannequin

BONE_PREFIX = "mixamorig:"
ROUGHNESS = 0.8
_LINEAR, _TRILINEAR, _CLAMP = 9729, 9987, 33071


def glb(characters: Mapping[str, Character], generator: str) -> bytes:
    """Each character is one mesh with one material, and an armature bound in its own pose."""
    document, roots = Document(generator), []
    sampler = document.add(
        "samplers", magFilter=_LINEAR, minFilter=_TRILINEAR, wrapS=_CLAMP, wrapT=_CLAMP
    )
    pictures = texture_pairs([one.textures for one in characters.values()], generator)
    for (name, character), (colour, normal) in zip(characters.items(), pictures, strict=True):
        material = document.add(
            "materials",
            name=name,
            pbrMetallicRoughness={
                "baseColorTexture": {"index": document.texture(f"{name}-colour", colour, sampler)},
                "metallicFactor": 0.0,
                "roughnessFactor": ROUGHNESS,
            },
            normalTexture={"index": document.texture(f"{name}-normal", normal, sampler)},
        )
        hips, skin = _add_skeleton(document, character)
        shape = _add_mesh(document, name, character, material)
        roots.append(document.add("nodes", name=f"{name}-armature", children=[hips]))
        roots.append(document.add("nodes", name=name, mesh=shape, skin=skin))
    return document.to_glb(roots)


def _add_mesh(document: Document, name: str, character: Character, material: int) -> int:
    surface, on = character.surface, character.uv_vertices
    weights = surface.skin_weights[on].astype(np.float32)
    normals = mesh.unit(surface.normals[on].astype(np.float32))
    normals[~normals.any(axis=1), 1] = 1  # glTF allows only unit normals
    arrays = {
        "POSITION": surface.vertices[on].astype(np.float32),
        "NORMAL": normals,
        "TANGENT": character.tangents,
        "TEXCOORD_0": surface.uv.astype(np.float32),
        "JOINTS_0": (surface.skin_joints[on] * (weights > 0)).astype(np.uint8),
        "WEIGHTS_0": weights / weights.sum(axis=1, keepdims=True),
    }
    attributes = {
        key: document.accessor(values, VERTICES, bounds=key == "POSITION")
        for key, values in arrays.items()
    }
    corners = surface.uv_faces.ravel().astype(np.uint16 if len(on) < 0xFFFF else np.uint32)
    primitive = {
        "attributes": attributes,
        "indices": document.accessor(corners, INDICES),
        "material": material,
    }
    return document.add("meshes", name=name, primitives=[primitive])


def _add_skeleton(document: Document, character: Character) -> tuple[int, int]:
    """The hips' node and the skin. With every joint's rotation cleared, it is in the T-pose."""
    mannequin, first = Mannequin.load(), document.count("nodes")
    joints, turns, parents = character.joints, character.rotations, mannequin.parents
    offsets = np.einsum("jab,ja->jb", turns[parents], joints - joints[parents])
    offsets[0] = joints[0]
    quaternions = Rotation.from_matrix(mannequin.localise(turns)).as_quat(canonical=True)
    for joint, name in enumerate(JOINTS):
        children = (first + np.flatnonzero(parents == joint)).tolist()
        document.add(
            "nodes",
            name=BONE_PREFIX + name,
            translation=offsets[joint].tolist(),
            rotation=quaternions[joint].clip(-1, 1).tolist(),
            **({"children": children} if children else {}),
        )
    inverse_binds = np.tile(np.eye(4, dtype=np.float32), (len(JOINTS), 1, 1))
    inverse_binds[:, :3, :3] = turns  # stored by columns, so these are the transposes
    inverse_binds[:, 3, :3] = -np.einsum("jab,ja->jb", turns, joints)
    return first, document.add(
        "skins",
        joints=list(range(first, first + len(JOINTS))),
        skeleton=first,
        inverseBindMatrices=document.accessor(inverse_binds),
    )
