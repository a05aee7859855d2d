"""Labels a person's garments, and mends SAM's mask by them.

SAM often takes in what hides a trunk, and at times leaves a garment out. The parser sees the
picture in and about the mask, and tells the person from all else.
"""

from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, UInt8
from PIL import Image
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from oahuman.networks import SHIPPED, hub
from oahuman.networks.backbone import PATCH, Backbone, on_grey
from oahuman.networks.blocks import Maps
from oahuman.perception import boxes
from oahuman.perception.parsing_network import DEPTHS, GRID, ParsingNetwork
from oahuman.perception.pose import Mask
from oahuman.perception.segmentation import XY
from oahuman.photo.photo import Window
from oahuman.records import CARRIED, Parsing

LIKELY, SURE = 0.5, 0.85
"""A patch spreads as far as the first probability, and is believed where it passes the second."""
SMALLEST = 0.004
"""The least that is sure of a patch, as a share of the mask; the mask's edge is SAM's to place."""

_SQUARE = (16, 16)

Picture = UInt8[np.ndarray, "h w 3"]
Grid = tuple[int, int]


def window_about(mask: Mask, grid: Grid) -> Window:
    """Half way to the grid's shape, so that a thin person gets more patches but looks like one."""
    box = boxes.of_mask(mask)
    sides = box[2:] - box[:2]
    half = 0.53 * np.sqrt(sides * grid * (sides / grid).max()) + 1
    x0, y0, x1, y1 = map(round, [*(boxes.centre(box) - half), *(boxes.centre(box) + half)])
    return x0, y0, x1, y1


def cut(layer: np.ndarray, window: Window, grid: Grid) -> UInt8[np.ndarray, "h w c"]:
    picture = Image.fromarray(layer * np.uint8(255) if layer.dtype == bool else layer).crop(window)
    size = PATCH * grid[0], PATCH * grid[1]
    return np.atleast_3d(np.asarray(picture.resize(size, Image.Resampling.BILINEAR)))


def as_inputs(layers: UInt8[Tensor, "batch h w 4"]) -> tuple[Maps, Maps]:
    """The picture from 0 to 1, and the mask."""
    maps = layers.permute(0, 3, 1, 2) / 255
    return maps[:, :3], maps[:, 3:].round()


class Parser:
    def __init__(self, weights: Path, device: torch.device) -> None:
        own = ParsingNetwork.load(weights, device)
        self._strays = None if own.config.garment_layers else own
        """A user's network that marks occluders alone. The shipped one then names the garments."""
        self._network = ParsingNetwork.load(SHIPPED, device) if self._strays else own
        self._backbone = Backbone.on(own.device)

    @torch.inference_mode()
    def __call__(self, pixels: Picture, mask: Mask, upside_down: bool = False) -> Parsing:
        window, turn = window_about(mask, GRID), [2, 3] * upside_down
        picture, visible = (it.flip(turn) for it in self._inputs(pixels, mask, window, GRID))
        with hub.quickly(picture.device):
            features = self._backbone.tokens(picture, DEPTHS).float()
            made = self._network(features, picture, visible)
        classes = made.logits.softmax(dim=1)
        regions = functional.avg_pool2d(classes[:, :CARRIED] * visible[..., ::2, ::2], PATCH // 2)
        patterns = (
            functional.normalize(regions.flatten(2), 1, 2) @ made.pattern_logits.flatten(2).mT
        )
        parts = (
            classes.flip(turn).permute(0, 2, 3, 1),
            made.legwear_logits.softmax(dim=1),
            patterns.softmax(dim=2),
            255 * made.colours.clamp(0, 1),
            made.colour_logits.softmax(dim=2),
            # Squared, since a patch on a border shows its neighbour too.
            functional.normalize(regions.flatten(2).square(), 1, 2) @ features[:, 1:],
        )
        return Parsing(window, *(part[0].cpu().numpy() for part in parts))

    def mended(self, pixels: Picture, mask: Mask, parsing: Parsing, on: XY, off: XY) -> Mask:
        """The mask without occluders and carried things, and with the garments that it lacked.

        A patch that holds one of the user's points, `on` or `off` the person, stays as it is.
        """
        own = parsing.probabilities[..., 1:CARRIED].sum(axis=2)
        strays, window = (
            self._older_strays(pixels, mask) if self._strays else (1 - own, parsing.window)
        )
        dropped = _believed(strays, window, mask, mask, on)
        added = _believed(own, parsing.window, ~mask, mask, off)
        mended = mask & ~dropped | added
        if not mended.any():
            return mask
        return _without_scraps(mended, _enlarged(1 - strays, window, mask), on)

    @torch.inference_mode()
    def _older_strays(self, pixels: Picture, mask: Mask) -> tuple[Float[np.ndarray, "h w"], Window]:
        assert self._strays is not None
        window = window_about(mask, _SQUARE)
        picture, visible = self._inputs(pixels, mask, window, _SQUARE)
        picture = on_grey(picture, visible)
        logits = self._strays.strays(
            self._backbone.tokens(picture, DEPTHS).float(), picture, visible
        )
        return logits[0, 0].sigmoid().cpu().numpy(), window

    def _inputs(self, pixels: Picture, mask: Mask, window: Window, grid: Grid) -> tuple[Maps, Maps]:
        layers = np.dstack([cut(pixels, window, grid), cut(mask, window, grid)])
        return as_inputs(torch.tensor(layers)[None].to(self._network.device))


def _believed(
    probabilities: Float[np.ndarray, "rows columns"],
    window: Window,
    among: Mask,
    mask: Mask,
    clicks: XY,
) -> Mask:
    """The patches `among` some pixels that are large and sure, and hold none of the `clicks`."""
    size, corner = np.subtract(window[2:], window[:2]), np.array(window[:2])
    cells = np.array(probabilities.shape[::-1])

    def small(layer: Mask) -> Mask:
        image = Image.fromarray(layer).convert("L").crop(window)
        return np.asarray(image.resize(cells.tolist(), Image.Resampling.BOX)) > 127

    # Without the opening, the thin rim in which the two masks differ would join all the patches.
    candidates = ndimage.binary_opening(small(among) & (probabilities > LIKELY), np.ones((2, 2)))
    patches, count = ndimage.label(candidates)
    sure = np.bincount(patches[probabilities > SURE], minlength=count + 1)
    believed = sure > SMALLEST * small(mask).sum()
    grown = ndimage.maximum_filter(patches, 5)
    columns, rows = ((clicks - corner) / size * cells).astype(int).clip(0, cells - 1).T
    believed[[0, *grown[rows, columns]]] = False
    return among & (_enlarged(believed[grown] * probabilities, window, mask) > LIKELY / 2)


def _without_scraps(mask: Mask, own: Float[np.ndarray, "h w"], clicks: XY) -> Mask:
    """A piece apart from the person stays if the parser is sure of it, or it was clicked."""
    pieces, count = ndimage.label(mask)
    areas, sure = (np.bincount(pieces[it], minlength=count + 1) for it in (mask, own > SURE))
    kept = sure > np.minimum(0.6 * areas, SMALLEST * areas.sum())
    columns, rows = clicks.astype(int).clip(0, np.array(mask.shape[::-1]) - 1).T
    kept[[areas.argmax(), *pieces[rows, columns]]] = True
    return mask & kept[pieces]


def _enlarged(
    shares: Float[np.ndarray, "rows columns"], window: Window, mask: Mask
) -> Float[np.ndarray, "h w"]:
    """From the window onto the mask's pixels; 0 beyond it."""
    size = window[2] - window[0], window[3] - window[1]
    whole = Image.new("F", mask.shape[::-1])
    part = Image.fromarray(shares.astype(np.float32))
    whole.paste(part.resize(size, Image.Resampling.BILINEAR), window[:2])
    return np.asarray(whole)
