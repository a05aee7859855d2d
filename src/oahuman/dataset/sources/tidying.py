"""Takes from an avatar what no photo of a person would show, and thins what is left."""

from dataclasses import replace

import fast_simplification
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from oahuman import mesh
from oahuman.dataset.sources.rig import BONES
from oahuman.dataset.sources.rigged import RiggedMesh
from oahuman.mannequin import JOINT

CARDS = "opacity"
"""The material of hair cards, lashes and lenses, which are solid without their alpha maps."""
_PROPS = "glasses|pistol|gun|knife|flashlight|tools|stetoskop|lash|teeth|tongue"
_SMALLEST_CARD = 0.0025  # square metres; lashes and earrings are smaller


def without_clutter(avatar: RiggedMesh) -> RiggedMesh:
    """Drops props, the inside of the mouth, and the cards that are not hair or hide the face."""
    avatar = avatar.keeping(~avatar.made_of(_PROPS))
    islands, areas = avatar.islands, mesh.face_areas(avatar.vertices, avatar.faces)
    eyes = avatar.bone_positions[[BONES.index("LeftEye"), BONES.index("RightEye")]].mean(axis=0)
    x, y, z = (avatar.vertices[avatar.faces].mean(axis=1) - eyes).T

    def share(wanted: Bool[np.ndarray, " f"]) -> Float[np.ndarray, " f"]:
        return (np.bincount(islands, areas * wanted) / (np.bincount(islands, areas) + 1e-12))[
            islands
        ]

    over_face = (np.abs(x) < 0.055) & (y < 0.022) & (y > -0.13) & (z > -0.02)
    on_head = share(avatar.weights[avatar.faces[:, 0], JOINT["Head"]] > 0.2)
    small = np.bincount(islands, areas)[islands] < _SMALLEST_CARD
    stray = avatar.made_of(CARDS) & (over_face | (share(over_face) > 0.3) | small | (on_head < 0.1))
    in_mouth = share((np.abs(x) < 0.045) & (y < -0.025) & (y > -0.13) & (z > -0.11)) > 0.95
    return avatar.keeping(~stray & ~(in_mouth & ~avatar.made_of("mask|helmet")))


def simplified(
    avatar: RiggedMesh, labels: UInt8[np.ndarray, " f"], detail: Float[np.ndarray, " f"], count: int
) -> tuple[RiggedMesh, Int[np.ndarray, " kept"]]:
    """About `count` faces, and the old face under each. Seams and the labels' borders stay put."""
    if len(avatar.faces) <= count:
        return avatar, np.arange(len(avatar.faces))
    keys, faces = np.unique(avatar.faces * 8 + labels[:, None], return_inverse=True)
    source, faces = keys // 8, faces.reshape(-1, 3)
    piece = mesh.components(faces, len(source))
    # Set apart, no piece is taken for its neighbour; enlarged, it keeps more of its faces.
    zoom = np.bincount(piece[faces[:, 0]], detail) / np.bincount(piece[faces[:, 0]])
    apart = avatar.vertices[source].astype(np.float64) * zoom[piece, None]
    shifts = 6.0 * np.column_stack(np.unravel_index(np.arange(len(zoom)), (32, 32, 32)))
    apart += shifts[piece]
    points, fewer = fast_simplification.simplify(
        apart, faces, target_count=count, agg=5, preserve_border=True
    )
    fewer = fewer.astype(np.int32)
    # Where a piece meets itself along a seam, a nudge toward its own faces picks a vertex's side.
    nudged = points + 0.02 * (mesh.smooth(points, fewer, 1) - points)
    queries = np.concatenate([nudged, points[fewer].mean(axis=1)])
    _, under, blend = mesh.closest_points(queries, apart, faces)
    corners, blend = source[faces[under[: len(points)]]], blend[: len(points), :, None]

    def carried(values: np.ndarray) -> np.ndarray:
        return (values[corners] * blend).sum(axis=1, dtype=np.float32)

    own_piece = piece[faces[under[: len(points)], 0]]
    thinned = replace(
        avatar,
        vertices=((points - shifts[own_piece]) / zoom[own_piece, None]).astype(np.float32),
        faces=fewer,
        uv=carried(avatar.uv),
        face_materials=avatar.face_materials[under[len(points) :]],
        weights=carried(avatar.weights),
    )
    return thinned, under[len(points) :]
