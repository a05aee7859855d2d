"""Measures the field against the body: how thick the clothes are."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.errors import ReconstructionError
from oahuman.mannequin import Mannequin, Part
from oahuman.mesh import Vertices
from oahuman.records import Label, Outfit
from oahuman.surface import places
from oahuman.surface.labels import labels_at
from oahuman.surface.occupancy import Occupancy
from oahuman.wear.bodymap import is_arm

_STEPS = np.concatenate([np.arange(-0.03, 0.06, 0.0075), np.arange(0.06, 0.3, 0.02)])
_SOFTENING = 0.02
_SLEEVE = 0.045  # how far from an arm the field may still be that arm's


def require_person(occupancy: Occupancy, body: Vertices) -> None:
    """Refuses a field that has little to do with the body: the result would be the bare body."""
    mannequin = Mannequin.load()
    normals = mesh.vertex_normals(body, mannequin.faces)
    coarse = ~places.hand_vertices() & ~places.face_vertices()
    corners = mannequin.faces[coarse[mannequin.faces[:, 0]]]
    inside = occupancy.at((body - 0.025 * normals)[corners[:, 0]]) > 0.5
    areas, parts = mesh.face_areas(body, corners), mannequin.parts[corners[:, 0]]
    for name, members, least in (
        ("body", list(Part), 0.5),
        ("trunk", [Part.CHEST, Part.HIPS], 0.4),
        ("thighs", [Part.LEFT_THIGH, Part.RIGHT_THIGH], 0.3),
    ):
        filled = np.average(inside, weights=areas * np.isin(parts, members))
        if filled < least:
            raise ReconstructionError(f"The predicted shape fills only {filled:.0%} of the {name}.")


def align_ends(occupancy: Occupancy, body: Vertices, face_fitted: bool) -> Vertices:
    """The body with its head and wrists moved to where the field has them, so no step shows.

    A fitted face is where the photo has it, and stays.
    """
    mannequin = Mannequin.load()
    x, y, _ = mannequin.canonical.T
    normals, wrist = mesh.vertex_normals(body, mannequin.faces), places.joint("LeftHand")[0]
    face = np.abs(places.beyond_face(mannequin.canonical) + 0.003) < 0.012
    ends = [] if face_fitted else [(face & (y < places.EYES), ramp(y, 1.44, 1.51), 10.0)]
    for along in (x, -x):
        cuff = np.abs(along - wrist + 0.03) < 0.04
        ends.append((cuff, ramp(along, wrist - 0.22, wrist - 0.04), 0.1))

    for probes, moving, bareness in ends:
        shift = np.zeros(3)
        for _ in range(2):
            gaps, found = _exits(occupancy, body[probes] + shift, normals[probes])
            found &= gaps < 0.035
            # A gap is a shift along the normal plus a thickness of cloth; both are kept small.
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
    exits = body[probes] + gaps[:, None] * normals[probes]
    # A ray that came out beside another limb has measured that limb.
    found &= _distances(exits, body, 0.3) > 0.8 * gaps - 0.003
    x, arms = Mannequin.load().canonical[:, 0], is_arm(Mannequin.load().canonical)
    shoulders = arms & (np.abs(x) < 0.25)
    for side in (1, -1):
        arm = arms & ~shoulders & (side * x > 0)
        others = ~(arm | shoulders)[probes]
        found[others] &= _distances(exits[others], body[arm], _SLEEVE) > _SLEEVE

    # A harmonic mean leans to the thin side: too thick a guess would leave a lump on the limb.
    known = np.zeros((len(body), 2), np.float32)
    known[probes] = np.column_stack([found / (np.maximum(gaps, -0.01) + _SOFTENING), found])
    near = mesh.smooth(known, faces, 4)
    sums = (
        near + 0.1 * mesh.smooth(near, faces, 40) + 1e-4 * np.array([1 / (0.008 + _SOFTENING), 1])
    )
    return (sums[:, 1] / sums[:, 0] - _SOFTENING).astype(np.float32)


def has_bare_ears(thickness: Float[np.ndarray, " v"], outfit: Outfit) -> bool:
    """Whether the head round the ears is free of long hair and hoods."""
    canonical = Mannequin.load().canonical
    beyond = places.beyond_ears(canonical)
    skin = labels_at(outfit, canonical[beyond < 0])[:, Label.SKIN].mean()
    return bool(np.median(thickness[np.abs(beyond - 0.003) < 0.008]) < 0.009 + 0.012 * skin)


def _distances(points: Vertices, targets: Vertices, limit: float) -> Float[np.ndarray, " n"]:
    """To the nearest target, roughly; infinite beyond the limit."""
    return KDTree(targets, balanced_tree=False).query(points, 1, 0.1, 2, limit)[0]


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
