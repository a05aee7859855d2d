"""Hems and folds for the clothes that the photo does not show.

The networks give the average of all the clothes that might be there, which is as smooth as a bare
body. This makes it the outfit that was chosen, of the same volume.
"""

import numpy as np
from jaxtyping import Float, UInt8

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.mannequin import Mannequin
from oahuman.records import CLOTH, ClothedField, Label, Outfit
from oahuman.surface.labels import labels_at
from oahuman.surface.sheet import Sheet
from oahuman.surface.spread import SpreadBody
from oahuman.wear.creasing import Cloth, Creasing, Fabric

Scalars = Float[np.ndarray, " v"]

FABRIC = Fabric(0.38, 0.042, 0.38, 0.2, 0.07, 0)
_LAYERS = dict.fromkeys((Label.SKIRT, Label.TROUSERS, Label.HAIR), 0.007) | {
    Label.HAT: 0.014,
    Label.TOP: 0.016,
    Label.DRESS: 0.01,
    Label.OUTER: 0.022,
}
"""Metres by which each label stands over bare skin at its edge."""
_LOOSE = [label for label in CLOTH if label != Label.TIGHTS]
_HEM_REACH = 0.035  # metres over which the surface returns to the field's


def dress_unseen(
    sheet: Sheet,
    field: ClothedField,
    outfit: Outfit,
    body: SpreadBody,
    thickness: Scalars,
    freedom: Scalars,
) -> Sheet:
    """`thickness` is at the body's vertices, and `freedom` at the sheet's."""
    if field.labels is None:
        return sheet
    posed, faces = np.ascontiguousarray(sheet.posed), sheet.faces
    normals = mesh.vertex_normals(posed, faces)
    reach, nearest = body.tree.query(sheet.spread, 3, eps=0.3)
    shares = 1 / (reach + 1e-3) ** 2
    shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
    canonical = np.einsum("vk,vkc->vc", shares, Mannequin.load().canonical[nearest])
    shown = _shown(posed, faces, normals, field, field.labels)
    smoothed = mesh.smooth(np.column_stack([canonical, shown > 0, normals]), faces, 5)
    worn = labels_at(outfit, smoothed[:, :3])

    layers = worn @ np.array([_LAYERS.get(label, 0) for label in Label], np.float32)
    edge = np.linalg.norm(posed[faces[::7, 0]] - posed[faces[::7, 1]], axis=1).mean()
    hems = layers - mesh.smooth(layers, faces, min(int(2 * (_HEM_REACH / edge) ** 2), 60))
    creasing = Creasing(_body_as_cloth(body, thickness), FABRIC)
    folds = creasing.at(np.ascontiguousarray(sheet.spread), nearest.astype(np.int32), shares)[:, 4]
    folds = mesh.smooth(folds, faces, 3) * worn[:, _LOOSE].sum(axis=1)
    heights = (hems + folds) * freedom * ramp(smoothed[:, 3], 0.7, 0.1)
    return Sheet.of(posed + heights[:, None] * mesh.unit(smoothed[:, 4:]), sheet.spread, faces)


def _shown(
    posed: mesh.Vertices,
    faces: mesh.Faces,
    normals: mesh.Vertices,
    field: ClothedField,
    labels: UInt8[np.ndarray, "h w"],
) -> UInt8[np.ndarray, " v"]:
    """The photo's label for each vertex that it shows squarely."""
    size = len(labels)
    camera = field.frame.resized(size).camera
    screen = camera.project(posed)
    column, row = np.clip(screen[:, :2].astype(int), 0, size - 1).T
    in_sight = screen[:, 2] - mesh.rasterize(screen, faces, size, size).depth[row, column] < 0.012
    facing = np.einsum("vc,vc->v", normals, mesh.unit(camera.eye - posed))
    return labels[row, column] * (in_sight & (facing > 0.25))


def _body_as_cloth(body: SpreadBody, thickness: Scalars) -> Cloth:
    posed, faces = np.ascontiguousarray(body.sheet.posed), body.sheet.faces
    height = Mannequin.load().canonical[:, 1]
    skirt = (height < 0.85) & (height > (np.inf if body.hem is None else body.hem))
    return Cloth(
        rest=body.sheet.spread,
        posed=posed,
        normals=mesh.unit(mesh.smooth(mesh.vertex_normals(posed, faces), faces, 20)),
        faces=faces,
        anchors=np.arange(len(posed)),
        turns=body.turns.reshape(-1, 9),
        lift=thickness,
        hanging=skirt,
    )
