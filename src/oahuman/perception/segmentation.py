"""SAM 2.1 on one window of a photo: encoded once, then prompted as often as is needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from jaxtyping import Bool, Float
from PIL import Image

from oahuman.networks import hub
from oahuman.perception import boxes
from oahuman.perception.boxes import Corners
from oahuman.perception.hiera import Hiera, Pyramid
from oahuman.perception.mask_decoder import BOTTOM_RIGHT, OFF, ON, TOP_LEFT, MaskDecoder
from oahuman.photo import Photo

SIZE = 512
GRID = SIZE // 4
MARGIN = 0.1

Logits = Float[np.ndarray, "grid grid"]
"""Positive on the prompted thing; the grid spans the encoded window."""
XY = Float[np.ndarray, "points 2"]

NO_POINTS = np.empty((0, 2))


class Segmenter:
    def __init__(self, device: torch.device) -> None:
        self._device, self._dtype = device, hub.quick_dtype(device)
        self._encoder = Hiera(device, self._dtype)
        self._decoder = MaskDecoder(device)

    @torch.inference_mode()
    def encode(self, photo: Photo, box: Corners) -> "Encoding":
        """The window about a box, which is in the photo's own pixels. SAM stretches it square."""
        frame = np.array([0, 0, photo.width, photo.height])
        window = boxes.intersection(boxes.grown(box, MARGIN) + [-1, -1, 1, 1], frame).round()
        picture = Image.fromarray(photo.pixels).resize(
            (SIZE, SIZE), Image.Resampling.BICUBIC, tuple(window.tolist())
        )
        batch = hub.imagenet_input(np.asarray(picture)).to(self._device, self._dtype)
        return Encoding(photo, window, self._encoder(batch), self._decoder)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Boxes and points are in the pixels of `photo`."""

    photo: Photo
    window: Corners
    features: Pyramid
    decoder: MaskDecoder

    def each(self, prompts: Sequence[Corners]) -> Float[np.ndarray, "boxes grid grid"]:
        """The thing that each box holds."""
        return self._decode(np.reshape(prompts, (-1, 2, 2)), [TOP_LEFT, BOTTOM_RIGHT])[:, 0]

    def one(self, box: Corners, on: XY, off: XY, prior: Logits | None = None) -> Logits:
        """A better mask of the thing in a box, given points `on` it and `off` it."""
        kinds = [TOP_LEFT, BOTTOM_RIGHT] + [ON] * len(on) + [OFF] * len(off)
        return self._decode(np.concatenate([box.reshape(2, 2), on, off])[None], kinds, prior)[0, 0]

    def parts(self, point: Float[np.ndarray, "2"], off: XY) -> Float[np.ndarray, "3 grid grid"]:
        """Three things that a point may mean, the likeliest first."""
        points = np.concatenate([point[None], off])[None]
        return self._decode(points, [ON] + [OFF] * len(off), several=True)[0]

    def to_grid(self, xy: XY) -> XY:
        return (xy - self.window[:2]) / (self.window[2:] - self.window[:2]) * GRID

    def mask(self, logits: Logits) -> Bool[np.ndarray, "h w"]:
        """Where the logits are positive, over the whole of `photo`."""
        x0, y0, x1, y1 = self.window.astype(int)
        fine = Image.fromarray(logits).resize((x1 - x0, y1 - y0), Image.Resampling.BICUBIC)
        mask = np.zeros((self.photo.height, self.photo.width), bool)
        mask[y0:y1, x0:x1] = np.asarray(fine) > 0
        return mask

    @torch.inference_mode()
    def _decode(
        self,
        points: Float[np.ndarray, "prompts points 2"],
        kinds: list[int],
        prior: Logits | None = None,
        several: bool = False,
    ) -> Float[np.ndarray, "prompts answers grid grid"]:
        tensor = partial(torch.tensor, device=self.decoder.device)
        shares = (self.to_grid(points) / GRID).clip(0.5 / SIZE, 1 - 0.5 / SIZE).astype(np.float32)
        given = tensor(shares), tensor(kinds), None if prior is None else tensor(prior)
        return self.decoder(self.features, *given, several).cpu().numpy()
