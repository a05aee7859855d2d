"""Bodies as mesh files."""

import io
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman.errors import InputError
from oahuman.export.obj import rows
from oahuman.mannequin import Body, Mannequin
from oahuman.mesh import Faces, Vertices
from oahuman.stage_files.reading import read_bytes

TOLERANCE = 0.02
"""Metres, on average, between a given mesh and the mannequin fitted to it."""

MESH_SUFFIXES = (".obj", ".ply", ".glb", ".stl", ".off")
_NOTE = "# mannequin "


def body_file(body: Body, generator: str) -> bytes:
    """An OBJ. A comment holds the pose and shape, which spares the unedited mesh a new fit."""
    mannequin = Mannequin.load()
    numbers = [body.shape, Rotation.from_matrix(body.rotations).as_rotvec(), body.translation]
    head = f"# {generator}\n{_NOTE}{json.dumps([part.tolist() for part in numbers])}\n"
    vertices = rows("v %.6f %.6f %.6f", mannequin.pose(body).vertices)
    return (head + vertices + rows("f %d %d %d", mannequin.faces + 1)).encode()


def read_body(source: Any) -> tuple[Body, bool]:
    """The body, and whether it is exact, which one that `body_file` saved is not."""
    if isinstance(source, Body):
        return source, True
    if not isinstance(source, str | PathLike):
        raise InputError(f"a body is the path of a mesh, not {type(source).__name__}")
    # Only those who give a body wait for these imports.
    from oahuman.mannequin.registration import register

    path = Path(source)
    contents = read_bytes(path)
    vertices, faces = mesh_in(contents, path)
    if saved := _noted_body(contents, vertices):
        return saved, False
    span = float(np.linalg.norm(np.ptp(vertices, axis=0)))
    if not 0.7 < span < 4:
        raise InputError(f"{path} is {span:.3g} units across; a body must be in metres")
    body, error = register(vertices, faces)
    if error > TOLERANCE:
        distance = f"{100 * error:.1f} cm" if np.isfinite(error) else "far"
        raise InputError(
            f"{path} is not a body that the mannequin can fit within {100 * TOLERANCE:.0f} cm "
            f"(the best fit is {distance} off)"
        )
    return body, True


def mesh_in(contents: bytes, path: Path) -> tuple[Vertices, Faces]:
    import trimesh

    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"{path}: a body is an OBJ, PLY, GLB, STL or OFF file")
    try:
        found = trimesh.load_mesh(
            io.BytesIO(contents), path.suffix.lower()[1:], process=False, skip_materials=True
        )
        vertices, faces = np.array(found.vertices, np.float32), np.array(found.faces, np.int32)
    except Exception as error:  # trimesh's readers fail in any way on a damaged file
        raise InputError(f"{path} is damaged, or is not a mesh") from error
    if not len(faces) or not 0 <= faces.min() <= faces.max() < len(vertices):
        raise InputError(f"{path} holds no mesh of triangles")
    return vertices, faces


def _noted_body(contents: bytes, vertices: Vertices) -> Body | None:
    """The body in a file's comment, if the mesh is still that body."""
    note = re.search(rf"^{_NOTE}(.*)$".encode(), contents[:20_000], re.MULTILINE)
    if note is None:
        return None
    try:
        shape, turns, translation = (np.array(part, float) for part in json.loads(note[1]))
        like = Body.t_pose()
        rotations = Rotation.from_rotvec(turns).as_matrix().reshape(like.rotations.shape)
        body = Body(shape.reshape(like.shape.shape), rotations, translation.reshape(3))
        return (
            body if np.abs(Mannequin.load().pose(body).vertices - vertices).max() < 1e-4 else None
        )
    except (TypeError, ValueError):
        return None
