"""Trains the network that completes the labels over the body.

Real photos teach it where garments end behind a cover. Renders teach it backs.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.dataset import framing
from oahuman.dataset.dressing import choose_outfit
from oahuman.dataset.labels import label_map, labels_on
from oahuman.dataset.photos.annotations import legwear_in, one_of
from oahuman.dataset.scenes import Studio
from oahuman.outfit.network import FORBIDDEN, GUESSED, LabelMaps, OutfitConfig, OutfitNetwork
from oahuman.outfit.votes import Overlay
from oahuman.records import CLOTH, LAYERS, LEGWEAR, Label
from oahuman.training.dice import Dice
from oahuman.training.task import Batch, Figures, Sample, Task
from oahuman.training.tasks.parsing import painted
from oahuman.wear.bodymap import (
    ANKLE,
    ARMPIT,
    BEARINGS,
    COLUMNS,
    CROTCH,
    KNEE,
    NECK,
    ROWS,
    SHOULDER,
    WRIST,
    LabelMap,
)

PHOTOS, MORE_LOOSE = 0.55, 0.35
PRESUMED = 0.4
"""The weight of a photo's unseen back, beside that of what it shows."""
_ROW = np.arange(ROWS)[:, None]


def sample(studio: Studio, rng: np.random.Generator) -> Sample:
    """The votes of the uncovered person, the truth, and where each cell is in the picture."""
    portraits = studio.labelled_portraits
    if portraits and rng.random() < PHOTOS:
        portrait = portraits[rng.integers(len(portraits))]
        assert portrait.body and portrait.camera
        overlay, legwear = Overlay.of(portrait.body, portrait.camera), legwear_in(portrait.allowed)
        labels = np.select([portrait.allowed == one_of(it) for it in Label], list(Label), 0)
        votes = overlay.votes(portrait.camera.warp(labels.astype(np.uint8), overlay.camera, False))
        truth, legwear = _closed_behind(votes), legwear or Label.TROUSERS
    else:
        overlay, votes, truth = _rendered(studio, rng)
        legwear = max(LEGWEAR, key=lambda label: truth[..., label].sum())
        _layer_over(votes, truth, rng)
    pixels = np.argwhere(overlay.weights == 1)[:, ::-1]
    cells = overlay.cells[overlay.weights == 1]
    sums = np.stack([np.bincount(cells, it, ROWS * COLUMNS) for it in (*pixels.T, cells >= 0)])
    sums = ndimage.uniform_filter(sums.reshape(3, ROWS, COLUMNS), (1, 3, 7))
    return {
        "votes": np.rint(255 * votes).astype(np.uint8).transpose(2, 0, 1),
        "truth": np.rint(255 * truth).astype(np.uint8).transpose(2, 0, 1),
        "places": (sums[:2] / (sums[2] + 1e-6) / overlay.camera.height).astype(np.float16),
        "legwear": np.array(LEGWEAR.index(legwear)),
    }


def _closed_behind(votes: LabelMap) -> LabelMap:
    """With each row's outermost label presumed on the unseen back.

    The network can tell a photo's votes from a render's. With no truth for a photo's back, it
    gives everybody the long hair of the few who were photographed from behind.
    """
    rings = ndimage.uniform_filter1d(votes[:NECK].sum(axis=1), 3, axis=0)
    layers = np.array(LAYERS[::-1])
    shown = rings[:, layers] > 1
    outermost = np.eye(len(Label), dtype=np.float32)[layers[shown.argmax(axis=1)]]
    unseen = (votes[:NECK].sum(axis=2) < 0.05) & (BEARINGS > 120) & shown.any(axis=1)[:, None]
    truth = votes.copy()
    truth[:NECK] += PRESUMED * unseen[..., None] * outermost[:, None]
    return truth


def _rendered(studio: Studio, rng: np.random.Generator) -> tuple[Overlay, LabelMap, LabelMap]:
    """The votes are laid on a body that is a little wrong, as a fitted one is."""
    outfit = choose_outfit(studio.items, rng, loose=rng.random() < MORE_LOOSE)
    figure = studio.scene(rng, outfit, plain=True, everyday=rng.random() < 0.8).figure
    # Photos are nearly all of fronts, so renders must show the rest.
    yaw = rng.normal(180, 30) if rng.random() < 0.3 else None
    eye = framing.draw_eye(figure.vertices[::16], 0.0, rng, yaw)
    turns = rng.normal(0, rng.uniform(0, 0.04), (len(figure.body.rotations), 3))
    body = replace(
        figure.body, rotations=figure.body.rotations @ Rotation.from_rotvec(turns).as_matrix()
    )
    overlay = Overlay.of(body, Camera.framing(figure.vertices[::16], eye, 64, 64))
    camera, labels = overlay.camera, labels_on(figure, rng)
    drawn = mesh.rasterize(
        camera.project(figure.vertices), figure.faces, camera.width, camera.height
    )
    truth = np.eye(len(Label), dtype=np.float32)[label_map(figure, labels)]
    return overlay, overlay.votes(labels[drawn.face] * drawn.mask), truth


def _layer_over(votes: LabelMap, truth: LabelMap, rng: np.random.Generator) -> None:
    """Adds, in place, what renders seldom wear: open jackets and coats, tights and boots."""

    def put(label: Label, where: Bool[np.ndarray, "rows columns"], over: list[Label]) -> None:
        for shares in (votes, truth):
            covered = shares * where[..., None] * np.isin(list(Label), over)
            shares += covered.sum(axis=2, keepdims=True) * (np.array(Label) == label) - covered

    if rng.random() < 0.4:
        put(Label.TIGHTS, _ROW < CROTCH, [Label.SKIN])
    if rng.random() < 0.15:
        put(
            Label.SHOES,
            rng.uniform(ANKLE + 6, KNEE) > _ROW,
            [Label.SKIN, Label.TIGHTS, Label.TROUSERS],
        )
    if rng.random() < 0.35 and not truth[..., Label.OUTER].any():
        hem = rng.triangular(ANKLE + 5, CROTCH + 3, CROTCH + 18)
        heights, widths = [hem, ARMPIT - 15, NECK], rng.uniform((-25, -15, 10), (75, 40, 45))
        # One side may be swept back, and then shows no more than its edge.
        swept = widths + rng.exponential(15) * np.array([1, 0.3, 0])
        sides = [np.interp(_ROW, heights, it) for it in rng.permutation([widths, swept])]
        opening = np.hstack(sides).repeat(COLUMNS // 2, axis=1).clip(max=110)
        trunk = (hem <= _ROW) & (_ROW < NECK + 2) & (opening < BEARINGS)
        sleeves = (_ROW >= SHOULDER) & (rng.normal(WRIST - 2, 3) > _ROW) & (rng.random() < 0.9)
        put(Label.OUTER, trunk | sleeves, [Label.SKIN, *CLOTH])


class OutfitTask(Task):
    network: OutfitNetwork
    batch_size, learning_rate, variety = 128, 3e-3, 4

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        super().__init__(prepared, initial)
        self.network = OutfitNetwork.load(initial) if initial else OutfitNetwork(OutfitConfig())
        self.sample = sample

    def predict(self, batch: Batch) -> tuple[LabelMaps, LabelMaps, LabelMaps]:
        """The logits, the truth as far as the outfit allows it, and the votes that were left."""
        votes = batch["votes"] / 255 * ~_covered(batch["places"])
        worn = votes.sum(dim=(2, 3)) > 10
        worn[:, list(GUESSED)] = True
        legwear = torch.tensor(LEGWEAR, device=worn.device)[batch["legwear"]]
        worn[:, list(LEGWEAR)] = False
        worn.scatter_(1, legwear[:, None], True)
        logits = self.network(votes, batch["legwear"], worn)
        return logits, batch["truth"] / 255 * (logits > FORBIDDEN / 2), votes

    def losses(self, batch: Batch) -> Figures:
        logits, truth, _ = self.predict(batch)
        return {"labels": 4 * functional.cross_entropy(logits, truth)}

    def measures(self, batch: Batch) -> Figures:
        logits, truth, votes = self.predict(batch)
        hidden = truth * (votes.sum(dim=1, keepdim=True) < 0.1)
        right = hidden.gather(1, logits.argmax(dim=1, keepdim=True)).sum()
        return {"hidden_wrong": 1 - right / hidden.sum()}

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        logits, truth, votes = self.predict(batch)
        maps = torch.cat([painted(it.argmax(dim=1)) for it in (votes, logits, truth)], dim=3)
        return maps.flip(2).repeat_interleave(3, dim=3)


def _covered(places: Float[Tensor, "batch 2 rows columns"]) -> Bool[Tensor, "batch 1 rows columns"]:
    """The cells behind a wall or a disc; `places` are in heights of the picture."""
    dice, (x, y) = Dice(places), places.float().split(1, dim=1)

    def between(low: float, high: float) -> Float[Tensor, "batch 1 1 1"]:
        return dice.between(low, high, 1, 1, 1)

    middle = x.amax(dim=(2, 3), keepdim=True) * between(0.3, 0.9)
    disc = torch.hypot(x - middle, y - between(0.1, 0.85)) < between(0.05, 0.22)
    wall = (y > between(0.2, 0.85)) & dice.chance(0.45, 1, 1, 1)
    above = (y < between(0.1, 0.4)) & dice.chance(0.04, 1, 1, 1)
    return wall | above | disc & dice.chance(0.4, 1, 1, 1)
