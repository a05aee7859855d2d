"""Measures the field against the body: how thick the clothes are, and whether they are a skirt."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.errors import ReconstructionError
from oahuman.mannequin import Mannequin
from oahuman.mesh import Vertices
from oahuman.surface import places
from oahuman.surface.occupancy import Occupancy

_STEPS = np.concatenate([np.arange(-0.03, 0.06, 0.0075), np.arange(0.06, 0.3, 0.02)])
_SKIRT_BAND = 0.04


def require_person(occupancy: Occupancy, body: Vertices) -> None:
    """Refuses a field that has little to do with the body: the result would be the bare body."""
    mannequin = Mannequin.load()
    normals = mesh.vertex_normals(body, mannequin.faces)
    coarse = ~places.hand_vertices() & ~places.face_vertices()
    corners = mannequin.faces[coarse[mannequin.faces[:, 0]]]
    inside = occupancy.at((body - 0.025 * normals)[corners[:, 0]]) > 0.5
    filled = np.average(inside, weights=mesh.face_areas(body, corners))
    if filled < 0.55:
        raise ReconstructionError(f"The predicted shape covers only {filled:.0%} of the body.")


def align_ends(occupancy: Occupancy, body: Vertices) -> Vertices:
    """The body with its head and wrists moved to where the field has them, so no step shows."""
    mannequin = Mannequin.load()
    x, y, _ = mannequin.canonical.T
    normals, wrist = mesh.vertex_normals(body, mannequin.faces), places.joint("LeftHand")[0]
    face = np.abs(places.beyond_face(mannequin.canonical) + 0.003) < 0.012
    ends = [(face & (y < places.EYES), places.ramp(y, 1.44, 1.51), 10.0)]
    for along in (x, -x):
        cuff = np.abs(along - wrist + 0.03) < 0.04
        ends.append((cuff, places.ramp(along, wrist - 0.22, wrist - 0.04), 0.1))

    for probes, moving, bareness in ends:
        shift = np.zeros(3)
        for _ in range(2):
            gaps, found = _exits(occupancy, body[probes] + shift, normals[probes])
            found &= gaps < 0.035
            # Each gap is a shift along the normal plus one thickness of cloth; priors keep both small.
            rows = np.column_stack([normals[probes], np.ones(len(gaps))])[found]
            prior = len(gaps) * np.diag([0.04, 0.04, 0.04, 0.1 * bareness])
            shift += np.linalg.solve(rows.T @ rows + prior, rows.T @ gaps[found])[:3]
        # Across the rays the fit saw the photo itself, so it is trusted to within a pixel.
        ray = mesh.unit(body[probes].mean(axis=0) - occupancy.frame.camera.eye)
        across = shift - (shift @ ray) * ray
        shift -= across * 0.006 / max(np.linalg.norm(across), 0.006)
        body = body + (moving[:, None] * shift).astype(np.float32)
    return body


def thickness(occupancy: Occupancy, body: Vertices) -> Float[np.ndarray, " v"]:
    """From each body vertex out to the surface; where limbs touch, as it is round about."""
    faces = Mannequin.load().faces
    normals = mesh.vertex_normals(body, faces)
    probes = np.flatnonzero(~places.hand_vertices() & ~places.face_vertices())
    gaps, found = _exits(occupancy, body[probes], normals[probes])
    # A ray that came out beside another limb has measured that limb.
    clearance = KDTree(body, balanced_tree=False).query(
        body[probes] + gaps[:, None] * normals[probes], eps=0.1
    )[0]
    found &= clearance > 0.8 * gaps - 0.003

    known = np.zeros((len(body), 2), np.float32)
    known[probes] = np.column_stack([gaps * found, found])
    near = mesh.smooth(known, faces, 4)
    sums = near + 0.05 * mesh.smooth(near, faces, 40) + 1e-4 * np.array([0.008, 1], np.float32)
    return sums[:, 0] / sums[:, 1]


def find_hem(occupancy: Occupancy, body: Vertices) -> float | None:
    """The canonical height down to which cloth spans both legs; None for trousers."""
    mannequin = Mannequin.load()
    x, y, _ = mannequin.canonical.T
    left = np.flatnonzero((x > 0) & (y < places.CROTCH) & (y > 0.08))
    between = (body[left] + body[mannequin.mirror[left]]) / 2
    legs = body[y < places.CROTCH + 0.1]
    clearance, filled = KDTree(legs).query(between)[0], occupancy.at(between) > 0.5
    bands = ((places.CROTCH - y[left]) / _SKIRT_BAND).astype(int)

    # Even when trouser legs touch, they leave a groove in front and behind.
    spanned = []
    for band in range(bands.max() + 1):
        members = np.flatnonzero(np.abs(bands - band - 0.25) < 1)
        grooves = members[clearance[members] >= np.quantile(clearance[members], 0.7)]
        spanned.append(filled[grooves].mean() - 0.55)
    length = (np.argmax(np.cumsum(spanned)) + 1.5) * _SKIRT_BAND
    return places.CROTCH - float(length) if np.cumsum(spanned).max() > 0.7 else None


def _exits(
    occupancy: Occupancy, points: Vertices, normals: Vertices
) -> tuple[Float[np.ndarray, " n"], Bool[np.ndarray, " n"]]:
    """How far along each normal the field first ends, and whether it does."""
    start = occupancy.frame.to_cube(points)
    heading = (occupancy.frame.to_cube(points + 0.05 * normals) - start) / 0.05
    values = occupancy.in_cube(start[:, None] + _STEPS[:, None] * heading[:, None]) - 0.5
    leaving = (values[:, :-1] > 0) & (values[:, 1:] <= 0)
    rows, step = np.arange(len(points)), leaving.argmax(axis=1)
    found = leaving[rows, step]
    share = values[rows, step] / np.where(
        found, values[rows, step] - values[rows, step + 1], np.inf
    )
    return _STEPS[step] + share * np.diff(_STEPS)[step], found
