"""Real photos with garment labels, whole and with a part covered. The rest is then a real truth."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab

from oahuman.camera import Camera
from oahuman.dataset.items import Split
from oahuman.dataset.photos import covers
from oahuman.dataset.photos.annotations import (
    THING,
    Allowed,
    legwear_in,
    map_of,
    one_of,
    person_in,
    read_map,
)
from oahuman.dataset.photos.cloth import pattern_of
from oahuman.dataset.photos.objects import find_backdrops, read_backdrop
from oahuman.dataset.splits import split_of
from oahuman.errors import InputError, OAHumanError
from oahuman.evaluation.bench import Bench
from oahuman.evaluation.coco import innermost, overlap
from oahuman.evaluation.entries import OURS, Entry, Scores
from oahuman.evaluation.groups import ALL
from oahuman.evaluation.novel_views import Drawing
from oahuman.evaluation.strips import strip
from oahuman.mannequin import JOINT
from oahuman.photo import read_photo
from oahuman.pipeline.human import Human
from oahuman.records import CLOTH, Label, Pattern

WHOLE, WALL, DISC, OBJECT = "whole", "wall", "disc", "object"
WALL_SHARE, THING_SHARE = 0.45, 0.35
BLUR = 4.0
"""Pixels."""
BANDS, SAME_COLOUR = 6, 10.0
PAINTED = 0.25
"""The share of the covered surface from which the occluder counts as painted on."""

_LONG = [one_of(label) for label in (Label.DRESS, Label.SKIRT, Label.OUTER)]
_LEAST_PIXELS, _PERSON_HEIGHT = 200, 450

Mask = Bool[np.ndarray, "h w"]
Picture = UInt8[np.ndarray, "h w 3"]


@dataclass(frozen=True, eq=False)
class Covered:
    """One photo under one kind of cover."""

    path: Path
    cover: str
    backdrop: Path
    things: list

    @property
    def name(self) -> str:
        return f"{self.path.stem}-{self.cover}"

    def make(self, pixels: Picture, person: Mask) -> tuple[Picture, Mask]:
        """The covered picture, and where the cover is."""
        if self.cover == WHOLE:
            return pixels, np.zeros_like(person)
        backdrop = read_backdrop(self.things, self.backdrop, "")
        if self.cover == WALL:
            return covers.pasted(pixels, covers.wall(backdrop.pixels, person, WALL_SHARE))
        rng, places = np.random.default_rng(list(self.name.encode())), np.argwhere(person)
        centre = places[int(rng.uniform(0.3, 0.7) * len(places)), ::-1]
        largest = max(backdrop.things, key=lambda thing: int(thing[..., 3].sum()))
        thing = covers.disc(backdrop.pixels) if self.cover == DISC else largest
        return covers.pasted(pixels, covers.placed(thing, person, centre, THING_SHARE))


def covered_views(folder: Path, objects: Path) -> list[Covered]:
    """Three for each labelled photo. Covers come from the photos that `prepare` holds out."""
    photos = [path for path in sorted(folder.iterdir()) if map_of(path)]
    held_out = [
        (path, things)
        for path, things in find_backdrops(objects).items()
        if things and split_of(path.stem, objects.name) != Split.TRAIN
    ]
    if not held_out:
        raise InputError(f"{objects} has no held-out photo with a large thing in it")
    return [
        Covered(path, cover, *held_out[(index // 2 + turn) % len(held_out)])
        for index, path in enumerate(photos)
        for turn, cover in enumerate((WHOLE, WALL, (DISC, OBJECT)[index % 2]))
    ]


def covered_photo(bench: Bench, view: Covered) -> Entry:
    photo, allowed = read_photo(view.path), read_map(view.path.with_suffix(".png"))
    person = person_in(allowed)
    pixels, cover = view.make(photo.pixels, person)
    entry = Entry([ALL, view.cover, *["disc or object"] * (view.cover in (DISC, OBJECT))])
    try:
        click = innermost(person & ~cover)
        human = bench.reconstructor(replace(photo, pixels=pixels), point=click, lighting="photo")
    except OAHumanError as error:
        entry.scores[OURS] = {} if view.cover == WHOLE else {"hidden_iou": 0.0}
        entry.failures[OURS], entry.strip = str(error), strip([pixels])
        return entry

    model = human.character.surface, human.character.textures
    front = Drawing.of(*model, human.camera)
    if view.cover == WHOLE:
        back = Drawing.of(*model, human.camera, farthest=True)
        scores = _wrong_back(front, back, allowed) | _patterns(photo.pixels, back, allowed)
        scores |= _skirt_depth(human, front, allowed)
    else:
        scores = _hidden(front, photo.pixels, person, cover & (allowed != THING))
    if view.cover in (DISC, OBJECT) and (front.mask & cover).any():
        own = (front.observed > 127)[front.mask & cover].mean()
        scores["occluder_painted"] = float(own > PAINTED)
    if view.cover == WALL and (truth := legwear_in(allowed)):
        kinds = {garment["kind"] for garment in human.report["outfit"]["garments"]}
        scores["legwear"] = float(bool(kinds & {"skirt", "dress"}) == (truth != Label.TROUSERS))
    entry.scores[OURS] = scores
    around = (Camera.orbiting(model[0].vertices, yaw, 256, 256) for yaw in (0, 90, 180))
    entry.strip = strip([photo.pixels, pixels, *(Drawing.of(*model, it).picture for it in around)])
    return entry


def _hidden(front: Drawing, truth: Picture, person: Mask, cover: Mask) -> Scores:
    scores = {"hidden_iou": overlap(front.mask & cover, person & cover)[1]}
    if (both := front.mask & person & cover).any():
        gaps = _blurred(front.picture, front.mask)[both] - _blurred(truth, person)[both]
        scores["hidden_delta_e"] = float(np.linalg.norm(gaps, axis=1).mean())
    return scores


def _blurred(picture: Picture, mask: Mask) -> Float[np.ndarray, "h w 3"]:
    """Lab, with nothing from outside the mask mixed in."""
    weighted = np.dstack([rgb2lab(picture), np.ones(mask.shape)]) * mask[..., None]
    sums = ndimage.gaussian_filter(weighted.astype(np.float32), BLUR, axes=(0, 1))
    return sums[..., :3] / (sums[..., 3:] + 1e-9)


def _wrong_back(front: Drawing, back: Drawing, allowed: Allowed) -> Scores:
    """Of the largest dress, skirt or outer layer."""
    garment = max((front.mask & (allowed == classes) for classes in _LONG), key=np.count_nonzero)
    rows, columns = np.nonzero(garment)
    if len(rows) < BANDS * _LEAST_PIXELS:
        return {}
    bands = BANDS * (rows - rows[0]) // (np.ptp(rows) + 1)
    sides = np.array([rgb2lab(side.picture[rows, columns]) for side in (front, back)])
    medians = np.array([np.median(sides[:, bands == band], axis=1) for band in np.unique(bands)])
    gaps = np.linalg.norm(medians[:, 0] - medians[:, 1], axis=1)
    scores = {"wrong_back": float((gaps > SAME_COLOUR).mean())}
    # Behind, a jacket or long hair rightly covers what shows between its edges in front.
    over = np.isin(allowed, [one_of(Label.OUTER), one_of(Label.HAIR)])
    over &= allowed != allowed[rows[0], columns[0]]
    covered = over.any(axis=1)[rows]
    bare = [not covered[bands == band].any() for band in np.unique(bands)]
    if any(bare):
        scores["wrong_bare_back"] = float((gaps[bare] > SAME_COLOUR).mean())
    return scores


def _patterns(photo: Picture, back: Drawing, allowed: Allowed) -> Scores:
    """Over the garments that are clearly plain or patterned, where nothing covers them behind."""
    rows = np.flatnonzero(person_in(allowed).any(axis=1))
    size = (np.array(allowed.shape[::-1]) * _PERSON_HEIGHT // (np.ptp(rows) + 1)).tolist()
    sides = [np.asarray(Image.fromarray(it).resize(size)) for it in (photo, back.picture)]
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for label in CLOTH:
        over = np.isin(allowed, [one_of(it) for it in {Label.OUTER, Label.HAIR} - {label}])
        garment = (allowed == one_of(label)) & back.mask & ~over.any(axis=1, keepdims=True)
        small = np.asarray(Image.fromarray(garment).resize(size))
        seen, behind = (pattern_of(side, small) for side in sides)
        if seen == Pattern.PLAIN:
            outcomes["pattern_gained"].append(behind not in (Pattern.PLAIN, None))
        elif seen is not None:
            outcomes["pattern_lost"].append(behind == Pattern.PLAIN)
    return {name: float(np.mean(each)) for name, each in outcomes.items()}


def _skirt_depth(human: Human, front: Drawing, allowed: Allowed) -> Scores:
    """In a slice from 3 to 7 cm above the hem, if that is below the hands and the crotch."""
    rows = np.nonzero(front.mask & np.isin(allowed, _LONG))[0]
    if len(rows) < _LEAST_PIXELS:
        return {}
    vertices, joints = human.character.surface.vertices, human.character.joints
    at_hem = np.abs(human.camera.project(vertices)[:, 1] - np.quantile(rows, 0.98)) < 2
    hem = np.median(vertices[at_hem, 1]) if at_hem.any() else np.inf
    highest = joints[[JOINT[name] for name in ("LeftHand", "RightHand", "Hips")], 1].min() - 0.27
    if hem > highest:
        return {}
    width, _, depth = np.ptp(vertices[np.abs(vertices[:, 1] - hem - 0.05) < 0.02], axis=0)
    return {"skirt_depth": float(depth / width)}
