"""Bakes a fine surface's textures and normals into the atlas of a coarse one."""

import numpy as np
from jaxtyping import Float, Int
from numba import njit

from oahuman import mesh
from oahuman.mesh.baking import Maps, bake_maps
from oahuman.mesh.threads import frozen, in_bands
from oahuman.records import Surface, Textures
from oahuman.surface.draft import twins

_MOST_STEPS = 8


def rebake(
    fine: Surface, textures: Textures, coarse: Surface, seeds: Int[np.ndarray, "f steps steps"]
) -> Textures:
    """Each texel takes what lies along its normal, which is looked for from its `seeds` face."""
    size, fine_frames, coarse_frames = len(textures.colour), _frames(fine), _frames(coarse)
    rays = frozen(np.hstack([coarse.vertices, coarse.normals])[coarse.faces], np.float32)
    corners = frozen(fine.vertices[fine.faces], np.float32)
    scene = rays, frozen(seeds, np.int32), corners, frozen(twins(fine.faces), np.int32)

    def shade(texels: mesh.Fragments, maps: Maps) -> None:
        used, (colour, normal, observed, labels) = texels.mask, maps
        on = mesh.Fragments(*(one[used][None] for one in vars(texels).values()))
        hits = mesh.Fragments(np.empty_like(on.face), np.empty_like(on.barycentric), on.depth)
        given = on.face[0], on.barycentric[0], *scene, hits.face[0], hits.barycentric[0]
        in_bands(_cast, on.face.size, *given, grain=1 << 16)

        at = hits.interpolate(size * fine.uv, fine.uv_faces)[0]
        bends = mesh.sample(textures.normal, at) / 127.5 - 1
        normals = np.einsum("na,nab->nb", bends, hits.interpolate(fine_frames, fine.uv_faces)[0])
        bends = np.einsum("nab,nb->na", on.interpolate(coarse_frames, coarse.uv_faces)[0], normals)
        bends[:, 2] = bends[:, 2].clip(0.1)
        column, row = at.astype(np.int32).clip(0, size - 1).T
        colour[used] = mesh.sample(textures.colour, at) + 0.5
        normal[used] = 128 + 127.49 * mesh.unit(bends)
        observed[used], labels[used] = textures.observed[row, column], textures.labels[row, column]

    return Textures(*bake_maps(coarse.uv, coarse.uv_faces, size, shade))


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
