"""Prepares the bake's two sources of colour, so that no step shows where they meet."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from oahuman.camera import Points
from oahuman.easing import linear_ramp
from oahuman.mesh import sample
from oahuman.mesh.threads import frozen
from oahuman.records import Surface
from oahuman.texture import blending
from oahuman.texture.atlas import Completion, Projection, Sight
from oahuman.texture.blending import Colours, Weights
from oahuman.texture.evidence import Cutout, Evidence
from oahuman.texture.fill import Fill
from oahuman.texture.grain import Grain
from oahuman.texture.hems import Regions
from oahuman.wear import bodymap


@dataclass(frozen=True, eq=False)
class Opinions:
    """What the photo and the views make of each vertex, and the weight of each."""

    photo: Colours
    trust: Weights
    viewed: Colours
    say: Weights
    shown: Weights
    """How far the views repeat the photo, or its mirror image."""

    @classmethod
    def of(
        cls,
        surface: Surface,
        evidence: Evidence,
        views: Projection,
        known: UInt8[np.ndarray, "h w"],
    ) -> "Opinions":
        pixel, trust = evidence.find(surface.vertices, surface.normals, surface.canonical)
        shown = linear_ramp(blending.vertex_values(views, known[..., None])[:, 0], 20, 100)
        return cls(
            sample(evidence.cutout.pixels, pixel), trust, *blending.vertex_colours(views), shown
        )

    def regions(self, fill: Fill, surface: Surface, canonical: Points) -> Regions:
        colours = self.viewed + self.trust[:, None] * (self.photo - self.viewed)
        belief = np.maximum(self.say, self.trust)
        return Regions.settled(fill, surface, canonical, colours, belief, self.shown)


def reconciled(
    surface: Surface,
    opinions: Opinions,
    regions: Regions,
    fill: Fill,
    views: Projection,
    grain: Grain,
    creases: Projection,
    even: bool,
) -> tuple[Completion, Weights]:
    """The hidden texels' colours, and the gain on the photo that makes its lighting `even`."""
    labels, trust, say = regions.labels, opinions.trust, opinions.say
    filled = fill.colour_of(labels, bodymap.locate(surface.canonical)[:, 1])
    blur = blending.RegionBlur(surface, labels)
    fallback = filled + blur.local(opinions.viewed - filled, say * regions.typical)
    made = fallback + say[:, None] * (opinions.viewed - fallback)
    gain = blending.evening_gain(opinions.photo, made, trust, blur) if even else np.ones(len(made))
    photo = opinions.photo * gain[:, None]

    # Under a bold pattern goes the garment's mean colour: the views' own guess would clash with it.
    bold = grain.boldness[labels]
    ground = fallback + bold[:, None] * (blur.regional(photo, trust) - fallback)
    flat = np.maximum(bold, regions.doubt)
    offset = blending.seam_offset(photo, made + flat[:, None] * (ground - made), trust, blur)
    cut = regions.cut(ground + offset, flat, surface.faces)
    fallback, offset = frozen(fallback, np.float32), frozen(offset, np.float32)
    return Completion(views, fallback, offset, cut, grain.projection, creases), gain


def sight_of(surface: Surface, evidence: Evidence, fine: Cutout, gain: Weights) -> Sight:
    alpha = Image.fromarray((255 * evidence.trust + 0.5).astype(np.uint8))
    alpha = alpha.resize(fine.labels.shape[::-1], Image.Resampling.BILINEAR)
    rays = fine.camera.to_camera(surface.vertices) @ fine.camera.intrinsics.T
    facing = evidence.facing(surface.vertices, surface.normals)
    return Sight(
        frozen(np.dstack([fine.pixels, np.asarray(alpha) * (fine.labels > 0)]), np.uint8),
        frozen(np.dstack([evidence.depth, evidence.lateral]), np.float32),
        frozen(np.column_stack([rays, facing, gain, surface.canonical[:, 0]]), np.float32),
    )
