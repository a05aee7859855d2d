"""Field → closed mesh, by marching cubes in the spread pose."""

from itertools import product

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from oahuman import mesh
from oahuman.records import ClothedField, Outfit
from oahuman.surface import bounds, trousers
from oahuman.surface.draft import Draft
from oahuman.surface.grafting import beyond_grafts
from oahuman.surface.hanging import hang
from oahuman.surface.hats import Hat
from oahuman.surface.lattice import Lattice
from oahuman.surface.occupancy import Occupancy
from oahuman.surface.shell import Borders, Shell
from oahuman.surface.shoes import shoe_solid
from oahuman.surface.spread import SpreadBody

_SPLIT = 3  # voxels along a cell of the lattice
_CORNERS = np.array(list(product(range(2), repeat=3)))
_VOXELS = np.array(list(product(range(_SPLIT), repeat=3))) / _SPLIT
_TRILINEAR = np.prod(1 - np.abs(_VOXELS[:, None] - _CORNERS), axis=-1, dtype=np.float32)


def extract(
    field: ClothedField,
    occupancy: Occupancy,
    body: SpreadBody,
    outfit: Outfit,
    thickness: Float[np.ndarray, " v"],
    voxel: float,
) -> tuple[Draft, Shell | None]:
    """The dressed person as one piece, with stumps for hands and a blank for a face."""
    lattice = Lattice.around(body, _SPLIT * voxel)
    cube = occupancy.frame.to_cube(lattice.posed).astype(np.float32)
    least = bounds.core(lattice, body)
    values = occupancy.in_cube(cube)
    occupied = ndimage.maximum_filter((values > 0.15) | (least < voxel), 3)
    most = bounds.territory(lattice, body, thickness, occupied)
    most = np.maximum(most, bounds.bare_legs(lattice, outfit))
    filled = (values > 0.5) & (most < 0) | (least < 0)
    trousered = trousers.are_worn(body, outfit)
    shell = (trousers.wide_legs if trousered else hang)(lattice, body, outfit, field, filled)
    worn = shoe_solid(lattice, body, outfit)
    least, occupied = np.minimum(least, worn), occupied | (worn < lattice.spacing)
    bounds.prepare_grafts(lattice, body, least, most)

    possible = occupied & (np.minimum(least, most) < voxel)
    if shell:
        possible |= shell.nodes.outside < lattice.spacing
    hat = Hat.of(body, outfit)
    if hat:
        most = np.maximum(most, hat.beyond_crown(lattice.spread))
        possible |= hat.beyond_brim(lattice.spread) < lattice.spacing
    cells = np.argwhere(ndimage.maximum_filter(possible, 2, origin=-1)[:-1, :-1, :-1])
    corners = np.ravel_multi_index(np.moveaxis(cells + _CORNERS[:, None], -1, 0), least.shape)

    def refined(nodes: np.ndarray) -> np.ndarray:
        values = nodes.reshape(least.size, -1).take(corners, axis=0).astype(np.float32)
        return np.tensordot(_TRILINEAR, values, 1)

    def voxels(chosen: Bool[np.ndarray, " cells"]) -> np.ndarray:
        return lattice.spread[tuple(cells[chosen].T)] + lattice.spacing * _VOXELS[:, None]

    outside = (0.5 - occupancy.in_cube(refined(cube))) * voxel
    outside = np.maximum(outside, refined(most)[..., 0])
    if shell:
        borders = Borders(*(refined(it)[..., 0] for it in shell.nodes))
        # Outside the shell, the field keeps only the legs.
        beyond = borders.hem if trousered else np.maximum(borders.hem, borders.wall - 0.01)
        stray = refined(bounds.beyond_legs(lattice, outfit, shell, thickness))[..., 0]
        outside = np.minimum(np.maximum(outside, np.minimum(beyond, stray)), borders.outside)
    if trousered:
        middle = (
            np.abs(lattice.spread[cells[:, 0], 0, 0, 0] + lattice.spacing / 2) < lattice.spacing
        )
        outside[:, middle] = np.maximum(outside[:, middle], trousers.inseam(voxels(middle), body))
    outside = np.minimum(outside, refined(least)[..., 0])
    if hat:  # a brim is thinner than the lattice's cells
        high = lattice.spread[tuple(cells.T)][:, 1] > hat.origin[1] - 0.2
        outside[:, high] = np.minimum(outside[:, high], hat.beyond_brim(voxels(high)))
    first, span = cells.min(axis=0), np.ptp(cells, axis=0) + 1
    volume = np.full(span * _SPLIT, -voxel, np.float32)
    blocks = volume.reshape(span[0], _SPLIT, span[1], _SPLIT, span[2], _SPLIT)
    x, y, z = (cells - first).T
    blocks[x, :, y, :, z] = -outside.T.reshape(-1, _SPLIT, _SPLIT, _SPLIT)
    grid, faces = mesh.isosurface(volume, 0.0)

    spread = lattice.spread[tuple(first)] + voxel * grid
    draft = Draft.of(spread, spread, faces).largest_piece()
    # The stumps and the face must stay on the skin for their grafts.
    buried = occupancy.at(lattice.pose(draft.spread)) > 0.85
    buried[buried] = beyond_grafts(draft.spread[buried], body) > 0.04
    if shell:
        buried[buried] = shell.at(draft.spread[buried]).on_edge < 0.5
    spread = _smooth(draft.spread.copy(), draft.faces, buried)
    return Draft.of(lattice.pose(spread), spread, draft.faces), shell


def _smooth(
    vertices: mesh.Vertices, faces: mesh.Faces, buried: Bool[np.ndarray, " v"]
) -> mesh.Vertices:
    """Heals the scars where limbs were parted, then evens out the cubes and the field's ripples."""
    mean = mesh.adjacency(faces, len(vertices))
    mean.data /= np.diff(mean.indptr).repeat(np.diff(mean.indptr))
    strength = mean @ (mean @ (mean @ buried.astype(np.float32)))
    scarred = np.flatnonzero(strength > 0.05)
    around, strength = mean[scarred], np.minimum(1.5 * strength[scarred, None], 0.9)
    for _ in range(12):
        vertices[scarred] += strength * (around @ vertices - vertices[scarred])
    for step in (0.62, -0.64) * 5:  # Taubin's filter, which keeps the volume
        vertices = vertices + step * (mean @ vertices - vertices)
    return vertices
