"""Ties each vertex to a place on the body, and through that to the skeleton."""

from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, JOINTS, MIRRORED_JOINTS, Body, Mannequin
from oahuman.mannequin.influences import heaviest
from oahuman.records import Label, Outfit
from oahuman.surface import places
from oahuman.surface.draft import Draft
from oahuman.surface.labels import labels_at
from oahuman.surface.shoes import stiffen_soles
from oahuman.surface.spread import SpreadBody

_BLUR = 0.028
"""About how many metres of cloth the weights are blurred over."""
_MOST_STRETCH = 1.9
_CARRIERS = {"Hips": 0.5, "LeftUpLeg": 0.25, "RightUpLeg": 0.25}
"""The weights of a full skirt, which a step leaves all but still."""
_KNEE = 0.12, -0.36
"""The metres above a knee between which the shin takes loose cloth over from the thigh."""
_HAIR_ENDS = 1.3, 1.48
"""The canonical heights between which the head takes hair over from the spine."""


class Rig(NamedTuple):
    skin_joints: Int[np.ndarray, "v 4"]
    skin_weights: Float[np.ndarray, "v 4"]
    anchors: Int[np.ndarray, " v"]
    canonical: Float[np.ndarray, "v 3"]


def bind(draft: Draft, body: SpreadBody, outfit: Outfit) -> Rig:
    """With the limbs spread, the nearest of the body's vertices are on the right limb."""
    mannequin = Mannequin.load()
    reach, nearest = body.tree.query(draft.spread, 4)
    closeness = 1 / (reach + 1e-4) ** 2
    closeness = (closeness / closeness.sum(axis=1, keepdims=True)).astype(np.float32)
    anchors = nearest[:, 0].astype(np.int32)
    blend = _rows(closeness, nearest, len(mannequin.canonical))
    shares = (blend @ _rows(mannequin.skin_weights, mannequin.skin_joints, len(JOINTS))).toarray()

    grafted = (places.face_vertices() | places.hand_vertices())[anchors]
    blur, steps = _blur(draft, np.where(grafted, 0.0, 1.0))
    canonical = blend @ mannequin.canonical
    for _ in range(1 + steps // 4):
        canonical = blur @ canonical
    shares = _share_skirt(shares, draft.spread, canonical[:, 1], reach[:, 0], anchors, body)
    hair = labels_at(outfit, canonical)[:, [Label.HAIR, Label.HAT]].sum(axis=1)
    _follow_head(shares, ramp(hair, 0.2, 0.6) * ~grafted, canonical[:, 1])
    reaching = shares[~grafted].any(axis=0)
    blurred = shares[:, reaching]
    for _ in range(steps):
        blurred = blur @ blurred
    shares[:, reaching] = blurred
    _ease(shares, blur, draft, body.fitted)
    stiffen_soles(shares, draft.spread, body, outfit)
    return Rig(*_four_joints(shares), anchors, canonical.astype(np.float32))


def _rows(values: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_matrix:
    starts = values.shape[1] * np.arange(len(values) + 1)
    return sparse.csr_matrix((values.ravel(), columns.ravel(), starts), (len(values), width))


def _blur(draft: Draft, freedom: Float[np.ndarray, " v"]) -> tuple[sparse.csr_matrix, int]:
    """One step toward the neighbours' mean, and how many reach `_BLUR` on this mesh."""
    step = mesh.adjacency(draft.faces, len(freedom))
    degree = np.diff(step.indptr)
    step.data *= (0.8 * freedom / degree).repeat(degree)
    area = mesh.face_areas(draft.spread, draft.faces)[freedom[draft.faces[:, 0]] > 0].mean()
    steps = int(np.clip(_BLUR**2 / area, 1, 40))
    return step + sparse.diags((1 - 0.8 * freedom).astype(np.float32)), steps


def _ease(
    shares: Float[np.ndarray, "v joints"], blur: sparse.csr_matrix, draft: Draft, body: Body
) -> None:
    """Blurs further, in place, where standing up in the T-pose would overstretch the surface."""
    moves = Mannequin.load().to_rest(body)[:, :3].reshape(-1, 12).astype(np.float32)
    points = np.column_stack([draft.posed, np.ones(len(shares), np.float32)])
    a, b = mesh.edges(draft.faces).T
    longest = _MOST_STRETCH * np.linalg.norm(points[a] - points[b], axis=1)
    for _ in range(4):
        moved = np.einsum("vij,vj->vi", (shares @ moves).reshape(-1, 3, 4), points)
        strained = np.linalg.norm(moved[a] - moved[b], axis=1) > longest
        about = np.zeros(len(shares), np.float32)
        about[a[strained]] = about[b[strained]] = 1
        easing = np.flatnonzero(blur @ (blur @ (blur @ about)))
        rows = blur[easing]
        for _ in range(6):
            shares[easing] = rows @ shares


def _share_skirt(
    shares: Float[np.ndarray, "v joints"],
    spread: mesh.Vertices,
    height: Float[np.ndarray, " v"],
    reach: Float[np.ndarray, " v"],
    anchors: Int[np.ndarray, " v"],
    body: SpreadBody,
) -> Float[np.ndarray, "v joints"]:
    """Hands a skirt from one leg to the other over its whole width, not at its middle."""
    if body.hem is None:
        return shares
    mannequin = Mannequin.load()
    # By the floor, what stands off the foot is a shoe, unless the hem is down there too.
    by_floor = ramp(spread[:, 1] - spread[:, 1].min(), 0.1, 0.05)
    hanging = ramp(reach - by_floor * (0.025 if body.hem < 0.25 else 1), 0.03, 0.06)
    skirt = np.maximum(ramp(height, body.hem - 0.02, body.hem + 0.14), hanging)
    skirt = np.maximum(skirt, body.feet_hidden)
    skirt = (skirt * ramp(height, places.CROTCH + 0.15, places.CROTCH)).astype(np.float32)
    for side, name in product(places.SIDES, ("Foot", "ToeBase")):
        shares[:, JOINT[side + "Leg"]] += skirt * shares[:, JOINT[side + name]]
        shares[:, JOINT[side + name]] *= 1 - skirt
    # Cloth that stands off a knee bends over a greater length than the skin does, or it would fold.
    for side in places.SIDES:
        thigh, shin = JOINT[side + "UpLeg"], JOINT[side + "Leg"]
        gradual = ramp(spread[:, 1] - body.joints[shin, 1], *_KNEE) * shares[:, [thigh, shin]].sum(
            axis=1
        )
        moved = skirt * ramp(reach, 0.025, 0.09) * (gradual - shares[:, shin])
        shares[:, shin] += moved
        shares[:, thigh] -= moved

    middle = (body.draft.spread[anchors, 0] + body.draft.spread[mannequin.mirror[anchors], 0]) / 2
    outward = np.sign(mannequin.canonical[anchors, 0]) * (spread[:, 0] - middle)
    other = skirt * np.clip(0.5 - outward / 0.4, 0, 1)
    shares = shares + other[:, None] * (shares[:, MIRRORED_JOINTS] - shares)

    # Legs swing freely in a full skirt. In a gown their fitted places are a guess, too.
    if body.plumb is not None:
        full = skirt * np.maximum(ramp(reach, 0.04, 0.35), body.feet_hidden) * 0.9
        shares *= 1 - full[:, None]
        shares[:, [JOINT[name] for name in _CARRIERS]] += np.outer(full, [*_CARRIERS.values()])
    return shares


def _follow_head(
    shares: Float[np.ndarray, "v joints"],
    hair: Float[np.ndarray, " v"],
    height: Float[np.ndarray, " v"],
) -> None:
    """Takes hair, in place, from the collar and the arms that it lies on.

    Its ends are one surface with the clothes, so down the back and the chest the spine takes over.
    """
    spine = np.array([name.startswith(("Hips", "Spine")) for name in JOINTS])
    own, head = shares * spine, ramp(height, *_HAIR_ENDS)
    own[:, JOINT["Spine2"]] += 1 - own.sum(axis=1)
    own *= 1 - head[:, None]
    own[:, JOINT["Head"]] = head
    shares += hair[:, None] * (own - shares)


def _four_joints(
    shares: Float[np.ndarray, "v joints"],
) -> tuple[Int[np.ndarray, "v 4"], Float[np.ndarray, "v 4"]]:
    """The four largest, less the fifth, so that a joint fades out before another replaces it."""
    joints, weights = heaviest(shares, 5)
    weights = weights[:, :4] - 0.999 * weights[:, 4:]
    return joints[:, :4] * (weights > 0), weights / weights.sum(axis=1, keepdims=True)
