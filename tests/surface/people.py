"""Posed mannequins in simple clothes, and the fields that a network would predict for them."""

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman import fof, mesh
from oahuman.camera import FieldFrame
from oahuman.mannequin import JOINT, Body, Mannequin, skin
from oahuman.records import ClothedField

# The left side's joints, as turns in degrees about x, then y, then z; the right mirrors them.
HANGING = {"Arm": (0, 0, -80), "ForeArm": (0, -12, 0)}
POSES = {
    "standing": HANGING | {"UpLeg": (0, 0, -2)},
    "crossed arms": {"Arm": (70, -28, -78), "ForeArm": (0, -112, 0), "UpLeg": (0, 0, -3)},
    "hands in pockets": {"Arm": (65, 12, -68), "ForeArm": (0, -52, 0)},
    "seated": {
        "Arm": (25, -12, -80),
        "ForeArm": (0, -55, 0),
        "UpLeg": (-85, 0, 0),
        "Leg": (85, 0, 0),
    },
}


def body_in(turns, right=None):
    body = Body.t_pose()
    for side, sign, angles in (("Left", 1, turns), ("Right", -1, right or turns)):
        for name, (x, y, z) in angles.items():
            turn = Rotation.from_euler("xyz", [x, sign * y, sign * z], degrees=True)
            body.rotations[JOINT[side + name]] = turn.as_matrix()
    return body


def walking():
    forward = {"Arm": (0, 18, -75), "ForeArm": (0, -15, 0), "UpLeg": (-25, 0, 0), "Leg": (10, 0, 0)}
    behind = {"Arm": (0, -18, -75), "ForeArm": (0, -30, 0), "UpLeg": (15, 0, 0), "Leg": (30, 0, 0)}
    return body_in(forward, behind)


def dressed(body, cloth=0.015):
    """The body padded all over but for its face and hands."""
    mannequin = Mannequin.load()
    vertices, (x, y, _) = mannequin.pose(body).vertices, mannequin.canonical.T
    covered = mesh.smooth(((np.abs(x) < 0.64) & (y < 1.46)).astype(np.float32), mannequin.faces, 2)
    normals = mesh.unit(
        mesh.smooth(mesh.vertex_normals(vertices, mannequin.faces), mannequin.faces, 4)
    )
    return vertices + cloth * covered[:, None] * normals, mannequin.faces


def frustum(low, high, low_radii, high_radii, centre=(0.0, 0.02)):
    """A closed, upright cone with an oval section: a skirt, a hat or a floater."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    rings = [
        np.insert(circle * r + centre, 1, y, axis=1)
        for y, r in ((low, low_radii), (high, high_radii))
    ]
    a, b = np.arange(48), (np.arange(48) + 1) % 48
    walls = np.vstack([np.column_stack([a, a + 48, b]), np.column_stack([b, a + 48, b + 48])])
    return mesh.cap_holes(np.vstack(rings).astype(np.float32), walls.astype(np.int32))


def union(*shells):
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in shells])
    faces = [faces + start for (_, faces), start in zip(shells, starts, strict=False)]
    return np.vstack([v for v, _ in shells]), np.vstack(faces).astype(np.int32)


def field_of(solid, body, eye=(0.4, 1.4, 3.5)):
    vertices, faces = solid
    frame = FieldFrame.around(Mannequin.load().pose(body).vertices, np.array(eye), 256)
    coefficients = fof.encode(frame.to_cube(vertices), faces, 256, 64, closed=True, clip=True)
    camera, normals = frame.resized(512).camera, mesh.vertex_normals(vertices, faces)
    maps = [
        camera.to_view(mesh.unit(seen.interpolate(normals, faces)))
        for seen in (
            mesh.rasterize(camera.project(vertices), faces, 512, 512, far) for far in (False, True)
        )
    ]
    return ClothedField(frame, coefficients, *maps)


def stretch(surface, body, pose):
    """Each edge's length in `pose` over its length as photographed, and the moved vertices."""
    mannequin = Mannequin.load()
    moves = mannequin.skeleton(pose)[2] @ np.linalg.inv(mannequin.skeleton(body)[2])
    moved = skin(surface.vertices, surface.skin_joints, surface.skin_weights, moves)
    a, b = mesh.edges(surface.faces).T
    before, after = (np.linalg.norm(v[a] - v[b], axis=1) for v in (surface.vertices, moved))
    return after / before, moved
