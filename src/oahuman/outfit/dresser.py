"""Chooses the garments, lays them over the whole body, and gives them their colours."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Bool, UInt8
from PIL import Image
from scipy import ndimage
from scipy.special import softmax

from oahuman.networks import SHIPPED
from oahuman.outfit import ends
from oahuman.outfit.brims import fit_brim
from oahuman.outfit.choice import choose_worn, granted, guessed_colour
from oahuman.outfit.network import OutfitNetwork
from oahuman.outfit.settling import settle
from oahuman.outfit.votes import Overlay
from oahuman.records import (
    CLOTH,
    LAYERS,
    LEGWEAR,
    DressedBody,
    FittedBody,
    Garment,
    Label,
    Outfit,
    Parsing,
    Pattern,
    Wishes,
)
from oahuman.wear.bodymap import COLUMNS, LabelMap
from oahuman.wear.colours import Colours, in_grey, is_colourless, main_material, unlike
from oahuman.wear.garments import SLEEVED, coverings, typicality

LEAST_VOTES = 12.0
"""Cells of the body map. A label with fewer is not believed to be worn."""
Picture = UInt8[np.ndarray, "h w 3"]
Labels = UInt8[np.ndarray, "h w"]


class Dresser:
    def __init__(self, weights: Path = SHIPPED, device: torch.device | str = "cpu") -> None:
        self.network = OutfitNetwork.load(weights, device)

    def __call__(
        self,
        pixels: Picture,
        fitted: FittedBody,
        parsing: Parsing,
        wishes: Wishes | None = None,
        seed: int = 0,
    ) -> DressedBody:
        """The likeliest outfit for a `seed` of 0. Any other draws the hidden kinds and colours."""
        rng = np.random.default_rng(seed) if seed else None
        mask, overlay = fitted.labels > 0, Overlay.of(fitted.body, fitted.camera)

        def in_view(layer: np.ndarray) -> np.ndarray:
            return fitted.camera.warp(layer, overlay.camera, smooth=False)

        wishes, warnings = wishes or Wishes(), tuple[str, ...]()
        if wishes.worn and not wishes.complete:
            rough = in_view(_pixel_labels(parsing, np.ones(len(Label), bool), mask))
            wishes, warnings = granted(wishes, overlay.votes(rough), parsing)
        legwear, worn = choose_worn(parsing, wishes, rng)
        garments = _pixel_labels(parsing, worn, mask)
        labels, view = in_view(garments), in_view(pixels)
        votes = overlay.votes(labels)
        logits = self._completed(votes, legwear, worn)
        settle(logits, votes, legwear, wishes)

        present = np.bincount(logits.argmax(axis=2).ravel(), minlength=len(Label)) > 0
        present[[Label.SKIN, legwear]] = True
        seen = _seen_colours(view, labels, overlay, votes)
        if labels.any() and is_colourless(view[labels > 0]):
            parsing = replace(parsing, colours=in_grey(parsing.colours))
        described = {
            label: _garment(label, seen.get(label), logits, parsing, wishes, rng)
            for label in LAYERS
            if present[label]
        }
        shares = softmax(2 * logits, axis=2) * present
        brim = fit_brim(fitted.body, fitted.camera, garments) if Label.HAT in described else None
        outfit = Outfit(described, shares, votes.sum(axis=2) > 0.5, warnings, brim)
        rows = (overlay.cells // COLUMNS).astype(np.uint8)
        coarse = coverings(garments, overlay.camera.warp(rows, fitted.camera, smooth=False))
        return DressedBody(**vars(replace(fitted, labels=coarse)), outfit=outfit, garments=garments)

    @torch.inference_mode()
    def _completed(
        self, votes: LabelMap, legwear: Label, worn: Bool[np.ndarray, " labels"]
    ) -> LabelMap:
        """The mirrored person has a say too, which evens out chance differences of the sides."""
        both = np.stack([votes, votes[:, ::-1]]).transpose(0, 3, 1, 2)
        inputs = both, [LEGWEAR.index(legwear)] * 2, np.stack([worn] * 2)
        own, mirrored = self.network(
            *(torch.tensor(it, device=self.network.device) for it in inputs)
        )
        return (
            ((own + mirrored.flip(2)) / 2).log_softmax(dim=0).permute(1, 2, 0).cpu().numpy().copy()
        )


def _pixel_labels(
    parsing: Parsing, worn: Bool[np.ndarray, " labels"], mask: Bool[np.ndarray, "h w"]
) -> Labels:
    """The likeliest of the worn labels on each pixel of the mask."""
    x0, y0, x1, y1 = parsing.window
    choices = np.flatnonzero(worn[1:]) + 1
    # Three times the parser's size leaves no steps in the borders.
    fine = [3 * side for side in parsing.probabilities.shape[1::-1]]
    # Cloth stays cloth where its likeliest garment is not worn.
    probabilities, kept = parsing.probabilities.copy(), [label for label in CLOTH if worn[label]]
    gain = probabilities[..., CLOTH].sum(axis=2) / (probabilities[..., kept].sum(axis=2) + 1e-12)
    probabilities[..., kept] *= gain[..., None]
    layers = (Image.fromarray(probabilities[..., label]) for label in choices)
    best = choices[
        np.argmax([np.asarray(it.resize(fine, Image.Resampling.BILINEAR)) for it in layers], axis=0)
    ]
    part = Image.fromarray(best.astype(np.uint8)).resize(
        (x1 - x0, y1 - y0), Image.Resampling.NEAREST
    )
    whole = Image.new("L", mask.shape[::-1], int(choices[0]))
    whole.paste(part, (x0, y0))
    return np.asarray(whole) * mask


def _seen_colours(
    picture: Picture, labels: Labels, overlay: Overlay, votes: LabelMap
) -> dict[Label, Colours]:
    """Of the labels that show, from the pixels clear of their borders."""
    inner = labels * (ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3))
    colours: dict[Label, Colours] = {}
    for label in LAYERS:
        chosen = np.flatnonzero(inner == label)
        if not len(chosen) or votes[..., label].sum() < LEAST_VOTES:
            continue
        chosen = chosen[:: 1 + len(chosen) // 1500]
        pixels = picture.reshape(-1, 3)[chosen].astype(np.float32)
        weights = typicality(label).take(overlay.cells.take(chosen))
        if label in (Label.SHOES, Label.HAIR) and Label.SKIN in colours:  # skin shows through them
            least = 0.05 if label == Label.SHOES else 1.0  # fair hair has the colour of skin
            weights *= least + unlike(pixels, colours[Label.SKIN])
        colours[label] = main_material(pixels, weights)
    return colours


def _garment(
    label: Label,
    seen: Colours | None,
    logits: LabelMap,
    parsing: Parsing,
    wishes: Wishes,
    rng: np.random.Generator | None,
) -> Garment:
    own = guessed_colour(parsing, label, rng) if seen is None else seen
    red, green, blue = wishes.colours.get(label, np.rint(own).astype(int).tolist())
    pattern = Pattern(parsing.patterns[label].argmax() * (seen is not None and label in CLOTH))
    return Garment(
        label,
        (red, green, blue),
        wishes.patterns.get(label, pattern),
        seen is not None,
        ends.end_of(logits, label),
        ends.sleeve_of(logits, label) if label in SLEEVED else None,
        recoloured=seen is not None and bool(unlike(np.array([red, green, blue]), seen) > 0.5),
    )
