"""Tells a hand from a person: the detector calls both a person, and BlazePose sees one in both."""

from functools import cached_property

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

from oahuman.perception import boxes
from oahuman.perception.details import ON_MASK
from oahuman.perception.landmarks import LandmarkNetwork, Square
from oahuman.perception.pose import Mask, distance_to

LEAST_SPAN = 0.35
"""Of the mask's long side. A hand and its forearm stay above it, and a whole arm below."""
_WAYS_UP = np.array([[0.0, -1.0], [0.0, 1.0], [1.0, 0.0], [-1.0, 0.0]])
_LEAST_PRESENCES = (0.05, 0.6, 0.9)  # in looks that close in on it
_WRIST, _MIDDLE_KNUCKLE = 0, 9


class LoneHandFinder:
    @cached_property
    def _network(self) -> LandmarkNetwork:
        return LandmarkNetwork("hand_landmark/hand_landmark_full.tflite", threads=1)

    def __call__(self, pixels: UInt8[np.ndarray, "h w 3"], mask: Mask) -> bool:
        """Whether one hand spans much of the mask."""
        picture, box = Image.fromarray(pixels), boxes.of_mask(mask)
        side = boxes.long_side(box)
        for up in _WAYS_UP:
            hand = self._followed(picture, Square(boxes.centre(box), 1.2 * side, up))
            if hand is not None and np.ptp(hand, axis=0).max() > LEAST_SPAN * side:
                return bool(np.mean(distance_to(mask, hand, 4) < 4) > ON_MASK)
        return False

    def _followed(self, picture: Image.Image, square: Square) -> Float[np.ndarray, "21 2"] | None:
        for least in _LEAST_PRESENCES:
            raw, presence, *_ = self._network(picture, square)
            if presence.item() < least:
                return None
            hand = self._network.place(raw.reshape(-1, 3), square)[:, :2]
            square = Square.holding(hand, hand[_MIDDLE_KNUCKLE] - hand[_WRIST], 1.8)
        return hand
