"""Fitted garments and the body in them as one mesh, which can be put in any pose."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy import sparse

from oahuman import mesh
from oahuman.dataset.garments import anatomy
from oahuman.dataset.garments.buckling import Buckling
from oahuman.dataset.garments.draping import Drape
from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.garments.skin import skin_layout
from oahuman.dataset.garments.tailoring import Fitted
from oahuman.dataset.items import SCANS, Item, Kind
from oahuman.mannequin import JOINT, Body, Mannequin, Part, skin
from oahuman.records import Covering

TROUSERS = 0.015  # thick, under a coat
CORE_CELL = 0.05
CORE_INSET = 0.012

_UP_THE_BODY = [JOINT[it] for it in ("LeftToeBase", "LeftFoot", "LeftLeg", "LeftUpLeg", "Spine2")]


@dataclass(frozen=True, eq=False)
class Layer:
    """A fitted piece with the faces of it that show."""

    fitted: Fitted
    shown: Int[np.ndarray, " f"]
    faces: mesh.Faces
    buckling: Buckling | None


class Costume:
    """One dressed person of one build: a whole avatar or scan, or a skin and garments."""

    def __init__(
        self,
        shape: Float[np.ndarray, " shapes"],
        fitted: list[Fitted],
        skin_item: Item | None,
        rng: np.random.Generator | None,
    ) -> None:
        """Without `rng` the cloth neither folds nor falls."""
        self.shape, self._skin_item = shape, skin_item
        self.items = (*(layer.piece.item for layer in fitted), *([skin_item] if skin_item else []))
        self.source = self.items[0].source
        self.loose = any(item.loose for item in self.items)
        self._body, joints = Mannequin.load().bind(shape)
        self._layers = [_layer(layer, rng) for layer in fitted]
        self._rest = np.concatenate([layer.vertices for layer in fitted])
        self._skirt = np.concatenate([layer.piece.skirt * ~layer.hidden for layer in fitted])
        self._drape = None
        if self._skirt.any():
            limpness = 0.0 if rng is None else rng.uniform(0.2, 0.55)
            padding = TROUSERS * any(item.kind == Kind.COAT for item in self.items)
            self._drape = Drape.of(self._rest, self._skirt, self._body, joints, limpness, padding)

    def wear(self, body: Body) -> Figure:
        """`body` has this outfit's shape."""
        if not np.allclose(body.shape, self.shape, atol=1e-2):
            raise ValueError("an outfit fits only the shape that it was made for")
        mannequin = Mannequin.load()
        posed = mannequin.pose(body)
        vertices = np.concatenate(
            [
                skin(
                    fitted.vertices,
                    fitted.piece.skin_joints,
                    fitted.piece.skin_weights,
                    posed.transforms,
                )
                for fitted in (layer.fitted for layer in self._layers)
            ]
        )
        if self._drape and body is not self.items[0].own_pose:
            self._drape.settle(vertices, posed)
        ends = np.cumsum([len(layer.fitted.vertices) for layer in self._layers])
        by_layer = np.split(vertices, ends[:-1])
        for layer, points in zip(self._layers, by_layer, strict=True):
            _fold(points, layer, posed.transforms)

        meshes = [
            _drawn(layer, points) for layer, points in zip(self._layers, by_layer, strict=True)
        ]
        shells = [
            (np.concatenate([points, layer.fitted.piece.rims @ points]), layer.fitted.piece.shell)
            for layer, points in zip(self._layers, by_layer, strict=True)
        ]
        if self._skin_item:
            meshes.append(self._bare_skin(posed.vertices))
            shells.append((posed.vertices, mannequin.faces))
        elif self.source != SCANS:
            shells.append(_core(posed.vertices))

        vertices, faces = _joined([(part.vertices, part.faces) for part in meshes])
        uv, uv_faces = _joined([(part.uv, part.uv_faces) for part in meshes])
        hanging = np.zeros(len(vertices), bool)
        hanging[: len(self._skirt)] = self._skirt > 0.5
        return Figure(
            body,
            posed,
            self.items,
            vertices,
            normals=mesh.vertex_normals(vertices, faces),
            rest=np.concatenate([part.rest for part in meshes]),
            anchors=np.concatenate([part.anchors for part in meshes]),
            canonical=self._hemmed(np.concatenate([part.canonical for part in meshes])),
            faces=faces,
            uv=uv,
            uv_faces=uv_faces,
            face_items=np.arange(len(meshes), dtype=np.int32).repeat(
                [len(m.faces) for m in meshes]
            ),
            labels=np.concatenate([part.labels for part in meshes]),
            hanging=hanging,
            **dict(zip(("solid_vertices", "solid_faces"), _joined(shells), strict=True)),
        )

    def _hemmed(self, canonical: mesh.Vertices) -> mesh.Vertices:
        """In place: a skirt that was cut longer or shorter covers other heights than its item."""
        mannequin = Mannequin.load()
        own, usual = mannequin.bind_joints(self.shape), mannequin.canonical_joints
        heights = np.interp(self._rest[:, 1], own[_UP_THE_BODY, 1], usual[_UP_THE_BODY, 1])
        skirt = np.concatenate([layer.fitted.piece.skirt for layer in self._layers])
        clothes = canonical[: len(skirt)]
        clothes[:, 1] += (3 * skirt).clip(max=1) * (heights - clothes[:, 1])
        return canonical

    def _bare_skin(self, vertices: mesh.Vertices) -> "_Drawn":
        mannequin, (uv, uv_faces) = Mannequin.load(), skin_layout()
        covered = np.any([layer.fitted.covers for layer in self._layers], axis=0)
        shown = np.flatnonzero(mesh.touched(~covered, mannequin.faces))
        return _Drawn(
            vertices,
            self._body,
            np.arange(len(vertices), dtype=np.int32),
            mannequin.canonical,
            mannequin.faces.take(shown, axis=0),
            uv,
            uv_faces.take(shown, axis=0),
            np.full(len(shown), Covering.SKIN, np.uint8),
        )


@dataclass(frozen=True, eq=False)
class _Drawn:
    """One item's share of a `Figure`."""

    vertices: mesh.Vertices
    rest: mesh.Vertices
    anchors: Int[np.ndarray, " v"]
    canonical: mesh.Vertices
    faces: mesh.Faces
    uv: Float[np.ndarray, "t 2"]
    uv_faces: mesh.Faces
    labels: UInt8[np.ndarray, " f"]


def _layer(fitted: Fitted, rng: np.random.Generator | None) -> Layer:
    faces = fitted.piece.fine.faces
    shown = np.flatnonzero(mesh.touched(~fitted.hidden, faces))
    buckling = Buckling.of(fitted, rng) if rng is not None and fitted.free.any() else None
    return Layer(fitted, shown, faces.take(shown, axis=0), buckling)


def _fold(points: mesh.Vertices, layer: Layer, transforms: Float[np.ndarray, "joints 4 4"]) -> None:
    if layer.buckling:
        piece, turns = layer.fitted.piece, transforms * np.array([1, 1, 1, 0])
        rise = layer.buckling.rise(layer.fitted.vertices, points, layer.faces)
        points += skin(piece.outward * rise[:, None], piece.skin_joints, piece.skin_weights, turns)


def _drawn(layer: Layer, points: mesh.Vertices) -> _Drawn:
    piece = layer.fitted.piece
    return _Drawn(
        points,
        layer.fitted.vertices,
        piece.anchors,
        piece.canonical,
        layer.faces,
        piece.fine.uv,
        piece.fine.uv_faces.take(layer.shown, axis=0),
        piece.labels.take(layer.shown),
    )


def _joined(meshes: list[tuple[np.ndarray, mesh.Faces]]) -> tuple[np.ndarray, mesh.Faces]:
    starts = np.cumsum([0, *(len(points) for points, _ in meshes)], dtype=np.int32)
    faces = [faces + start for (_, faces), start in zip(meshes, starts, strict=False)]
    return np.concatenate([points for points, _ in meshes]), np.concatenate(faces, dtype=np.int32)


def _core(body: mesh.Vertices) -> tuple[mesh.Vertices, mesh.Faces]:
    """A coarse body, thin enough to stay inside an avatar, to fill the gaps between its shells."""
    clustering, faces = _clustering()
    points = clustering @ body
    return points - CORE_INSET * mesh.vertex_normals(points, faces), faces


@cache
def _clustering() -> tuple[sparse.csr_matrix, mesh.Faces]:
    """Merging vertices keeps a surface closed. The head, hands and feet each become a point."""
    mannequin = Mannequin.load()
    extremity = np.isin(mannequin.parts, (Part.HEAD, *anatomy.HANDS, *anatomy.FEET))
    extremity &= (
        np.abs(mannequin.template[:, 1] - mannequin.joint_template[anatomy.LEGS[0, 2], 1]) > 0.025
    )
    cells = np.floor(mannequin.template / CORE_CELL).astype(int) * ~extremity[:, None]
    keys = np.column_stack([cells, mannequin.parts]) @ 64 ** np.arange(4)
    _, cluster, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    shares = (1 / sizes[cluster]).astype(np.float32)
    faces = cluster[mannequin.faces].astype(np.int32)
    whole = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return sparse.csr_matrix((shares, (cluster, np.arange(len(cluster))))), faces[whole]
