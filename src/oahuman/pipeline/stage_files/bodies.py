"""Bodies as mesh files."""

import io
import json
import re
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman.errors import InputError
from oahuman.export.obj import rows
from oahuman.mannequin import Body, Mannequin
from oahuman.mesh import Faces, Vertices, face_areas
from oahuman.pipeline.stage_files.reading import read_bytes

TOLERANCE = 0.02
"""Metres, on average, between a given mesh and the mannequin fitted to it."""

MESH_SUFFIXES = (".obj", ".ply", ".glb", ".stl", ".off")
_UNITS = (1.0, 0.01, 0.001)  # metres
_ADULT_AREAS = (0.65, 1.55)
"""The least and the most skin that adults have, for each square metre of the mean one's."""
_NOTE = "# mannequin "


def body_file(body: Body, generator: str) -> bytes:
    """An OBJ. A comment holds the pose and shape, which spares the unedited mesh a new fit."""
    mannequin = Mannequin.load()
    numbers = [body.shape, Rotation.from_matrix(body.rotations).as_rotvec(), body.translation]
    numbers += [] if body.face is None else [body.face]
    head = f"# {generator}\n{_NOTE}{json.dumps([part.tolist() for part in numbers])}\n"
    vertices = rows("v %.6f %.6f %.6f", mannequin.pose(body).vertices)
    return (head + vertices + rows("f %d %d %d", mannequin.faces + 1)).encode()


class GivenBody(NamedTuple):
    body: Body
    exact: bool
    """One that `body_file` saved is only an estimate."""
    metres_per_unit: float = 1.0
    """What the file's coordinates were multiplied by."""


def read_body(source: Any) -> GivenBody:
    """From a `Body`, or a mesh at any scale."""
    if isinstance(source, Body):
        return GivenBody(source, True)
    if not isinstance(source, str | PathLike):
        raise InputError(f"a body is the path of a mesh, not {type(source).__name__}")
    # Only those who give a body wait for these imports.
    from oahuman.mannequin.registration import register

    path = Path(source)
    contents = read_bytes(path)
    vertices, faces = mesh_in(contents, path)
    if saved := _noted_body(contents, vertices):
        return GivenBody(saved, False)
    scale = _metres_per_unit(vertices, faces)
    body, error = register(scale * vertices, faces)
    if error > TOLERANCE:
        distance = f"{100 * error:.1f} cm" if np.isfinite(error) else "far"
        raise InputError(
            f"{path} is not a body that the mannequin can fit within {100 * TOLERANCE:.0f} cm "
            f"(the best fit is {distance} off)"
        )
    return GivenBody(body, True, scale)


def _metres_per_unit(vertices: Vertices, faces: Faces) -> float:
    """A usual unit if that makes an adult; else what gives it the mean adult's area of skin.

    Unlike its length, a body's area is the same in every pose.
    """
    mannequin = Mannequin.load()
    area = face_areas(vertices, faces).sum() / face_areas(mannequin.template, mannequin.faces).sum()
    if not 0 < area < np.inf:
        return 1.0
    # Meshes are often scaled to fill a cube of side 1 or 2, or the unit ball.
    side, radius = np.ptp(vertices, axis=0).max(), np.linalg.norm(vertices, axis=1).max()
    normalised = np.isclose([side, side / 2, radius], 1, atol=1e-4).any()
    adult = (unit for unit in _UNITS if _ADULT_AREAS[0] < area * unit**2 < _ADULT_AREAS[1])
    return float(area**-0.5 if normalised else next(adult, area**-0.5))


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
        shape, turns, translation, *face = (np.array(part, float) for part in json.loads(note[1]))
        like = Body.t_pose()
        rotations = Rotation.from_rotvec(turns).as_matrix().reshape(like.rotations.shape)
        body = Body(shape.reshape(like.shape.shape), rotations, translation.reshape(3), *face)
        return (
            body if np.abs(Mannequin.load().pose(body).vertices - vertices).max() < 1e-4 else None
        )
    except (TypeError, ValueError):
        return None
