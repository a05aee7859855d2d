"""Trains the network that tells ink from shading, on each scene with and without its prints."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor
from torch.nn import functional

from oahuman.camera import Camera, FieldFrame
from oahuman.dataset.rendering import palettes, prints
from oahuman.dataset.rendering.looks import Dye, Look
from oahuman.dataset.rendering.patterns import Pattern
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import shoot
from oahuman.geometry.inputs import SIZE
from oahuman.geometry.prints import (
    BLACK,
    PrintsConfig,
    PrintsNetwork,
    Steps,
    logarithms,
    steps_in,
)
from oahuman.mannequin import JOINT
from oahuman.networks.blocks import Maps
from oahuman.records import CLOTHING, Covering
from oahuman.training.batch_random import BatchRandom
from oahuman.training.task import Batch, Figures, Sample, Task

WIDTH, HEIGHT, PATCH = 160, 224, 80
PATTERNED = {Covering.TOP: 0.5, Covering.BOTTOM: 0.35}

Pairs = Float[Tensor, "batch 2 3 h w"]


def sample(assets: Assets, rng: np.random.Generator) -> Sample:
    """The trunk, at about the scale at which the geometry networks see it."""
    scene = assets.scene(rng)
    looks = _printed_and_plain(scene.look, rng)
    shot, posed = shoot(assets, scene, rng, float(rng.choice([0, 0.2]))), scene.figure.posed
    eye, trunk = shot.camera.eye, posed.joints[JOINT["Spine1"]] + rng.normal(0, (0.03, 0.12, 0.03))
    focal = FieldFrame.around(posed.vertices, eye, 2 * SIZE).camera.focal * rng.uniform(0.8, 1.3)
    camera = Camera.looking_at(eye, trunk, focal, WIDTH, HEIGHT)
    printed, plain = (replace(shot, scene=scene.in_look(look)).view(camera) for look in looks)
    cloth = printed.truth.labels * (printed.true_visible & np.isin(printed.truth.labels, CLOTHING))
    layers = printed.picture, plain.picture, printed.visible, cloth
    motif = prints.draw_motif(rng)[16:96, 40:120]
    return {"layers": np.dstack(layers).astype(np.uint8), "motif": motif}


def _printed_and_plain(look: Look, rng: np.random.Generator) -> tuple[Look, Look]:
    """Lapels, ties and large blocks of colour are in both: on real people they do stand out."""
    plain = {label: replace(dye, pattern=None) for label, dye in look.dyes.items()}
    printed, has_motif = dict(plain), rng.random() < 0.4
    for label, share in PATTERNED.items():
        patterned = rng.random() < share
        if patterned or (has_motif and label == Covering.TOP):
            colour, *inks = (palettes.TOPS.draw(rng) for _ in range(3))
            plain[label] = printed[label] = Dye(colour, rng.uniform(0.1, 0.7), None, np.stack(inks))
        if patterned:
            pattern = Pattern.draw(rng)
            angle = pattern.angle + rng.choice([0, rng.uniform(0, np.pi)], p=(0.7, 0.3))
            printed[label] = replace(plain[label], pattern=replace(pattern, angle=angle))
            plain[label] = printed[label] if pattern.kind == "blocks" else plain[label]
    tailored = None if has_motif or rng.random() < 0.5 else prints.draw_tailoring(rng)
    front = prints.draw_motif(rng) if has_motif else tailored
    return replace(look, dyes=printed, front=front), replace(look, dyes=plain, front=tailored)


class PrintsTask(Task):
    network: PrintsNetwork
    batch_size, learning_rate, variety = 128, 3e-3, 16

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        super().__init__(prepared, initial)
        self.network = PrintsNetwork.load(initial) if initial else PrintsNetwork(PrintsConfig())
        self.sample = sample

    def steps(self, batch: Batch) -> tuple[Steps, Steps, Steps]:
        """In brightness, within garments: as photographed, as kept, and in plain clothes."""
        layers = _patches(batch["layers"]) if self.training else batch["layers"]
        printed, plain = logarithms(layers[..., :3]), logarithms(layers[..., 3:6])
        visible, cloth = layers[:, None, ..., 6].float(), layers[:, None, ..., 7].float()
        if self.training:
            with torch.autocast(layers.device.type, enabled=False):
                pair = _panelled(torch.stack([printed, plain], dim=1))
                printed, plain = _regraded(pair).unbind(1)
                printed = _stamped(printed, batch["motif"].roll(1, 0), cloth > 0)
        within = (steps_in(cloth * visible) == 0) & (cloth * visible > 0)[:, None]
        seen, true = (steps_in(logs.mean(1, keepdim=True)) * within for logs in (printed, plain))
        return seen, seen * self.network(printed, visible), true

    def losses(self, batch: Batch) -> Figures:
        _, kept, true = self.steps(batch)
        return _errors(kept, true)

    def measures(self, batch: Batch) -> Figures:
        seen, kept, true = self.steps(batch)
        untouched = {f"untouched_{name}": error for name, error in _errors(seen, true).items()}
        return _errors(kept, true) | untouched

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        photo = batch["layers"][..., :3].permute(0, 3, 1, 2) / 255
        edges = (0.5 + 4 * steps.sum(dim=1).expand_as(photo) for steps in self.steps(batch))
        return torch.cat([photo, *edges], dim=3).clamp(0, 1)


def _errors(kept: Steps, true: Steps) -> Figures:
    """Errors that agree with their neighbours add up to a ridge, so they count again."""
    wrong = (kept - true).flatten(1, 2)
    with torch.autocast(wrong.device.type, enabled=False):
        summed = 3 * functional.avg_pool2d(wrong, 3, stride=1)
    return {
        name: 100 * functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.03)
        for name, errors in (("steps", wrong), ("ridges", summed))
    }


def _patches(layers: Tensor) -> Tensor:
    """A square of each, about a random point of the clothes."""
    cloth, half = layers[:, ::8, ::8, 7] > 0, PATCH // 2
    chosen = (cloth * BatchRandom(cloth).between(0, 1, *cloth.shape[1:])).flatten(1).argmax(dim=1)
    offsets = torch.arange(PATCH, device=layers.device) - half - int(torch.randint(2, ()))
    rows, columns = (
        (8 * middle).clamp(half + 1, length - half)[:, None] + offsets
        for middle, length in ((chosen // cloth.shape[2], HEIGHT), (chosen % cloth.shape[2], WIDTH))
    )
    samples = torch.arange(len(layers), device=layers.device)[:, None, None]
    patches = layers[samples, rows[..., None], columns[:, None]]
    return patches.flip(2) if torch.rand(()) < 0.5 else patches


def _panelled(logs: Pairs) -> Pairs:
    """Now and then a long edge between two colours, as where a waistcoat meets a sleeve."""
    random = BatchRandom(logs)
    field = functional.interpolate(random.normal(1, 3, 3), logs.shape[3:], mode="bicubic")
    panel = torch.sigmoid(field * random.between(25, 90, 1, 1, 1)) * random.chance(0.25, 1, 1, 1)
    colour = 0.6 * random.normal(1, 1, 1) + 0.35 * random.normal(3, 1, 1)
    return (logs + (panel * colour)[:, None]).clamp(np.log(BLACK), 0.04)


def _stamped(logs: Maps, motifs: UInt8[Tensor, "batch h w 4"], cloth: Tensor) -> Maps:
    """Half get another sample's motif, bent and blurred. Few renders show one from the front."""
    random = BatchRandom(logs)
    turn = (torch.eye(2, 3, device=logs.device) + 0.17 * random.normal(2, 3)) * random.between(
        0.6, 1.3, 1, 1
    )
    grid = functional.affine_grid(turn, list(logs.shape), align_corners=False)
    bends = functional.interpolate(0.03 * random.normal(2, 7, 7), logs.shape[2:], mode="bilinear")
    ink = motifs.permute(0, 3, 1, 2) / 255
    ink = functional.grid_sample(ink, grid + bends.permute(0, 2, 3, 1), align_corners=False)
    ink = ink * cloth * random.between(0.6, 1, 1, 1, 1) * random.chance(0.5, 1, 1, 1)
    light = logs.mean(dim=1, keepdim=True)
    usual = (light * cloth).sum((2, 3), keepdim=True) / (cloth.sum((2, 3), keepdim=True) + 1)
    lit = (light - usual).clamp(-1, 0.3).exp() * random.between(0.5, 1, 1, 1, 1)
    return torch.log(logs.exp() * (1 - ink[:, 3:]) + lit * ink[:, :3] + BLACK * ink[:, 3:])


def _regraded(logs: Pairs) -> Pairs:
    """Other hues, and often more contrast: real creases are darker than rendered ones."""
    random = BatchRandom(logs)
    logs = logs[:, :, torch.randperm(3)] if torch.rand(()) < 0.5 else logs
    grey = logs.mean(dim=2, keepdim=True)
    saturation = random.between(0.3, 1.2, 1, 1, 1, 1) * ~random.chance(0.12, 1, 1, 1, 1)
    contrast = torch.exp(random.between(-0.3, 0.7, 1, 1, 1, 1))
    middle = grey.mean(dim=(1, 3, 4), keepdim=True)
    return middle + contrast * (torch.lerp(grey, logs, saturation) - middle)
