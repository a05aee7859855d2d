"""Chooses the garments, lays them over the whole body, and gives them their colours."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, UInt8
from PIL import Image
from scipy import ndimage
from scipy.special import softmax

from oahuman.networks import SHIPPED
from oahuman.outfit import ends
from oahuman.outfit.brims import fit_brim
from oahuman.outfit.choice import choose_worn, granted, guessed_colour, is_barefoot
from oahuman.outfit.network import OutfitNetwork
from oahuman.outfit.pooling import pooled_colours, pooled_parsing, pooled_votes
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
from oahuman.wear.colours import (
    Colours,
    in_grey,
    is_colourless,
    main_material,
    nearly,
    unlike,
    without_sheen,
)
from oahuman.wear.garments import SLEEVED, coverings, typicality

LEAST_VOTES = 12.0
"""Cells of the body map. A label with fewer is not believed to be worn."""
SURE_PATTERN = 0.9
"""Fur, leather and a scarf pass for patterns at less, and would be copied all over the back."""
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
        return self.together([(pixels, fitted, parsing)], wishes, seed)[0]

    def together(
        self,
        photos: Sequence[tuple[Picture, FittedBody, Parsing]],
        wishes: Wishes | None = None,
        seed: int = 0,
    ) -> list[DressedBody]:
        """One outfit from photos in one light. The first decides all that it shows."""
        rng = np.random.default_rng(seed) if seed else None
        views = [_View(*photo, Overlay.of(photo[1].body, photo[1].camera)) for photo in photos]
        parsing = pooled_parsing([view.parsing for view in views])

        wishes, warnings = wishes or Wishes(), tuple[str, ...]()
        if wishes.worn and not wishes.complete:
            rough = [view.labelled(np.ones(len(Label), bool)).votes for view in views]
            wishes, warnings = granted(wishes, pooled_votes(rough), parsing)
        legwear, worn = choose_worn(parsing, wishes, rng)
        labelled = [view.labelled(worn) for view in views]
        if labelled[0].barefoot and Label.SHOES not in wishes.worn:
            worn[Label.SHOES] = False
            labelled = [view.labelled(worn) for view in views]
        votes = pooled_votes([it.votes for it in labelled])
        logits = self._completed(votes, legwear, worn)
        settle(logits, votes, legwear, wishes)

        present = np.bincount(logits.argmax(axis=2).ravel(), minlength=len(Label)) > 0
        present[[Label.SKIN, legwear]] = True
        seen = pooled_colours([it.colours for it in labelled], [it.votes for it in labelled])
        if labelled[0].colourless:
            parsing = replace(parsing, colours=in_grey(parsing.colours))
        described = {
            label: _garment(label, seen, logits, parsing, wishes, rng)
            for label in LAYERS
            if present[label]
        }
        shares = softmax(2 * logits, axis=2) * present
        first = views[0].fitted.body, views[0].fitted.camera, labelled[0].garments
        brim = fit_brim(*first) if Label.HAT in described else None
        outfit = Outfit(described, shares, votes.sum(axis=2) > 0.5, warnings, brim)
        return [
            view.dressed(it.garments, replace(outfit, seen=it.votes.sum(axis=2) > 0.5))
            for view, it in zip(views, labelled, strict=True)
        ]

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
        logits = (own + mirrored.flip(2)) / 2
        return logits.log_softmax(dim=0).permute(1, 2, 0).cpu().numpy().copy()


class _Labelled(NamedTuple):
    garments: Labels
    votes: LabelMap
    colours: dict[Label, Colours]
    colourless: bool
    barefoot: bool


class _View(NamedTuple):
    """One photo, with the body laid over it."""

    pixels: Picture
    fitted: FittedBody
    parsing: Parsing
    overlay: Overlay

    def labelled(self, worn: Bool[np.ndarray, " labels"]) -> _Labelled:
        garments = _pixel_labels(self.parsing, worn, self.fitted.labels > 0)
        labels, view = (
            self.fitted.camera.warp(layer, self.overlay.camera, smooth=False)
            for layer in (garments, self.pixels)
        )
        votes = self.overlay.votes(labels)
        colourless = bool(labels.any() and is_colourless(view[labels > 0]))
        colours = _seen_colours(view, labels, self.overlay, votes)
        barefoot = is_barefoot(votes, view[labels == Label.SHOES], colours.get(Label.SKIN))
        return _Labelled(garments, votes, colours, colourless, barefoot)

    def dressed(self, garments: Labels, outfit: Outfit) -> DressedBody:
        fitted, rows = self.fitted, (self.overlay.cells // COLUMNS).astype(np.uint8)
        coarse = coverings(garments, self.overlay.camera.warp(rows, fitted.camera, smooth=False))
        return DressedBody(**vars(replace(fitted, labels=coarse)), outfit=outfit, garments=garments)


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
        elif label in SLEEVED and Label.SKIN in colours:
            # A bare back can pass for a garment, which would make the hidden trunk look bare too.
            weights *= np.where(nearly(pixels, colours[Label.SKIN]), 0.1, 1)
        colours[label] = main_material(pixels, weights)
        if label == Label.HAIR:
            colours[label] = without_sheen(colours[label], pixels)
    return colours


def _garment(
    label: Label,
    colours: dict[Label, Colours],
    logits: LabelMap,
    parsing: Parsing,
    wishes: Wishes,
    rng: np.random.Generator | None,
) -> Garment:
    seen = colours.get(label)
    own = guessed_colour(parsing, label, colours.get(Label.SKIN), rng) if seen is None else seen
    red, green, blue = wishes.colours.get(label, np.rint(own).astype(int).tolist())
    chances = parsing.patterns[label]
    busy = seen is not None and label in CLOTH and chances[Pattern.PLAIN] < 1 - SURE_PATTERN
    pattern = Pattern(chances.argmax() * busy)
    return Garment(
        label,
        (red, green, blue),
        wishes.patterns.get(label, pattern),
        seen is not None,
        ends.end_of(logits, label),
        ends.sleeve_of(logits, label) if label in SLEEVED else None,
        recoloured=seen is not None and bool(unlike(np.array([red, green, blue]), seen) > 0.5),
    )
