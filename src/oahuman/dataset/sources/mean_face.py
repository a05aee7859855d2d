"""The mean face of a set's people. Other makers' heads all differ from MakeHuman's alike."""

from collections import defaultdict

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.dataset.items import Item
from oahuman.mannequin import JOINT, Mannequin
from oahuman.mannequin.face import COEFFICIENTS, IDENTITY, PLACEMENT, Face
from oahuman.records import Covering

_SAMPLES, _STEPS = 500, 4
_SIGMA, _OUTLIER = 0.003, 0.005  # metres
_LOOSE = 0.05
"""The prior's precision for a head's place and turn, where that of its shape is 1."""
_JAW, _NECK = 1.51, 1.48

Basis = Float[np.ndarray, "coefficients v 3"]


def mean_face(people: list[Item], basis: Basis) -> Face:
    """Each source counts the same. The face stays where the mannequin's is, and as large."""
    by_source = defaultdict(list)
    for person in people:
        if (identity := identity_of(person, basis)) is not None:
            by_source[person.source].append(identity)
    face = np.zeros(COEFFICIENTS)
    face[IDENTITY] = np.mean([np.mean(found, axis=0) for found in by_source.values()], axis=0)
    _, y, z = Mannequin.load().canonical.T
    fields = basis[:, (y > _JAW) & (z > 0.11)].reshape(COEFFICIENTS, -1)
    face[PLACEMENT] = -np.linalg.lstsq(fields[PLACEMENT].T, face @ fields)[0]
    return face


def identity_of(person: Item, basis: Basis) -> Float[np.ndarray, " identity"] | None:
    """By point-to-plane ICP to the head's bare skin; None if little of it is bare."""
    mannequin = Mannequin.load()
    height = mannequin.canonical[:, 1]
    bare = (person.labels == Covering.SKIN) & (height[person.anchors[person.faces[:, 0]]] > _JAW)
    areas = bare * mesh.face_areas(person.vertices, person.faces).astype(float)
    if areas.sum() < 0.03:
        return None
    chosen = person.faces[
        np.random.default_rng(0).choice(len(areas), _SAMPLES, p=areas / areas.sum())
    ]
    points = person.vertices[chosen].mean(axis=1)
    outward = mesh.unit(mesh.face_normals(person.vertices, chosen))

    start, joints = mannequin.bind(person.shape)
    faces = mannequin.faces[mesh.touched(height > _NECK, mannequin.faces)]
    turns = 0.1 * np.cross(np.eye(3)[:, None], start - joints[JOINT["Head"]])
    fields = np.concatenate([basis[: IDENTITY.stop], turns], dtype=np.float32)
    precision, amounts = np.full(len(fields), _LOOSE), np.zeros(len(fields), np.float32)
    precision[IDENTITY] = 1
    for _ in range(_STEPS):
        vertices = start + np.tensordot(amounts, fields, 1)
        distances, under, shares = mesh.closest_points(points, vertices, faces)
        normals = mesh.unit(mesh.face_normals(vertices, faces[under]))
        rows = np.einsum("unkc,nk,nc->nu", fields[:, faces[under]], shares, normals, optimize=True)
        nearest = np.einsum("nk,nkc->nc", shares, vertices[faces[under]])
        gaps = ((points - nearest) * normals).sum(axis=1) + rows @ amounts
        # Teeth and the backs of eyeballs are skin by their label, and face the wrong way.
        weights = ((normals * outward).sum(axis=1) > 0.5) / (1 + (distances / _OUTLIER) ** 2)
        weighted = rows.T * weights / _SIGMA**2
        amounts = np.linalg.solve(weighted @ rows + np.diag(precision), weighted @ gaps).astype(
            "f4"
        )
    return amounts[IDENTITY]
