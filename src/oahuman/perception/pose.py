"""BlazePose on the person that a mask singles out.

The network expects a crop centred on the hips and upright. We try a few guesses at that crop,
let each follow the network's own advice, and keep the one whose person is the mask's.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from scipy.special import expit

from oahuman.perception import boxes
from oahuman.perception.landmarks import LandmarkNetwork, Square

Mask = Bool[np.ndarray, "h w"]

TO_KEYPOINTS = [
    0,
    2,
    5,
    7,
    8,
    11,
    12,
    13,
    14,
    15,
    16,
    23,
    24,
    25,
    26,
    27,
    28,
    31,
    31,
    29,
    32,
    32,
    30,
]
"""BlazePose's landmark for each of `mannequin.KEYPOINTS`."""
SMALL_TOES = [18, 21]
"""BlazePose has one landmark for all the toes."""
MIRRORED = [0, 4, 5, 6, 1, 2, 3, *(index + 1 - 2 * (index % 2 == 0) for index in range(7, 33))]
HIPS, REACH = 33, 34
"""Two more landmarks: the middle and the top of the next crop."""

CROP_SCALE = 1.25
UP = np.array([0.0, -1.0])
GOOD_FIT = 0.8
"""A guess that fits the mask this well ends the search."""
AGREEMENT = 0.05
"""Passes that differ by this share of the crop halve a landmark's confidence."""
FADE = 0.0


@dataclass(frozen=True)
class Pose:
    landmarks: Float[np.ndarray, "33 3"]
    """BlazePose's: x, y, and its belief that the landmark is in view."""
    presence: float
    """Its belief that there is a person at all."""

    def keypoints(self, mask: Mask) -> Float[np.ndarray, "23 3"]:
        """As `Observation.keypoints`: unsure off the visible mask, and 0 out of frame."""
        keypoints = self.landmarks[TO_KEYPOINTS]
        reach = max(2.0, 0.025 * boxes.long_side(boxes.of_mask(mask)))
        nearness = 1 - distance_to(mask, keypoints[:, :2], reach) / reach
        in_frame = boxes.contains(np.array([0, 0, *mask.shape[::-1]]), keypoints[:, :2])
        keypoints[:, 2] *= in_frame * (0.25 + 0.75 * nearness)
        keypoints[SMALL_TOES, 2] = 0
        return keypoints.astype(np.float32)


@dataclass(frozen=True)
class _Pass:
    landmarks: Float[np.ndarray, "33 3"]
    presence: float
    fit: float
    advice: Square


class PoseEstimator:
    def __init__(self, threads: int = 1) -> None:
        self._network = LandmarkNetwork("pose_landmark/pose_landmark_full.tflite", threads)

    def __call__(
        self, pixels: UInt8[np.ndarray, "h w 3"], mask: Mask, others: Mask | None = None
    ) -> Pose:
        """`others` marks other people, who are painted out so that the network cannot stray."""
        picture = Image.fromarray(pixels)
        if others is not None:
            picture.paste((128, 128, 128), mask=Image.fromarray(others & ~mask))
        if FADE:
            picture.paste(
                (128, 128, 128), mask=Image.fromarray((~mask * FADE * 255).astype(np.uint8))
            )
        silhouette = Image.fromarray(mask).convert("L")
        passes: list[_Pass] = []
        for guess in _guesses(boxes.of_mask(mask)):
            first = self._look(picture, silhouette, guess)
            passes += [first, self._look(picture, silhouette, first.advice)]
            if passes[-1].fit > GOOD_FIT:
                break
        square = max(passes, key=lambda result: result.fit).advice
        for mirrored, scale in ((True, 1.0), (False, 0.88), (True, 1.12)):
            varied = replace(square, side=scale * square.side, mirrored=mirrored)
            passes.append(self._look(picture, silhouette, varied))
        return _consensus(passes, square.side)

    def _look(self, picture: Image.Image, silhouette: Image.Image, square: Square) -> _Pass:
        raw, presence, own_mask, heat, _ = self._network(picture, square)
        raw = raw.reshape(-1, 5)
        xy = square.to_picture(_on_heat(raw[:, :2] / self._network.size, heat))
        landmarks = np.column_stack([xy, expit(raw[:, 3:]).min(axis=1)])
        up = xy[REACH] - xy[HIPS]
        advice = Square(xy[HIPS], max(8.0, 2 * CROP_SCALE * float(np.linalg.norm(up))), up)

        # Covering the visible mask matters most: the network's person may go on behind occluders.
        own = own_mask[2::4, 2::4, 0] > 0
        seen = np.asarray(square.cut(silhouette, len(own))) > 127
        common = (own & seen).sum()
        whole = np.count_nonzero(silhouette) * (len(own) / square.side) ** 2
        fit = min(1.0, common / whole) * (common / max(own.sum(), 1)) ** 0.3
        order = MIRRORED if square.mirrored else slice(HIPS)
        return _Pass(landmarks[order], float(presence[0]), fit * (0.5 + presence[0] / 2), advice)


def _guesses(box: boxes.Corners) -> list[Square]:
    """Crops for a whole person, for one seen from the waist up, and for a bust or a lying one."""
    (width, height), centre = box[2:] - box[:2], boxes.centre(box)
    whole = Square(centre, 1.4 * max(width, height), UP)
    waist_up = Square(np.array([centre[0], box[3] - 0.1 * height]), 2.5 * height, UP)
    bust = Square(np.array([centre[0], box[3] + 0.5 * height]), 4 * height, UP)
    if height > 1.8 * width:
        return [whole, waist_up]
    lying = [replace(whole, up=np.array([side, 0.0])) for side in (1, -1) if width > 1.2 * height]
    return [whole, waist_up, bust, *lying]


def _on_heat(
    unit: Float[np.ndarray, "39 2"], heat: Float[np.ndarray, "64 64 39"], radius: int = 3
) -> Float[np.ndarray, "39 2"]:
    """Moves regressed landmarks to the centre of their heat maps' nearby peak, if there is one."""
    size = len(heat)
    cells = np.arange(size)
    near = np.abs(cells[:, None, None] - np.floor(unit * size)) <= radius
    weights = expit(heat) * near[:, None, :, 1] * near[None, :, :, 0]
    moments = np.column_stack([cells @ weights.sum(axis=0), cells @ weights.sum(axis=1)])
    refined = moments / (weights.sum(axis=(0, 1))[:, None] + 1e-9) / size
    return np.where(weights.max(axis=(0, 1))[:, None] > 0.5, refined, unit)


def _consensus(passes: list[_Pass], side: float) -> Pose:
    """Averages the passes that fit, landmark by landmark, leaving out those that stray."""
    best = max(result.fit for result in passes)
    passes = [result for result in passes if result.fit >= 0.85 * best]
    stack = np.stack([result.landmarks for result in passes])
    trust = (np.array([result.fit for result in passes])[:, None] + 1e-3) ** 4
    trust /= trust.sum()
    apart = np.linalg.norm(stack[:, None, :, :2] - stack[None, :, :, :2], axis=-1) / side
    alike = 0.5 ** ((apart / AGREEMENT) ** 2) * trust
    support = alike.sum(axis=1)
    weights = alike[(support * trust**0.25).argmax(axis=0), :, np.arange(HIPS)].T
    landmarks = (weights[..., None] * stack).sum(axis=0) / weights.sum(axis=0)[:, None]
    presence = max(result.presence for result in passes)
    landmarks[:, 2] *= support.max(axis=0) * min(1.0, best / 0.6)
    return Pose(landmarks, presence)


def distance_to(mask: Mask, xy: Float[np.ndarray, "n 2"], limit: float) -> Float[np.ndarray, " n"]:
    """How far each point is from the mask, in pixels, up to a limit."""
    distances = np.full(len(xy), limit)
    for index, point in enumerate(np.floor(xy).astype(int)):
        (x0, y0), (x1, y1) = (
            np.maximum(point - int(limit), 0),
            np.maximum(point + int(limit) + 1, 0),
        )
        y, x = np.nonzero(mask[y0:y1, x0:x1])
        distances[index] = np.hypot(x + x0 - point[0], y + y0 - point[1]).min(initial=limit)
    return distances
