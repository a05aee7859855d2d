"""Who is drawn and what they wear, weighted as street photos have it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from jaxtyping import Float

from oahuman.dataset.garments import anatomy
from oahuman.dataset.garments.costume import Costume
from oahuman.dataset.garments.pieces import KEPT, piece_of, separates
from oahuman.dataset.garments.tailoring import Cut, Fitted, Tailor
from oahuman.dataset.items import SCANS, Item, Kind
from oahuman.errors import InputError
from oahuman.mannequin import SHAPES, Mannequin, Part
from oahuman.records import Covering

__all__ = ["Costume", "choose_outfit", "outfit_of"]

# Shares of the draws; all but the first are of the mannequins.
PEOPLE = 0.55
SKIRTS, SKIRTS_IF_LOOSE = 0.2, 0.7
TOPS_OVER_DRESSES = 0.55
COATS = 0.1
PADDED = 0.2  # of the long-sleeved tops
HAIR = 0.93
HATS = 0.08

UNIFORMS = {"chef", "construction", "fire", "medi", "medical", "military", "pilot", "police"}

Rack = dict[Kind, list[Item]]


def choose_outfit(items: Sequence[Item], rng: np.random.Generator, loose: bool = False) -> Costume:
    """One of the people among `items`, or a mannequin dressed from the rest.

    `loose` asks for a mannequin in a skirt, a dress or a coat, if the items have one.
    """
    rack = _rack(tuple(items))
    can_dress = rack[Kind.SKIN] and (rack[Kind.OUTFIT] or (rack[Kind.TOP] and rack[Kind.BOTTOM]))
    if rack[Kind.PERSON] and (not can_dress or rng.random() < PEOPLE * (not loose)):
        return outfit_of(_pick(rack[Kind.PERSON], rng), rng)
    if not can_dress:
        raise InputError("the set has no people, nor a skin with clothes for above and below")
    garments = _pick_garments(rack, rng, loose)
    shape = _draw_shape(any(item.loose and item.kind != Kind.COAT for item in garments), rng)
    under_coat = any(item.kind == Kind.COAT for item in garments)
    layers = [(piece_of(item, False), _draw_cut(item, under_coat, rng)) for item in garments]
    return Costume(shape, Tailor(shape).fit(layers), _pick(rack[Kind.SKIN], rng), rng)


def outfit_of(person: Item, rng: np.random.Generator | None = None) -> Costume:
    """With `rng`, they get another build, cut and folds, unless their source is `SCANS`."""
    if rng is None or person.source == SCANS:
        piece = piece_of(person, True)
        nothing = np.zeros(len(piece.anchors), bool)
        fitted = Fitted(
            piece, piece.fine.vertices, nothing, piece.covers, piece.cloth, 0 * piece.gap
        )
        return Costume(person.shape, [fitted], None, None)
    shape = person.shape + rng.normal(0, 0.35, SHAPES) + _draw_weight(rng)
    cut = Cut(
        ease=rng.uniform(0, 0.006),
        hang=rng.uniform(0, 1),
        sleeve_ease=(rng.uniform(0, 0.012), 0.0),
        leg_ease=(rng.uniform(0, 0.015), rng.uniform(0, 0.01)),
    )
    layers = [(piece_of(person, False), cut if rng.random() < 0.6 else Cut())]
    return Costume(shape, Tailor(shape).fit(layers), None, rng)


@lru_cache(4)
def _rack(items: tuple[Item, ...]) -> Rack:
    garments = [garment for item in items for garment in separates(item) if _popularity(garment)]
    return {kind: [item for item in garments if item.kind == kind] for kind in Kind}


def _draw_shape(skirted: bool, rng: np.random.Generator) -> Float[np.ndarray, " shapes"]:
    """Skirts go to narrower shoulders more often than not."""
    shapes = rng.normal(0, 0.9, (3 if skirted else 1, SHAPES)).clip(-2.2, 2.2)
    joints = np.array([Mannequin.load().bind_joints(shape) for shape in shapes])
    breadth = joints[:, anatomy.ARMS[0, 0], 0] / joints[:, anatomy.LEGS[0, 0], 0]
    return shapes[breadth.argmin()] + _draw_weight(rng)


def _draw_weight(rng: np.random.Generator) -> Float[np.ndarray, " shapes"]:
    """Few people are much thinner than usual, and many are heavier."""
    return min(rng.gamma(2, 0.7) - 1, 3.5) * anatomy.fattening()


def _pick(items: list[Item], rng: np.random.Generator) -> Item:
    odds = np.cumsum([_popularity(item) for item in items])
    return items[int(np.searchsorted(odds, rng.uniform(0, odds[-1])))]


@lru_cache(4 * KEPT)
def _popularity(item: Item) -> float:
    """Plain clothes are commoner than uniforms, sleeves than straps, and shoes than boots."""
    if item.kind == Kind.PERSON:
        return 0.35 if UNIFORMS & set(re.split(r"[^a-z]+", item.name.lower())) else 1.0
    if item.kind == Kind.TOP:
        return 4.0 if _has_sleeves(item) else 2.0 if item.vertices[:, 0].max() > 0.25 else 0.5
    if item.kind == Kind.BOTTOM:  # never shorts that end above the middle of the thigh
        return float(item.loose or item.vertices[:, 1].min() < -0.27)
    if item.kind == Kind.OUTFIT and item.loose:
        return 1.0 if np.ptp(item.vertices[:, 2]) < 0.5 else 0.25  # few wear a ball gown
    if item.kind == Kind.SHOES:
        return 1.0 if len(item.vertices) > 500 and np.ptp(item.vertices[:, 1]) < 0.32 else 0.2
    return 1.0


def _has_sleeves(item: Item) -> bool:
    return bool((Mannequin.load().parts[item.anchors] == Part.LEFT_FOREARM).any())


def _pick_garments(rack: Rack, rng: np.random.Generator, loose: bool) -> list[Item]:
    """From the innermost outward."""
    below = rack[Kind.OUTFIT] + (rack[Kind.BOTTOM] if rack[Kind.TOP] else [])
    skirted = rng.random() < (SKIRTS_IF_LOOSE if loose else SKIRTS)
    garments = [_pick([item for item in below if item.loose == skirted] or below, rng)]
    over_dress = garments[0].loose and rack[Kind.TOP] and rng.random() < TOPS_OVER_DRESSES
    if garments[0].kind == Kind.BOTTOM or over_dress:
        garments.append(_pick(rack[Kind.TOP], rng))
    if rack[Kind.SHOES]:
        garments.insert(0, _pick(rack[Kind.SHOES], rng))
    coats = (1.0 if loose else COATS) * (not skirted)
    for kind, share in ((Kind.COAT, coats), (Kind.HAIR, HAIR), (Kind.HAT, HATS)):
        if rack[kind] and rng.random() < share:
            garments.append(_pick(rack[kind], rng))
    return garments


def _draw_cut(item: Item, under_coat: bool, rng: np.random.Generator) -> Cut:
    if item.kind == Kind.HAIR:
        return Cut(hair_volume=rng.uniform(0.8, 1.6), hair_length=rng.uniform(0.5, 1.1))
    if item.kind in (Kind.SHOES, Kind.HAT):
        return Cut(sock=min(rng.uniform(1.65, 2.3), 1.95))
    coat = item.kind == Kind.COAT
    bagginess = 0.0 if under_coat and not coat else rng.beta(1.4, 2)
    has_top = bool((item.labels == Covering.TOP).any())
    padded = item.kind in (Kind.TOP, Kind.COAT) and not under_coat and _has_sleeves(item)
    padding = rng.uniform(0.005, 0.02) if padded and rng.random() < PADDED else 0.0
    sleeves = (np.inf, rng.uniform(0.5, 0.85), rng.uniform(1.2, 1.65))
    legs = (np.inf, rng.uniform(0.7, 1.05), rng.uniform(1.45, 1.85))
    hem = rng.uniform(0.45, 1.3) if coat else rng.triangular(0.6, 0.95, 1.95)
    length = -item.vertices[:, 1].min()
    return Cut(
        ease=0.002
        + 0.008 * coat
        + padding
        + bagginess * (0.022 if has_top and not item.loose else 0.006),
        hang=min(1.0, rng.uniform(0.2, 1.7)) * has_top * (0.5 if item.loose and not coat else 1),
        sleeve_ease=(0.025 * bagginess, rng.uniform(0, 0.012) * bagginess),
        leg_ease=(0.035 * bagginess, 0.003 + rng.uniform(0, 0.045) * bagginess),
        sleeve=np.inf if coat or padding else sleeves[rng.choice(3, p=(0.72, 0.16, 0.12))],
        leg=legs[rng.choice(3, p=(0.74, 0.19, 0.07))],
        hem=min(hem, 6 * length),  # a short skirt's weave would be stretched too far
        flare=rng.uniform(0, 0.1) if coat else 0.3 * rng.beta(1, 2),
    )
