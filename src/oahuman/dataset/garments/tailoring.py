"""Fits garments to a build and to each other in the bind pose, each time with a different cut."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from jaxtyping import Float
from scipy import sparse

from oahuman import mesh
from oahuman.dataset.garments import anatomy
from oahuman.dataset.garments.anatomy import Mask, Scalars
from oahuman.dataset.garments.hull import Hull, from_axis
from oahuman.dataset.garments.pieces import Piece
from oahuman.dataset.items import Kind
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Mannequin, Part

LAYER_GAP = 0.007
THIN = 0.011  # socks stand off the skin by less, and boots by more
HEM_OVERLAP = 0.12  # of a bone: the skin runs on this far inside a sleeve that was cut
SKIRT_OVERLAP = 0.14  # metres of leg that stay inside a skirt, for when it rides up


@dataclass(frozen=True)
class Cut:
    """How a garment differs from its item. Lengths are in metres; the defaults change nothing."""

    ease: float = 0.0
    """Room added all over."""
    hang: float = 0.0
    """From 0, clinging to the trunk, to 1, falling straight from the chest or the belly."""
    sleeve_ease: tuple[float, float] = (0.0, 0.0)
    leg_ease: tuple[float, float] = (0.0, 0.0)
    """Room added at the elbow and the wrist, and at the knee and the ankle."""
    sleeve: float = np.inf
    leg: float = np.inf
    """Where sleeves and trouser legs end, as `Limbs.along`."""
    hem: float | None = None
    """Where a skirt ends, as `Limbs.along` of the legs."""
    flare: float = 0.0
    """How much a skirt widens for each metre that it falls."""
    sock: float = 0.0
    """Where socks begin, as `Limbs.along`."""
    hair_volume: float = 1.0
    hair_length: float = 1.0


@dataclass(frozen=True, eq=False)
class Fitted:
    piece: Piece
    vertices: mesh.Vertices
    hidden: Mask
    """Cut off or covered: not drawn, and out of the way inside the body."""
    covers: Mask
    """The mannequin's vertices under it."""
    free: Scalars
    """How far it may crease, from 0 to 1: not at all under another layer."""
    spare: Scalars
    """The room that its cut has added, in metres."""


class Tailor:
    """Fits pieces to one build."""

    def __init__(self, shape: Float[np.ndarray, " shapes"]) -> None:
        self.mannequin = Mannequin.load()
        self.body, self.joints = self.mannequin.bind(shape)
        self.hips = self.joints[anatomy.LEGS[0, 0], 1]
        self.chest = self.joints[JOINT["Spine2"], 1]

    def fit(self, layers: list[tuple[Piece, Cut]]) -> list[Fitted]:
        """`layers` run from the innermost outward."""
        fitted: list[Fitted] = []
        for piece, cut in layers:
            fitted.append(self._fit(piece, cut, fitted))
        covers = np.zeros(len(self.body), bool)
        for layer in reversed(fitted):
            self._tuck_away(layer, covers)
            if layer.piece.item.kind != Kind.HAIR:
                covers = covers | layer.covers
        return fitted

    def _fit(self, piece: Piece, cut: Cut, under: list[Fitted]) -> Fitted:
        growth = self.body - _bind(piece.item.shape.astype(np.float32).tobytes())
        points, kind = piece.fine.vertices + piece.spread(growth), piece.item.kind
        hidden, covers = np.zeros(len(points), bool), piece.covers.copy()
        snug = points.copy()
        if kind == Kind.HAIR:
            self._style(points, piece, cut)
        elif kind == Kind.SHOES:
            _lower_socks(points, hidden, covers, piece, cut.sock)
        elif kind != Kind.HAT:
            _loosen(points, piece, cut)
            if cut.hang:
                self._hang(points, piece, cut.hang)
            if kind != Kind.PERSON:
                if piece.item.loose:
                    self._hem(points, covers, piece, cut)
                self._clear(points, piece, under)
                _shorten(points, hidden, covers, piece, cut)
        spare = np.einsum("vc,vc->v", points - snug, piece.outward)
        return Fitted(piece, points, hidden, covers, piece.cloth.copy(), spare)

    def _style(self, points: mesh.Vertices, piece: Piece, cut: Cut) -> None:
        points += piece.outward * ((cut.hair_volume - 1) * piece.gap.clip(0, 0.035))[:, None]
        ears = self.joints[JOINT["Head"], 1] + 0.04
        points[:, 1] -= (cut.hair_length - 1) * np.maximum(ears - points[:, 1], 0)

    def _hang(self, points: mesh.Vertices, piece: Piece, amount: float) -> None:
        """Stopping short of the hull keeps pockets outside what they are sewn to."""
        share = ramp(points[:, 1], self.chest + 0.05, self.chest - 0.06) * piece.cloth
        share *= ramp(piece.limbs.arm, 0.3, 0.05)
        if piece.item.kind == Kind.PERSON or piece.lower.any():
            share *= ramp(points[:, 1], self.hips - 0.03, self.hips + 0.08)
        chosen = np.flatnonzero(share > 0)
        trunk = points.take(chosen, axis=0)
        outward, radius = from_axis(trunk)
        room = np.maximum(Hull.around(trunk, taper=0.03).radius(trunk) - radius, 0)
        points[chosen] = trunk + outward * (0.85 * amount * share[chosen] * room)[:, None]

    def _hem(self, points: mesh.Vertices, covers: Mask, piece: Piece, cut: Cut) -> None:
        chosen = np.flatnonzero(piece.skirt > 0)
        skirt = points.take(chosen, axis=0)
        top, hem = self.hips - 0.02, skirt[:, 1].min()
        # Hems are not level; the legs must show up to the highest part.
        sides = np.rint(np.arctan2(skirt[:, 0], skirt[:, 2]) * 2 / np.pi).astype(int) % 4
        highest = max(skirt[sides == side, 1].min(initial=top) for side in range(4))
        if cut.hem is not None:
            levels = self.joints[anatomy.LEGS[0], 1]
            stretch = (top - np.interp(cut.hem, (0, 1, 2), levels)) / (top - hem)
            skirt[:, 1] -= (stretch - 1) * np.maximum(top - skirt[:, 1], 0)
            highest = top - stretch * (top - highest)
        legs = self.body[_lower_body()]
        outward, radius = from_axis(skirt)
        fall = np.maximum(top - skirt[:, 1], 0)
        needed = Hull.around(legs, taper=0.02).radius(skirt) + 0.012 + cut.flare * fall
        push = 0.9 * np.maximum(needed - radius, 0) * piece.skirt[chosen]
        points[chosen] = skirt + outward * push[:, None]
        below = _lower_body() & (self.body[:, 1] < top)
        covers[below] = self.body[below, 1] > min(highest + SKIRT_OVERLAP, self.hips - 0.12)

    def _clear(self, points: mesh.Vertices, piece: Piece, under: list[Fitted]) -> None:
        """Moves the garment outside the ones beneath it, where they share the trunk."""
        inner = [
            layer.vertices[(layer.piece.limbs.arm < 0.1) & (layer.piece.cloth > 0)]
            for layer in under
        ]
        if not sum(map(len, inner)):
            return
        share = ramp(piece.limbs.arm, 0.3, 0.1) * ramp(points[:, 1], self.chest + 0.1, self.chest)
        chosen = np.flatnonzero(share > 0)
        trunk = points.take(chosen, axis=0)
        outward, radius = from_axis(trunk)
        needed = Hull.around(np.concatenate(inner), taper=0.25).radius(trunk) + LAYER_GAP
        # A soft maximum, which keeps the order of the garment's own layers.
        lack = needed - radius
        push = (lack + np.sqrt(lack * lack + np.float32(0.008**2))) / 2
        points[chosen] = trunk + outward * (share[chosen] * push)[:, None]

    def _tuck_away(self, layer: Fitted, covers: Mask) -> None:
        """Sinks what is cut off, or well inside the edge of an outer layer, into the body."""
        piece, hidden, sunk = layer.piece, layer.hidden, layer.hidden.copy()
        if hidden.any():  # the first ring past a cut is its hem, and stays
            sunk &= piece.links @ ~hidden == 0
        if covers.take(piece.anchors).any():
            if piece.item.kind == Kind.HAIR:
                pressed = 0.9 * ramp(piece.spread(covers), 0, 0.5) * piece.gap.clip(0)
                layer.vertices[:] -= piece.outward * pressed[:, None]
            if piece.item.kind == Kind.SHOES:  # trousers go over socks and boots
                buried = covers[piece.anchors] & ((piece.gap < THIN) | (piece.limbs.along < 1.85))
            else:
                layer.free[:] *= ramp(piece.spread(covers), 0.3, 0)
                buried = (_body_links() @ ~covers == 0)[piece.anchors] & (piece.skirt < 0.9)
            hidden |= buried
            sunk |= buried
        under = piece.anchors[sunk]
        inward = -0.004 * anatomy.body_normals().take(under, axis=0)
        layer.vertices[sunk] = self.body.take(under, axis=0) + inward
        layer.free[sunk] = 0


def _loosen(points: mesh.Vertices, piece: Piece, cut: Cut) -> None:
    limbs, places = piece.limbs, (0.25, 1, 2)
    room = limbs.arm * np.interp(limbs.along, places, (0, *cut.sleeve_ease)).astype(np.float32)
    trousers = limbs.leg * piece.lower * (1 - piece.skirt)
    room += trousers * np.interp(limbs.along, places, (0, *cut.leg_ease)).astype(np.float32)
    radial = limbs.radial
    # Between the legs there is less room to give.
    room *= 1 - 0.5 * trousers * np.maximum(-radial[:, 0] * np.sign(points[:, 0]), 0)
    # Cloth rests on the shoulders, however wide it is cut.
    ease = cut.ease * piece.cloth * (1 - 0.85 * ramp(piece.outward[:, 1], 0, 0.6))
    points += radial * (piece.cloth * room)[:, None] + piece.outward * ease[:, None]


def _shorten(points: mesh.Vertices, hidden: Mask, covers: Mask, piece: Piece, cut: Cut) -> None:
    """Slides what is past the end of a sleeve or a leg back onto it, which leaves a clean hem."""
    limbs, body = piece.limbs, anatomy.body_limbs()
    for end, share, body_share in (
        (cut.sleeve, limbs.arm, body.arm),
        (cut.leg, limbs.leg, body.leg),
    ):
        past = np.flatnonzero((share > 0.5) & (limbs.along > end) & (piece.skirt == 0))
        if len(past):
            points[past] -= (limbs.along[past] - end)[:, None] * limbs.bone[past]
            hidden[past] = True
            covers &= (body_share < 0.5) | (body.along < end - HEM_OVERLAP)


def _lower_socks(
    points: mesh.Vertices, hidden: Mask, covers: Mask, piece: Piece, top: float
) -> None:
    limbs = piece.limbs
    past = np.flatnonzero(limbs.along < top)
    if len(past) and piece.gap[past].mean() < THIN:
        points[past] += (top - limbs.along[past])[:, None] * limbs.bone[past]
        hidden[past] = True
        covers &= anatomy.body_limbs().along > top + HEM_OVERLAP / 2


@cache
def _body_links() -> sparse.csr_matrix:
    mannequin = Mannequin.load()
    count = len(mannequin.template)
    return mesh.adjacency(mannequin.faces, count) + sparse.identity(count, np.float32)


@lru_cache(1)
def _bind(shape: bytes) -> mesh.Vertices:
    """All of a wardrobe is made on one shape."""
    return Mannequin.load().bind(np.frombuffer(shape, np.float32))[0]


@cache
def _lower_body() -> Mask:
    parts = {Part.HIPS, *anatomy.LEG_PARTS} - set(anatomy.FEET)
    return np.isin(Mannequin.load().parts, list(parts))
