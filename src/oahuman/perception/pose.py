"""BlazePose on the person that a mask singles out.

The network expects an upright crop centred on the hips, and tends to see hips wherever the centre
is. So we start from a few guesses at that crop, let each follow the network's own advice, and pool
the passes by the height of their heat maps, which foretells their accuracy well.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from scipy.special import expit

from oahuman.perception import boxes
from oahuman.perception.landmarks import LandmarkNetwork, Square

Mask = Bool[np.ndarray, "h w"]

COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
TO_KEYPOINTS = [*COCO, 31, 31, 29, 32, 32, 30]
"""BlazePose's landmark for each of `mannequin.KEYPOINTS`."""
SMALL_TOES = [18, 21]
"""The keypoints that it lacks: it has one landmark for all of a foot's toes."""
TORSO = [11, 12, 23, 24]
MIRRORED = [0, 4, 5, 6, 1, 2, 3, *(side for left in range(7, 33, 2) for side in (left + 1, left))]
HIPS, REACH = 33, 34
"""Two more landmarks: the middle and the top of the next crop."""

FRAMINGS = ((0.5, 1.35), (0.72, 1.9), (0.95, 2.6), (1.4, 3.8))
"""The hips' depth below the mask's top and the crop's side, in heights of the mask, for a person
seen whole, to the knees, to the waist and to the chest."""
CROP_SCALE = 1.25
GREY = (128, 128, 128)
AGREEMENT = 0.04
"""Passes this share of the crop apart give each other half their support."""
POOR_PEAK, GOOD_PEAK = 0.25, 0.68
NOBODY, SOMEBODY, CLEAR = 0.35, 0.5, 0.62
"""Furniture stays below the first quality, and most people are above the second. Animals, and
people who are read the wrong way up, stay below the third."""


@dataclass(frozen=True)
class Pose:
    landmarks: Float[np.ndarray, "33 3"]
    """BlazePose's: x, y and a confidence."""
    quality: float
    """From 0 to 1: how clearly the network sees a person who fills the mask."""
    perhaps_upside_down: bool = False
    """Whether it sees one a little more clearly the other way up."""

    def keypoints(self, mask: Mask) -> Float[np.ndarray, "23 3"]:
        """As `Observation.keypoints`: unsure off the visible mask, and 0 out of frame."""
        keypoints = self.landmarks[TO_KEYPOINTS]
        reach = max(2.0, 0.025 * boxes.long_side(boxes.of_mask(mask)))
        nearness = 1 - distance_to(mask, keypoints[:, :2], reach) / reach
        in_frame = boxes.contains(np.array([0, 0, *mask.shape[::-1]]), keypoints[:, :2])
        keypoints[:, 2] *= in_frame * (0.25 + 0.75 * nearness)
        keypoints[:, 2] = keypoints[:, 2].clip(max=0.99)  # 1 is for points that a person placed
        keypoints[SMALL_TOES, 2] = 0
        return keypoints.astype(np.float32)

    def upside_down(self, width: int, height: int) -> "Pose":
        """The same pose after its picture is turned by half a turn."""
        return replace(self, landmarks=self.landmarks * [-1, -1, 1] + [width, height, 0])


@dataclass(frozen=True)
class _Pass:
    xy: Float[np.ndarray, "33 2"]
    visibility: Float[np.ndarray, "33"]
    peaks: Float[np.ndarray, "33"]
    quality: float
    advice: Square


class PoseEstimator:
    def __init__(self, threads: int = 1) -> None:
        self._network = LandmarkNetwork("pose_landmark/pose_landmark_full.tflite", threads)

    def __call__(
        self, pixels: UInt8[np.ndarray, "h w 3"], mask: Mask, others: Mask | None = None
    ) -> Pose:
        """The background is faded and `others` painted out, so that the network cannot stray."""
        fading = ~mask * np.uint8(128)
        if others is not None:
            fading[others & ~mask] = 255
        picture = Image.fromarray(pixels)
        picture.paste(GREY, mask=Image.fromarray(fading))
        silhouette, area = Image.fromarray(mask).convert("L"), int(np.count_nonzero(mask))
        look = partial(self._look, picture, silhouette, area)

        def followed(first: _Pass) -> list[_Pass]:
            second = look(first.advice)
            return [first, second, look(replace(second.advice, mirrored=True))]

        pose = _consensus([one for square in _guesses(mask) for one in followed(look(square))])
        if pose.quality >= CLEAR:
            return pose
        tries = map(look, _guesses_upside_down(mask))
        firsts = [one for one in tries if one.quality > 0.9 * pose.quality]
        passes = [one for first in firsts for one in followed(first)]
        turned = max((one.quality for one in passes), default=0.0)
        if turned > max(SOMEBODY, 1.15 * pose.quality):
            return _consensus(passes)
        return replace(pose, perhaps_upside_down=turned > pose.quality)

    def _look(self, picture: Image.Image, mask: Image.Image, area: int, square: Square) -> _Pass:
        raw, _, its_mask, heat, _ = self._network(picture, square)
        raw = raw.reshape(-1, 5)
        unit, peaks = on_heat(raw[:, :2] / self._network.size, expit(heat))
        xy = square.to_picture(unit)
        up = xy[REACH] - xy[HIPS]
        advice = Square(xy[HIPS], max(8.0, 2 * CROP_SCALE * float(np.linalg.norm(up))), up)

        # Its person must cover the visible mask, but may go on behind occluders.
        its = its_mask[2::4, 2::4, 0] > 0
        common = (its & (np.asarray(square.cut(mask, len(its))) > 127)).sum()
        covered = min(1.0, common * (square.side / len(its)) ** 2 / area)
        quality = covered * (peaks[COCO].mean() + peaks[TORSO].mean()) / 2
        order = MIRRORED if square.mirrored else list(range(HIPS))
        return _Pass(xy[order], expit(raw[order, 3:]).min(axis=1), peaks[order], quality, advice)


def _guesses(mask: Mask) -> list[Square]:
    box = boxes.of_mask(mask)
    (width, height), centre = box[2:] - box[:2], boxes.centre(box)
    close_up = height < 1.8 * width and box[3] > 0.98 * len(mask)
    upright = [
        Square(
            np.array([centre[0], box[1] + depth * height]),
            max(side * height, 1.3 * width),
            np.array([0.0, -1.0]),
        )
        for depth, side in (FRAMINGS[1:] if close_up else FRAMINGS[:-1])
    ]
    lying = [Square(centre, 1.35 * width, np.array([head, 0.0])) for head in (1, -1)]
    return upright + lying if width > 1.3 * height else upright


def _guesses_upside_down(mask: Mask) -> list[Square]:
    size = np.array(mask.shape[::-1])
    upright = [square for square in _guesses(mask[::-1, ::-1]) if square.up[1]]
    return [Square(size - square.centre, square.side, -square.up) for square in upright]


def on_heat(
    unit: Float[np.ndarray, "n 2"], heat: Float[np.ndarray, "size size n"], radius: int = 3
) -> tuple[Float[np.ndarray, "n 2"], Float[np.ndarray, " n"]]:
    """Landmarks moved to their heat maps' nearby peak if there is one, and that peak's height."""
    size = len(heat)
    cells = np.arange(size)
    near = np.abs(cells[:, None, None] - np.floor(unit * size)) <= radius
    weights = heat * near[:, None, :, 1] * near[None, :, :, 0]
    moments = np.column_stack([cells @ weights.sum(axis=0), cells @ weights.sum(axis=1)])
    refined = moments / (weights.sum(axis=(0, 1))[:, None] + 1e-9) / size
    peaks = weights.max(axis=(0, 1))
    return np.where(peaks[:, None] > 0.5, refined, unit), peaks


def _consensus(passes: list[_Pass]) -> Pose:
    """For each landmark, the mean of the best-supported cluster of passes."""
    best = max(passes, key=lambda result: result.quality)
    quality = np.array([result.quality for result in passes])
    xy = np.stack([result.xy for result in passes])
    peaks = np.stack([result.peaks for result in passes])
    visibility = np.stack([result.visibility for result in passes])

    trust = (quality[:, None] / (best.quality + 1e-6)) ** 8 * peaks**2 + 1e-12
    apart = np.linalg.norm(xy[:, None] - xy[None], axis=-1) / best.advice.side
    alike = 0.5 ** ((apart / AGREEMENT) ** 2) * trust / trust.sum(axis=0)
    weights = alike[alike.sum(axis=1).argmax(axis=0), :, np.arange(HIPS)].T
    support = weights.sum(axis=0)
    weights /= support

    sharpness = np.interp((weights * peaks).sum(axis=0), [POOR_PEAK, GOOD_PEAK], [0, 1])
    confidence = np.sqrt(support * (weights * visibility).sum(axis=0)) * sharpness
    confidence *= np.interp(best.quality, [NOBODY, SOMEBODY], [0.2, 1])
    return Pose(np.column_stack([(weights[..., None] * xy).sum(axis=0), confidence]), best.quality)


def distance_to(mask: Mask, xy: Float[np.ndarray, "n 2"], limit: float) -> Float[np.ndarray, " n"]:
    """How far each point is from the mask, in pixels, up to a limit."""
    distances = np.full(len(xy), float(limit))
    for index, point in enumerate(np.floor(xy).astype(int)):
        x0, y0 = np.maximum(point - int(limit), 0)
        x1, y1 = np.maximum(point + int(limit) + 1, 0)
        y, x = np.nonzero(mask[y0:y1, x0:x1])
        distances[index] = np.hypot(x + x0 - point[0], y + y0 - point[1]).min(initial=limit)
    return distances
