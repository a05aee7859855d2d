"""The texture stage: fill, render the views, and bake them with the photo into the atlas."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from jaxtyping import UInt8
from PIL import Image

from oahuman.errors import InputError, ReconstructionError
from oahuman.mesh import sample
from oahuman.mesh.threads import frozen
from oahuman.networks import SHIPPED
from oahuman.networks.hub import quick_dtype
from oahuman.records import ClothedField, FittedBody, Surface, Textures
from oahuman.texture import blending
from oahuman.texture.atlas import Completion, Projection, Sight, bake
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence, draw, scale_of
from oahuman.texture.fill import Fill
from oahuman.texture.grain import Grain, carry_grain
from oahuman.texture.hems import settle_hems
from oahuman.texture.palette import draw_palette
from oahuman.texture.relief import relief_of
from oahuman.texture.renderer import Condition, Renderer
from oahuman.texture.sheet import Sheet, View, cameras_for, compose
from oahuman.texture.symmetry import with_twins

SIZES = range(64, 8192 + 1)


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
    """False bakes the unlearned fill in place of the renderer's views: the baseline."""
    aligned: bool = True
    """False switches the renderer's cross-view consistency module off: an ablation."""
    grain: bool = True
    """Whether fine pattern is carried over to the hidden parts."""

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise InputError(f"the texture size must be from {SIZES[0]} to {SIZES[-1]}")
        if self.lighting not in ("even", "photo"):
            raise InputError(f'the lighting must be "even" or "photo", not "{self.lighting}"')
        if self.steps < 1 or self.seed < 0:
            raise InputError("the renderer needs at least one step, and a seed of 0 or more")


class Texturer:
    def __init__(self, weights: Path = SHIPPED, device: torch.device | str = "cpu") -> None:
        self.renderer = Renderer.load(weights, device)

    def __call__(
        self,
        pixels: UInt8[np.ndarray, "h w 3"],
        fitted: FittedBody,
        surface: Surface,
        field: ClothedField,
        settings: TextureSettings | None = None,
    ) -> Textures:
        """Reads only the pixels where `fitted.labels` names a region."""
        settings = settings or TextureSettings()
        cutout = Cutout.around_person(fitted.camera, pixels, fitted.labels)
        scale = scale_of(surface, cutout.camera)
        evidence = Evidence.of(surface, cutout.zoomed(PIXELS_PER_METRE / scale))
        fill = Fill.of(evidence, draw_palette(settings.seed))
        if not fill.seen.any():
            raise ReconstructionError("the photo shows too little of the mesh to colour it")
        views = [View(camera, draw(surface, camera)) for camera in cameras_for(surface)]
        sheet = compose(surface, views, evidence, fill)
        rendered = sheet.fill
        if settings.learned:
            rendered = settle_hems(self.render(with_twins(sheet), settings), sheet, fill)

        # Texels are finer than a small photo's pixels, and bicubic enlarging hides those best.
        zoom = np.clip(scale, 0.25 * settings.size, 0.8 * settings.size) / scale
        fine = cutout.zoomed(np.ceil(zoom) if zoom >= 1 else zoom)
        labels, filled = fill.at(surface.canonical)
        rng = np.random.default_rng(settings.seed)
        grain = carry_grain(surface, fitted.body, labels, evidence, fine, rng)
        projected = blending.project_views(surface, views, rendered)
        blur = blending.RegionBlur(surface, labels)
        sources = _reconciled(surface, evidence, fine, projected, filled, grain, blur, settings)
        return bake(surface, settings.size, *sources, relief_of(surface, field))

    def render(self, sheet: Sheet, settings: TextureSettings) -> UInt8[np.ndarray, "h w 3"]:
        device = self.renderer.device
        batch = {
            name: torch.tensor(part[None], device=device) for name, part in vars(sheet).items()
        }
        generator = torch.Generator().manual_seed(settings.seed)
        with torch.autocast("cpu", enabled=quick_dtype(device) == torch.bfloat16):
            given = Condition.of(batch)
            made = self.renderer.sample(
                given, settings.steps, generator, settings.aligned, settings.temperature
            )
        return (255 * made[0].permute(1, 2, 0)).round().byte().cpu().numpy()


def _reconciled(
    surface: Surface,
    evidence: Evidence,
    fine: Cutout,
    views: Projection,
    filled: blending.Colours,
    grain: Grain,
    blur: blending.RegionBlur,
    settings: TextureSettings,
) -> tuple[Completion, Sight]:
    """The two sources of colour, adjusted so that no step shows where they meet."""
    pixel, trust = evidence.find(surface.vertices, surface.normals, surface.canonical)
    photo = sample(evidence.cutout.pixels, pixel)
    viewed, say = blending.vertex_colours(views)
    fallback = filled + blur.local(viewed - filled, say)
    made = fallback + say[:, None] * (viewed - fallback)
    gain = np.ones(len(made))
    if settings.lighting == "even":
        gain = blending.evening_gain(photo, made, trust, blur)
    photo *= gain[:, None]

    # Under a bold pattern goes the garment's mean colour: the views' own guess would clash with it.
    bold = grain.boldness[:, None] * settings.grain
    ground = blur.local(filled, np.ones_like(trust)) + blur.regional(photo - filled, trust)
    made += bold * (ground - made)
    offset = blending.seam_offset(photo, made, trust, blur)
    fallback += bold * (ground - fallback)
    layers, weave = views.layers.copy(), grain.projection.layers.copy()
    layers[..., 2] *= 1 - bold
    weave[..., 2] *= settings.grain
    completion = Completion(
        Projection.of(views.picture, layers),
        frozen(fallback, np.float32),
        frozen(offset, np.float32),
        Projection.of(grain.projection.picture, weave),
    )

    alpha = Image.fromarray((255 * evidence.trust + 0.5).astype(np.uint8))
    alpha = alpha.resize(fine.labels.shape[::-1], Image.Resampling.BILINEAR)
    rays = fine.camera.to_camera(surface.vertices) @ fine.camera.intrinsics.T
    facing = evidence.facing(surface.vertices, surface.normals)
    return completion, Sight(
        frozen(np.dstack([fine.pixels, np.asarray(alpha) * (fine.labels > 0)]), np.uint8),
        frozen(np.dstack([evidence.depth, evidence.lateral]), np.float32),
        frozen(np.column_stack([rays, facing, gain, surface.canonical[:, 0]]), np.float32),
    )
