"""Lays further photos over the first one's textures, each where it saw the surface best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image, ImageChops
from scipy import ndimage

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.fusion.alignment import shifts_onto
from oahuman.fusion.capture import Shaped
from oahuman.fusion.matching import Grade
from oahuman.fusion.patches import Patches
from oahuman.fusion.shapes import Scalars, moved
from oahuman.mesh.threads import frozen
from oahuman.records import CLOTH, FittedBody, Label, Surface, Textures
from oahuman.surface import places
from oahuman.texture import hands
from oahuman.texture.bake import Completion, Cut, Projection, bake
from oahuman.texture.blending import GAINS
from oahuman.texture.delighting import Delighting
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence, draw, scale_of
from oahuman.texture.patterns import Source
from oahuman.texture.relief import relief_of
from oahuman.texture.sources import sight_of
from oahuman.texture.texturer import TextureSettings, for_texels
from oahuman.texture.vetting import without_profile
from oahuman.wear import bodymap
from oahuman.wear.colours import Colours, unlike

SHIFT_SPACING, LIGHT_SPACING = 0.06, 0.025
"""Metres between the patches over which a photo is shifted, and over which its light is matched."""
BETTER = 1.1, 1.6
"""The ratios of quality between which a photo takes over from an earlier one."""

_COARSE = 512  # a texture's side at which a texel is about a pixel of the evidence
_BLACK = 12.0
_COMPLETED = 0.25  # the weight of a completed colour in matching the light; a seen one has 1


@dataclass(frozen=True, eq=False)
class Layer:
    """A further photo, with the surface in its pose."""

    shaped: Shaped
    surface: Surface
    evidence: Evidence
    """In the first photo's light."""
    fine: Cutout
    """In its own light, so that no highlight is clipped before the shading is taken out."""

    @classmethod
    def of(cls, shaped: Shaped, surface: Surface, settings: TextureSettings) -> "Layer":
        capture, dressed, _ = shaped
        cutout = Cutout.around_person(dressed.camera, capture.crop.pixels, dressed.garments)
        scale = scale_of(surface, cutout.camera)
        coarse = cutout.zoomed(PIXELS_PER_METRE / scale)
        coarse = replace(coarse, pixels=capture.grade.applied_to(coarse.pixels))
        close_up = max(cutout.labels.shape) < scale  # under a metre across
        fine = for_texels(cutout, scale, settings.size * (2 if close_up else 1))
        return cls(shaped, surface, Evidence.of(surface, coarse), fine)

    @property
    def lent(self) -> Source:
        """What the texture stage takes of it, to complete the garments that it shows best."""
        pixels = self.shaped.capture.grade.applied_to(self.fine.pixels)
        light = Delighting.none(len(self.surface.vertices))
        return Source(self.surface, self.evidence, replace(self.fine, pixels=pixels), light)


def paint_over(
    textures: Textures,
    surface: Surface,
    first: FittedBody,
    layers: Sequence[Layer],
    settings: TextureSettings,
) -> Textures:
    if not layers:
        return textures
    coarse_patches, patches = Patches(surface, SHIFT_SPACING), Patches(surface, LIGHT_SPACING)
    face = places.face_vertices()[surface.anchors]
    best = _quality(surface, first, settings.size)
    for layer in layers:
        capture, dressed, field = layer.shaped
        colours, observed = _at_vertices(textures, surface)
        shifts = shifts_onto(layer.surface, layer.evidence, colours, observed, coarse_patches)
        if dressed.face_placed:
            shifts *= ramp(mesh.smooth(face.astype(np.float32), surface.faces, 20), 0.5, 0)[:, None]
        posed = moved(layer.surface, layer.surface.vertices + shifts)
        fragments = draw(posed, layer.evidence.cutout.camera)
        evidence = Evidence.of(posed, layer.evidence.cutout, fragments)
        if not dressed.face_placed:
            evidence = without_profile(evidence, posed)
        evidence = _without_stray_skin(evidence, fragments.interpolate(posed.labels, posed.faces))
        hand_colour = hands.hand_colour(evidence, dressed.outfit)
        evidence = hands.without_held_things(evidence, dressed.outfit, hand_colour)
        pixel, trust = evidence.find(posed.vertices, posed.normals, posed.canonical)

        photo = mesh.sample(evidence.cutout.pixels, pixel)
        gains = _gains(photo, colours, trust, observed, patches, settings.lighting == "even")
        fine = _relit(layer.fine, capture.grade, np.exp(fragments.interpolate(gains, posed.faces)))
        quality = _quality(posed, dressed, settings.size)
        taken = _preference(quality * trust, best * observed, face, surface.faces)
        best = np.maximum(best * (observed > 0.5), quality * (trust > 0.5))

        share = 1 - ramp(observed, 0.4, 1.0) * (1 - taken)
        sight = sight_of(posed, evidence, fine, Delighting.none(len(trust)), share)
        relief = relief_of(layer.surface, field)
        textures = _over(bake(posed, settings.size, _black(len(trust)), sight, relief), textures)
    return textures


def _at_vertices(textures: Textures, surface: Surface) -> tuple[Colours, Scalars]:
    """The colour so far, and the photos' share in it."""
    uv = np.zeros((len(surface.vertices), 2), np.float32)
    uv[surface.faces] = surface.uv[surface.uv_faces]
    shrink = max(1, len(textures.colour) // _COARSE)
    colour, observed = (
        mesh.sample(np.asarray(Image.fromarray(it).reduce(shrink)), uv * len(it) / shrink)
        for it in (textures.colour, textures.observed)
    )
    return colour, observed / 255


def _without_stray_skin(evidence: Evidence, shares: Float[np.ndarray, "h w labels"]) -> Evidence:
    """A limb that the surface misses by a little must not trade colours with the clothes."""
    skin, labels = shares[..., Label.SKIN], evidence.cutout.labels
    rows = evidence.cells // bodymap.COLUMNS
    # Near a border of the photo's labels a pixel may be either, so the surface must allow both.
    bare, covered = (
        ndimage.maximum_filter(it, 5) for it in (labels == Label.SKIN, np.isin(labels, CLOTH))
    )
    agreeing = np.minimum(np.where(bare, skin, 1), np.where(covered, 1 - skin, 1))
    agreeing[(rows > bodymap.CHIN) & (rows < bodymap.SHOULDER) & ~covered] = 1  # ears among hair
    return replace(evidence, trust=evidence.trust * ramp(agreeing, 0.02, 0.15))


def _gains(
    photo: Colours,
    colours: Colours,
    trust: Scalars,
    observed: Scalars,
    patches: Patches,
    even: bool,
) -> Float[np.ndarray, "v 3"]:
    """The logarithms that take the photo to the colours so far, wherever both are one material.

    Completed colours are evenly lit, so matching their brightness takes broad shading out.
    """
    ratios = np.log(colours + _BLACK) - np.log(photo + _BLACK)
    weights = trust * (1 - unlike(photo, colours))
    light = ratios.mean(axis=1, keepdims=True)
    anywhere = weights * np.maximum(observed, _COMPLETED * even)
    brightness = patches.smoothed(light, anywhere, 0.01).clip(*np.log(GAINS) * 1.3)
    return brightness + patches.smoothed(ratios - light, anywhere, 0.02)


def _relit(cutout: Cutout, grade: Grade, gains: Float[np.ndarray, "h w 3"]) -> Cutout:
    size = cutout.labels.shape[::-1]
    channels = (Image.fromarray(it) for it in np.moveaxis(gains.astype(np.float32), 2, 0))
    fine = np.dstack([np.asarray(it.resize(size, Image.Resampling.BILINEAR)) for it in channels])
    pixels = grade(cutout.pixels.astype(np.float32)) * fine
    return replace(cutout, pixels=(pixels + 0.5).clip(0, 255).astype(np.uint8))


def _quality(surface: Surface, fitted: FittedBody, size: int) -> Scalars:
    """A slant counts twice: it spreads the pixels, and it magnifies each error of the shape."""
    toward = fitted.camera.eye - surface.vertices
    normals = mesh.unit(mesh.smooth(surface.normals, surface.faces, 6))
    facing = np.einsum("vc,vc->v", normals, mesh.unit(toward)).clip(0)
    return facing**2 * np.minimum(fitted.camera.focal / np.linalg.norm(toward, axis=1), size)


def _preference(
    quality: Scalars, best: Scalars, face: Bool[np.ndarray, " v"], faces: mesh.Faces
) -> Scalars:
    """1 where this photo is the better. A face is taken whole, as expressions differ."""
    ratios = quality / (best + 1e-3)
    ratios[face] = quality[face].sum() / (best[face].sum() + 1e-3)
    return mesh.smooth(ramp(ratios, *BETTER), faces, 3)


def _black(vertices: int) -> Completion:
    """With it, a bake gives the photo's colours times their share."""
    nothing = Projection.empty(vertices)
    colours, scalars = (frozen(np.zeros((vertices, width)), np.float32) for width in (3, 1))
    return Completion(nothing, colours, colours, Cut(scalars, colours, scalars), *[nothing] * 4)


def _over(layer: Textures, under: Textures) -> Textures:
    share = Image.fromarray(layer.observed)
    colour, normal = Image.fromarray(under.colour), Image.fromarray(under.normal)
    colour.paste(0, mask=share)
    normal.paste(Image.fromarray(layer.normal), mask=share)
    return replace(
        under,
        colour=np.asarray(ImageChops.add(colour, Image.fromarray(layer.colour))),
        normal=np.asarray(normal),
        observed=np.asarray(ImageChops.screen(Image.fromarray(under.observed), share)),
    )
