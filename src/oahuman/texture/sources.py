"""Prepares the bake's two sources of colour, so that no step shows where they meet."""

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from oahuman.easing import linear_ramp
from oahuman.mesh import sample
from oahuman.mesh.threads import frozen
from oahuman.records import Surface
from oahuman.texture import blending, hems
from oahuman.texture.atlas import Completion, Projection, Sight
from oahuman.texture.blending import Colours, Weights
from oahuman.texture.evidence import Cutout, Evidence
from oahuman.texture.grain import Grain
from oahuman.wear.colours import unlike


def reconciled(
    surface: Surface,
    evidence: Evidence,
    views: Projection,
    known: UInt8[np.ndarray, "h w"],
    filled: Colours,
    grain: Grain,
    creases: Projection,
    even: bool,
) -> tuple[Completion, Weights]:
    """The hidden texels' colours, and the gain on the photo that makes its lighting `even`.

    `known` is the trust in the photo over the `views`, and `filled` each vertex's unlearned colour.
    """
    labels = surface.labels.argmax(axis=1).astype(np.uint8)
    pixel, trust = evidence.find(surface.vertices, surface.normals, surface.canonical)
    photo, (viewed, weight) = sample(evidence.cutout.pixels, pixel), blending.vertex_colours(views)
    shown = linear_ramp(blending.vertex_values(views, known[..., None])[:, 0], 20, 100)
    doubt = hems.doubt_in(surface, filled + weight[:, None] * (viewed - filled), filled, shown)
    blur = blending.RegionBlur(surface, labels)
    typical = (doubt < 0.1) * (unlike(viewed, filled) < 0.1)
    fallback = filled + blur.local(viewed - filled, weight * typical, fading=0.002)
    made = fallback + weight[:, None] * (viewed - fallback)
    gain = blending.evening_gain(photo, made, trust, blur) if even else np.ones(len(made))

    # Under a bold pattern goes the garment's mean colour: the views' own guess would clash with it.
    bold = grain.boldness[labels]
    ground, flat = fallback + bold[:, None] * (filled - fallback), np.maximum(bold, doubt)
    made += flat[:, None] * (ground - made)
    offset = blending.seam_offset(photo * gain[:, None], made, trust, blur)
    cut = hems.cut(surface, ground + offset, flat)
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
