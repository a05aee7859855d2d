"""A person whose truth is known: the mannequin, padded and painted, and files made of it."""

import io
import json
import struct

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.dataset.garments.binding import skin_weights
from oahuman.mannequin import JOINT, JOINTS, Body, Mannequin, skin
from oahuman.records import Covering

PAINT = np.array(
    [(0, 0, 0), (40, 30, 25), (210, 150, 120), (40, 140, 70), (40, 50, 150), (235, 235, 235)],
    np.uint8,
)


def bent(shape=None, **turns):
    """The T-pose with some joints turned, each by a rotation vector in degrees."""
    body = Body.t_pose(shape)
    for name, turn in turns.items():
        body.rotations[JOINT[name]] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    return body


def standing():
    return bent(np.linspace(0.6, -0.6, 16), LeftArm=(0, 0, -50), RightArm=(0, 0, 50))


def labels_at(places, shirt=True):
    x, y, z = np.abs(places[:, 0]), places[:, 1], places[:, 2]
    hair = (y > 1.68) | (y > 1.58) & (z < 0.02)
    return np.select(
        [hair, y < 0.09, y < 1.0, (y < 1.46) & (x < 0.35) & shirt],
        [Covering.HAIR, Covering.SHOES, Covering.BOTTOM, Covering.TOP],
        Covering.SKIN,
    )


def dressed(body, shirt=True):
    """Vertices and their colours."""
    mannequin = Mannequin.load()
    vertices, labels = mannequin.pose(body).vertices, labels_at(mannequin.canonical, shirt)
    padding = mesh.smooth(0.008 * (labels != Covering.SKIN), mannequin.faces, 2)[:, None]
    return vertices + padding * mesh.vertex_normals(vertices, mannequin.faces), PAINT[labels]


def unwrapped(body, shirt=True):
    """Vertices doubled along seams, the mannequin's vertex of each, and their texture."""
    mannequin = Mannequin.load()
    vertices, colours = dressed(body, shirt)
    origin = np.zeros(len(mannequin.uv), int)
    origin[mannequin.uv_faces] = mannequin.faces
    texels = mesh.rasterize_uv(mannequin.uv, mannequin.uv_faces, 512)
    texture = texels.interpolate(colours, mannequin.faces).round().astype(np.uint8)
    return vertices[origin], origin, texture


def write_rigged(path, body, shirt=True, textured=True, bones=JOINTS, scale=1.0):
    mannequin = Mannequin.load()
    vertices, origin, texture = unwrapped(body, shirt)
    unbind = np.tile(np.eye(4, dtype="f4"), (len(JOINTS), 1, 1))
    unbind[:, 3, :3] = -scale * mannequin.pose(body).joints
    arrays = [
        ((scale * vertices).astype("f4"), 5126, "VEC3"),
        (mannequin.uv, 5126, "VEC2"),
        (mannequin.skin_joints[origin].astype("u1"), 5121, "VEC4"),
        (mannequin.skin_weights[origin], 5126, "VEC4"),
        (mannequin.uv_faces.ravel().astype("u4"), 5125, "SCALAR"),
        (unbind, 5126, "MAT4"),
    ]
    Image.fromarray(texture).save(png := io.BytesIO(), "PNG")
    blobs = [array.tobytes() for array, _, _ in arrays] + [png.getvalue()]
    starts = np.cumsum([0, *map(len, blobs)]).tolist()
    attributes = {"POSITION": 0, "TEXCOORD_0": 1, "JOINTS_0": 2, "WEIGHTS_0": 3}
    nodes = [
        {"name": f"mixamorig:{name}", "children": np.flatnonzero(mannequin.parents == n).tolist()}
        for n, name in enumerate(bones)
    ]
    document = {
        "nodes": [*nodes, {"mesh": 0, "skin": 0}],
        "skins": [{"joints": list(range(len(bones))), "inverseBindMatrices": 5}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 4, "material": 0}]}],
        "materials": [
            {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}} if textured else {}}
        ],
        "textures": [{"source": 0}],
        "images": [{"bufferView": 6}],
        "accessors": [
            {"bufferView": n, "count": len(array), "componentType": component, "type": kind}
            for n, (array, component, kind) in enumerate(arrays)
        ],
        "bufferViews": [
            {"byteOffset": starts[n], "byteLength": len(blob)} for n, blob in enumerate(blobs)
        ],
    }
    text = json.dumps(document).encode()
    head = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + starts[-1], len(text), b"JSON")
    path.write_bytes(head + text + struct.pack("<I4s", starts[-1], b"BIN") + b"".join(blobs))
    return path


def in_own_pose(item):
    transforms = Mannequin.load().pose(item.own_pose).transforms
    return skin(item.vertices, *skin_weights(item.anchors, item.faces), transforms)


def agreement(item):
    """The shares of an item's area that have the right label, and about the right colour."""
    truth = labels_at(Mannequin.load().canonical[item.anchors][item.faces].mean(axis=1))
    colours = mesh.sample(item.texture, item.uv[item.uv_faces].mean(axis=1) * len(item.texture))
    areas = mesh.face_areas(item.vertices, item.faces)
    alike = np.linalg.norm(colours - PAINT[truth], axis=1) < 60
    return np.average(item.labels == truth, weights=areas), np.average(alike, weights=areas)
