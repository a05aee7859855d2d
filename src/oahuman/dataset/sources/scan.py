"""Static scans (OBJ, PLY or GLB, with a texture or vertex colours), as people of a prepared set."""

from dataclasses import dataclass, replace
from pathlib import Path

import fast_simplification
import numpy as np
import trimesh
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.camera import UP, Points
from oahuman.dataset.items import Item
from oahuman.dataset.sources import islands, labelling, scan_frame
from oahuman.dataset.sources.anchoring import bind_person, find_anchors, require_adult
from oahuman.dataset.sources.avatar import FULL, PLAIN, UNTEXTURED, Detail
from oahuman.dataset.sources.scan_layouts import ScanFiles, metres_per_unit
from oahuman.errors import InputError
from oahuman.mannequin import Body, Mannequin, Part
from oahuman.mannequin.registration import outward, register
from oahuman.mesh import Faces, Vertices

_WORST_BODY_FIT = 0.02  # metres
_FARTHEST_CLOTH = 0.8  # metres from the body
_BARE_GAP = 0.022  # metres by which the head or a hand of a body may miss the scan on average


@dataclass(frozen=True)
class _Scan:
    """The meshes of a file, as one."""

    vertices: Vertices
    faces: Faces
    pieces: list[trimesh.Trimesh]

    @classmethod
    def read(cls, path: Path) -> "_Scan":
        try:
            pieces = trimesh.load_scene(path, process=False).dump()
        except Exception as error:  # each of trimesh's parsers fails in ways of its own
            raise InputError(f"{path.name} cannot be read as a mesh ({error})") from error
        meshes = [each for each in pieces if isinstance(each, trimesh.Trimesh) and len(each.faces)]
        if not meshes:
            raise InputError(f"{path.name} has no faces")
        vertices, faces = trimesh.util.append_faces(
            [each.vertices for each in meshes], [each.faces for each in meshes]
        )
        if not np.isfinite(vertices).all() or not 0 <= faces.min() <= faces.max() < len(vertices):
            raise InputError(f"{path.name} has vertices that are missing or not finite")
        return cls(vertices, faces.astype(np.int32), meshes)

    def colours_at(self, points: Points) -> Float[np.ndarray, "n 3"]:
        """Of the nearest places on the scan; NaN where it has none."""
        _, face, blend = mesh.closest_points(points, self.vertices, self.faces)
        colours = np.full((len(points), 3), np.nan)
        for piece in self.pieces:
            own = (face >= 0) & (face < len(piece.faces))
            colours[own] = _colours_of(piece, face[own], blend[own])
            face = face - len(piece.faces)
        return colours


def read_scan(
    files: ScanFiles | Path,
    source: str,
    units: str | float | None = None,
    up: str | None = None,
    detail: Detail = FULL,
) -> Item:
    """`units` and `up` are as `prepare`'s options; without them they are found, or asked for."""
    files = ScanFiles(files.stem, files) if isinstance(files, Path) else files
    scan = _Scan.read(files.mesh)
    try:
        return _convert(scan, files, source, units, up, detail)
    except InputError as error:
        raise InputError(f"{files.mesh.name}: {error}") from error


def _convert(
    scan: _Scan,
    files: ScanFiles,
    source: str,
    units: str | float | None,
    up: str | None,
    detail: Detail,
) -> Item:
    if units is None and files.parameters:
        units = metres_per_unit(files.parameters)
    scale = scan_frame.find_units(scan.vertices, scan.faces, units)
    axis = None if up is None else scan_frame.named_axis(up)
    vertices, faces = _thinned(scale * scan.vertices, scan.faces, detail.faces)
    body = _body_of(vertices, faces, files.body, scale, axis)
    require_adult(
        files.name, float(np.ptp(Mannequin.load().pose(Body.t_pose(body.shape)).vertices[:, 1]))
    )
    turn = scan_frame.to_y_up(scan_frame.find_up(body) if axis is None else axis)

    anchors = find_anchors(vertices, faces, body)
    places = Mannequin.load().canonical[anchors][faces].mean(axis=1)
    colours = scan.colours_at(vertices[faces].mean(axis=1) / scale)
    known, nowhere = np.isfinite(colours[:, 0]), np.zeros(len(faces), bool)
    colours = np.nan_to_num(colours)
    labelling.require_dressed(places, colours, known)
    labels = labelling.label_faces(vertices, faces, places, colours, known, nowhere, nowhere)

    corners, uv_faces, flat = _charts(vertices, faces, Mannequin.load().parts[anchors])
    vertices = vertices[corners]
    zoom = np.where(places[:, 1] > 1.45, 2.0, 1.0)
    uv = islands.pack(vertices, uv_faces, flat, zoom, detail.texture_size)
    texels = islands.Texels.of(uv, uv_faces, detail.texture_size)
    painted = scan.colours_at(texels.blend(vertices) / scale)
    texture = texels.paint(np.where(np.isnan(painted), PLAIN[labels[texels.face]], painted))

    vertices = vertices @ turn.T
    offset = -(turn @ body.translation) * (1 - UP) - vertices[:, 1].min() * UP
    body = body.moved(turn, offset)
    item = bind_person(files.name, source, body, vertices + offset, uv_faces, uv, texture, labels)
    under = Mannequin.load().bind(body.shape)[0][item.anchors]
    if np.linalg.norm(item.vertices - under, axis=1).max() > _FARTHEST_CLOTH:
        raise InputError("it tears when its limbs are straightened; is there more than a person?")
    return replace(item, own_pose=body, extras={} if known.any() else UNTEXTURED)


def _thinned(vertices: Vertices, faces: Faces, count: int) -> tuple[Vertices, Faces]:
    vertices, faces, _ = mesh.weld(vertices, faces)
    if len(faces) > count:
        vertices, faces = fast_simplification.simplify(vertices, faces, target_count=count)
    kept, faces = mesh.compact(faces)
    return vertices[kept].astype(np.float32), outward(vertices[kept], faces)


def _body_of(
    vertices: Vertices, faces: Faces, path: Path | None, scale: float, up: np.ndarray | None
) -> Body:
    if path is None:
        body, _ = register(vertices, faces, scan_frame.standing_bodies(vertices, up), clothed=True)
        advice = "no body was found in it; put its SMPL or SMPL-X mesh beside it as <name>_smpl.obj"
    else:
        given = _Scan.read(path)
        body, error = register(scale * given.vertices, given.faces)
        if error > _WORST_BODY_FIT:
            raise InputError(f"{path.name} is not within 2 cm of any adult body")
        advice = f"{path.name} does not lie inside it"
    # Clothes may stand off anywhere else, but a pose that is wrong leaves an end in the air.
    mannequin = Mannequin.load()
    gaps = KDTree(vertices).query(mannequin.pose(body).vertices)[0]
    for part in (Part.HEAD, Part.LEFT_HAND, Part.RIGHT_HAND, Part.LEFT_FOOT, Part.RIGHT_FOOT):
        if gaps[mannequin.parts == part].mean() > _BARE_GAP:
            raise InputError(advice)
    return body


def _charts(
    vertices: Vertices, faces: Faces, parts: Int[np.ndarray, " v"]
) -> tuple[Int[np.ndarray, " t"], Faces, Float[np.ndarray, "t 2"]]:
    """Cuts the mesh where its part or the axis that it faces changes, and flattens each chart.

    Gives each new vertex's old one, the faces, and the flat places.
    """
    sides = np.concatenate([np.eye(3), -np.eye(3)])
    broad = mesh.smooth(mesh.vertex_normals(vertices, faces), faces, 8)[faces].mean(axis=1)
    facing = mesh.face_normals(vertices, faces) @ sides.T
    side = np.where(facing > 0.15, broad @ sides.T, facing - 2).argmax(axis=1)
    charts = len(Part) * len(sides)
    chart = parts[faces[:, 0]].astype(np.int64) * len(sides) + side
    keys, uv_faces = np.unique(faces * np.int64(charts) + chart[:, None], return_inverse=True)
    corners, axis = keys // charts, keys % 3
    flat = vertices[corners[:, None], (axis[:, None] + [1, 2]) % 3]
    return corners, uv_faces.reshape(-1, 3).astype(np.int32), flat


def _colours_of(
    piece: trimesh.Trimesh, face: Int[np.ndarray, " n"], blend: Float[np.ndarray, "n 3"]
) -> Float[np.ndarray, "n 3"]:
    visual, corners = piece.visual, piece.faces[face]
    if isinstance(visual, trimesh.visual.ColorVisuals) and visual.defined:
        return np.einsum("nk,nkc->nc", blend, visual.vertex_colors[corners, :3])
    if isinstance(visual, trimesh.visual.TextureVisuals) and visual.uv is not None:
        material = visual.material
        image = (
            material.baseColorTexture if hasattr(material, "baseColorTexture") else material.image
        )
        # trimesh stands a texture of 2 x 2 in for one that is missing.
        if image is not None and min(image.size) > 2:
            u, v = np.einsum("nk,nkc->cn", blend, visual.uv[corners])
            pixels = np.column_stack([u % 1, 1 - v % 1]) * image.size
            return mesh.sample(np.asarray(image.convert("RGB")), pixels)
    return np.full((len(face), 3), np.nan)
