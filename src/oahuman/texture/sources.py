"""Prepares the bake's two sources of colour, so that no step shows where they meet."""

import numpy as np
from jaxtyping import Bool, UInt8
from PIL import Image

from oahuman.easing import linear_ramp
from oahuman.mesh import sample
from oahuman.mesh.threads import frozen
from oahuman.records import Label, Surface
from oahuman.texture import blending, hands, hems
from oahuman.texture.bake import Completion, Projection, Sight
from oahuman.texture.blending import Colours, Weights
from oahuman.texture.delighting import Delighting
from oahuman.texture.evidence import Cutout, Evidence
from oahuman.texture.head import Mirror, ear_share, generic_face, with_shaded_ears
from oahuman.wear.colours import in_grey, unlike


def reconciled(
    surface: Surface,
    evidence: Evidence,
    views: Projection,
    known: UInt8[np.ndarray, "h w"],
    filled: Colours,
    weave: Projection,
    patterned: Bool[np.ndarray, " labels"],
    creases: Projection,
    mirror: Mirror,
    even: bool,
    learned: bool,
) -> tuple[Completion, Delighting, Colours]:
    """The hidden texels' colours, what makes the photo `even`, and the `mirror`'s offsets.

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
    light = Delighting.none(len(made))
    if even:
        light = Delighting.broad(photo, made, trust, blur)
        if learned:
            light = light.sharpened(surface, photo, made, trust * weight, blur, patterned)
        light = light.scaled(hands.evening_gain(surface, light(photo), trust, filled))
    photo, trust = light(photo), trust * (1 - mirror.better)
    relit = mirror.offsets(photo, trust, blur)
    borrowed = (1 - trust) * mirror.trust
    trust += borrowed
    photo += (borrowed / (trust + 1e-6))[:, None] * (mirror.colours + relit - photo)

    # Under a pattern or strands goes the mean colour: the views' guess would clash with it.
    bold = patterned[labels] | np.isin(labels, (Label.HAIR, Label.HAT))
    hand = hands.hand_share(surface)
    bold = np.maximum(bold, hand)
    ground = fallback + bold[:, None] * (filled - fallback)
    flat = np.max([bold, doubt, ear_share(surface.canonical)], axis=0)
    made += flat[:, None] * (ground - made)
    # A cuff or a lock that lies on skin must not tint the skin about it.
    stray = (labels == Label.SKIN) * sample(evidence.cutout.labels != Label.SKIN, pixel)
    offset = blending.seam_offset(photo, made, np.maximum(trust * (1 - stray), borrowed), blur)
    offset += hand[:, None] * (in_grey(offset) - offset)
    cut = hems.cut(surface, with_shaded_ears(surface, ground + offset), flat)
    face = generic_face(surface, filled + offset, trust)
    fallback, offset = frozen(fallback, np.float32), frozen(offset, np.float32)
    nothing = Projection.empty(len(labels))
    return Completion(views, fallback, offset, cut, weave, creases, face, nothing), light, relit


def sight_of(
    surface: Surface,
    evidence: Evidence,
    fine: Cutout,
    light: Delighting,
    share: Weights | float = 1.0,
) -> Sight:
    alpha = Image.fromarray((255 * evidence.trust + 0.5).astype(np.uint8))
    alpha = alpha.resize(fine.labels.shape[::-1], Image.Resampling.BILINEAR)
    rays = fine.camera.to_camera(surface.vertices) @ fine.camera.intrinsics.T
    facing = share * evidence.facing(surface.vertices, surface.normals)
    return Sight(
        frozen(np.dstack([fine.pixels, np.asarray(alpha) * (fine.labels > 0)]), np.uint8),
        frozen(np.dstack([evidence.depth, evidence.lateral]), np.float32),
        frozen(np.column_stack([rays, facing, surface.canonical[:, 0], light.columns]), np.float32),
    )
