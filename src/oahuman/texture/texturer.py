"""The texture stage: fill, render the views, and bake them with the photo into the atlas."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from jaxtyping import UInt8

from oahuman.errors import InputError, ReconstructionError
from oahuman.networks import SHIPPED
from oahuman.networks.hub import quickly
from oahuman.records import ClothedField, DressedBody, Surface, Textures
from oahuman.texture import blending, footwear, hair, hands
from oahuman.texture.bake import Projection, bake
from oahuman.texture.creases import lay_creases, stacked
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence, draw, scale_of
from oahuman.texture.fill import Fill
from oahuman.texture.head import Mirror, head_cutout, head_of
from oahuman.texture.layout import Layout
from oahuman.texture.patterns import Source, continue_patterns, patterned
from oahuman.texture.relief import relief_of
from oahuman.texture.renderer import Condition, Renderer
from oahuman.texture.sheet import Sheet, View, cameras_for, compose
from oahuman.texture.sources import reconciled, sight_of
from oahuman.texture.symmetry import with_bridges, with_twins
from oahuman.texture.vetting import without_profile
from oahuman.texture.weave import carry_weave
from oahuman.wear import bodymap
from oahuman.wear.colours import in_grey, is_colourless

SIZES = range(64, 8192 + 1)
LEAST_PIXELS = 20


@dataclass(frozen=True)
class TextureSettings:
    size: int = 2048
    """The side of the atlas, in texels."""
    lighting: Literal["even", "photo"] = "even"
    """Whether the photo's broad shading is divided out, or kept."""
    seed: int = 0
    steps: int = 1
    """Of diffusion."""
    temperature: float = 0.5
    """The strength of the diffusion's noise. At 1, as in training, plain cloth is mottled."""
    learned: bool = True
    """False bakes the unlearned fill in place of the renderer's views."""
    aligned: bool = True
    """False switches the renderer's cross-view consistency module off: an ablation."""
    details: bool = True
    """Whether the hidden parts get the fine pattern of the seen ones, and creases."""

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise InputError(f"the texture size must be from {SIZES[0]} to {SIZES[-1]}")
        if self.lighting not in ("even", "photo"):
            raise InputError(f'the lighting must be "even" or "photo", not "{self.lighting}"')
        if self.steps < 1 or self.seed < 0:
            raise InputError("the renderer needs at least one step, and a seed of 0 or more")


def for_texels(cutout: Cutout, scale: float, size: int) -> Cutout:
    """Texels are finer than a small photo's pixels, and bicubic enlarging hides those best."""
    zoom = np.clip(scale, 0.25 * size, 0.8 * size) / scale
    return cutout.zoomed(np.ceil(zoom) if zoom >= 1 else zoom)


class Texturer:
    def __init__(self, weights: Path = SHIPPED, device: torch.device | str = "cpu") -> None:
        self.renderer = Renderer.load(weights, device)

    def __call__(
        self,
        pixels: UInt8[np.ndarray, "h w 3"],
        dressed: DressedBody,
        surface: Surface,
        field: ClothedField,
        settings: TextureSettings | None = None,
        others: Sequence[Source] = (),
    ) -> Textures:
        """Reads only the pixels where `dressed.garments` has a label.

        `others` are further photos, which lend their bands and patterns alone.
        """
        settings, outfit = settings or TextureSettings(), dressed.outfit
        cutout = Cutout.around_person(dressed.camera, pixels, dressed.garments)
        scale, even = scale_of(surface, cutout.camera), settings.lighting == "even"
        evidence = Evidence.of(surface, cutout.zoomed(PIXELS_PER_METRE / scale))
        if evidence.trust.sum() < LEAST_PIXELS:
            raise ReconstructionError("the photo shows too little of the mesh to colour it")
        if not (dressed.exact or dressed.face_placed):
            evidence = without_profile(evidence, surface)
        hand_colour = hands.hand_colour(evidence, outfit)
        evidence = hands.without_held_things(evidence, outfit, hand_colour)
        fill = Fill.of(evidence, outfit, shaded=not even, others=[it.evidence for it in others])
        views = [View(camera, draw(surface, camera)) for camera in cameras_for(surface)]
        sheet = compose(surface, views, evidence, fill)
        rendered = sheet.fill
        if settings.learned:
            sheet = with_twins(with_bridges(sheet))
            rendered = self.render(sheet, settings)
            rendered = in_grey(rendered) if is_colourless(fill.colours.reshape(-1, 3)) else rendered

        fine = for_texels(cutout, scale, settings.size)
        layout = Layout.of(surface, dressed.body)
        close_up = head_cutout(pixels, dressed, surface, settings.size)
        fitted = dressed.body.face is not None
        mirror = (
            Mirror.of(surface, layout, dressed.body, evidence) if fitted else Mirror.none(surface)
        )
        weave = creases = Projection.empty(len(surface.vertices))
        rng = np.random.default_rng(settings.seed)
        busy = (patterned(outfit) | fill.striped) & settings.details
        if settings.details:
            weave = carry_weave(layout, evidence, fine, outfit, rng)
            strands = hair.strands(hair.style_of(close_up, surface), outfit, settings.seed)
            creases = stacked(
                *lay_creases(surface, layout, busy, evidence, fill, outfit),
                (strands, hair.combed(surface, layout)),
                (footwear.footwear_drawing(), footwear.shod(surface, layout, outfit)),
            )
        rows = bodymap.locate(surface.canonical)[:, 1]
        filled = fill.colour_of(surface.labels.argmax(axis=1), rows)
        filled += hands.hand_share(surface)[:, None] * (hand_colour - filled)
        projected = blending.project_views(surface, views, rendered)
        completion, light, relit = reconciled(
            surface,
            evidence,
            projected,
            sheet.known,
            filled,
            weave,
            busy,
            creases,
            mirror,
            even,
            settings.learned,
        )
        if busy.any():
            sources = [Source(surface, evidence, fine, light), *others]
            patterns = continue_patterns(layout, sources, busy, rng)
            completion = completion._replace(patterns=patterns)
        sight = sight_of(surface, evidence, fine, light, 1 - mirror.better)
        head = head_of(surface, close_up, evidence, mirror, relit)
        return bake(surface, settings.size, completion, sight, relief_of(surface, field), head)

    def render(self, sheet: Sheet, settings: TextureSettings) -> UInt8[np.ndarray, "h w 3"]:
        device, rendered = self.renderer.device, np.zeros_like(sheet.fill)
        sheet, columns = sheet.narrowed()
        batch = {
            name: torch.tensor(part[None], device=device) for name, part in vars(sheet).items()
        }
        generator = torch.Generator().manual_seed(settings.seed)
        with quickly(device):
            given = Condition.of(batch)
            made = self.renderer.sample(
                given, settings.steps, generator, settings.aligned, settings.temperature
            )
        rendered[:, columns] = (255 * made[0].permute(1, 2, 0)).round().byte().cpu().numpy()
        return rendered
