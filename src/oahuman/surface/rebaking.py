"""Bakes a fine surface's textures and normals into the atlas of a coarse one."""

import numpy as np
from jaxtyping import Float, Int
from numba import njit
from scipy import ndimage

from oahuman import mesh
from oahuman.mesh.threads import frozen, in_bands
from oahuman.records import Surface, Textures
from oahuman.surface.sheet import twins

_MOST_STEPS = 8


def rebake(
    fine: Surface, textures: Textures, coarse: Surface, seeds: Int[np.ndarray, "f steps steps"]
) -> Textures:
    """Each texel takes what lies along its normal, which is looked for from its `seeds` face."""
    size = len(textures.colour)
    texels = mesh.rasterize_uv(coarse.uv, coarse.uv_faces, size)
    used = texels.mask
    on = mesh.Fragments(*(one[used][None] for one in vars(texels).values()))
    hits = mesh.Fragments(np.empty_like(on.face), np.empty_like(on.barycentric), on.depth)
    rays = np.hstack([coarse.vertices, coarse.normals])[coarse.faces]
    in_bands(
        _cast,
        on.face.size,
        *(on.face[0], on.barycentric[0], frozen(rays, np.float32), frozen(seeds, np.int32)),
        *(frozen(fine.vertices[fine.faces], np.float32), frozen(twins(fine.faces), np.int32)),
        *(hits.face[0], hits.barycentric[0]),
        grain=1 << 16,
    )

    at = hits.interpolate(size * fine.uv, fine.uv_faces)[0]
    bends = mesh.sample(textures.normal, at) / 127.5 - 1
    normals = np.einsum("na,nab->nb", bends, hits.interpolate(_frames(fine), fine.uv_faces)[0])
    bends = np.einsum("nab,nb->na", on.interpolate(_frames(coarse), coarse.uv_faces)[0], normals)
    bends[:, 2] = bends[:, 2].clip(0.1)

    # Between the charts, each texel repeats the nearest one on a chart.
    nearest = ndimage.distance_transform_cdt(~used, return_distances=False, return_indices=True)
    source = (np.cumsum(used, dtype=np.int32) - 1)[nearest[0] * size + nearest[1]]
    column, row = at.astype(np.int32).clip(0, size - 1).T
    return Textures(
        colour=(mesh.sample(textures.colour, at) + 0.5).astype(np.uint8).take(source, axis=0),
        normal=(128 + 127.49 * mesh.unit(bends)).astype(np.uint8).take(source, axis=0),
        observed=textures.observed[row, column][source],
        labels=textures.labels[row, column][source],
    )


def _frames(it: Surface) -> Float[np.ndarray, "t 3 3"]:
    return mesh.tangent_frames(it.vertices, it.normals, it.faces, it.uv, it.uv_faces)


@njit(cache=True, nogil=True, fastmath=True, forceinline=True)
def _swept(corners: np.ndarray, face: int, edge: int, ray: np.ndarray) -> float:
    """Twice the area between a ray and an edge, as seen along the ray."""
    a, b, area = edge, (edge + 1) % 3, 0.0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        area += ray[3 + axis] * (
            (corners[face, a, i] - ray[i]) * (corners[face, b, j] - ray[j])
            - (corners[face, a, j] - ray[j]) * (corners[face, b, i] - ray[i])
        )
    return area


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cast(
    start: int,
    stop: int,
    face: Int[np.ndarray, " n"],
    barycentric: Float[np.ndarray, "n 3"],
    rays: Float[np.ndarray, "f 3 6"],
    seeds: Int[np.ndarray, "f steps steps"],
    corners: Float[np.ndarray, "fine 3 3"],
    twin: Int[np.ndarray, " half_edges"],
    hit_face: Int[np.ndarray, " n"],
    hit_barycentric: Float[np.ndarray, "n 3"],
) -> None:
    """Walks from face to face toward each ray. Where the surface turns away, it stops."""
    ray, areas, cells = np.empty(6), np.empty(3), seeds.shape[1] - 1e-3
    for texel in range(start, stop):
        own, u, v = face[texel], barycentric[texel, 0], barycentric[texel, 1]
        for k in range(6):
            ray[k] = u * rays[own, 0, k] + v * rays[own, 1, k] + (1 - u - v) * rays[own, 2, k]
        at = seeds[own, int(u * cells), int(v * cells)]
        hit_face[texel] = at
        for k in range(3):
            hit_barycentric[texel, k] = 1 / 3
        for _ in range(_MOST_STEPS):
            worst, total, inside = 0, 0.0, 0.0
            for edge in range(3):
                areas[edge] = _swept(corners, at, edge, ray)
                worst = edge if areas[edge] < areas[worst] else worst
                total, inside = total + areas[edge], inside + max(areas[edge], 0.0)
            if total <= 0:
                break
            hit_face[texel] = at
            for edge in range(3):
                hit_barycentric[texel, (edge + 2) % 3] = max(areas[edge], 0.0) / inside
            if areas[worst] >= 0:
                break
            at = twin[3 * at + worst] // 3
