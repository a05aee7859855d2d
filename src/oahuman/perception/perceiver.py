"""The perception stage: who is in a photo, and what it shows of one of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import RLock
from weakref import WeakKeyDictionary

import numpy as np
import torch
from jaxtyping import Bool, Float
from numpy.typing import ArrayLike

from oahuman.errors import InputError, NoPersonError
from oahuman.networks import SHIPPED
from oahuman.perception import boxes, people, tiling
from oahuman.perception.boxes import Corners
from oahuman.perception.details import DetailEstimator, close_up
from oahuman.perception.detection import LOWEST_SCORE, Detection, Detector
from oahuman.perception.lone_hand import LoneHandFinder
from oahuman.perception.masking import Claims
from oahuman.perception.parsing import Parser
from oahuman.perception.pose import (
    CLEAR,
    NOBODY,
    SOMEBODY,
    TO_KEYPOINTS,
    Pose,
    PoseEstimator,
    distance_to,
)
from oahuman.perception.segmentation import NO_POINTS, XY, Segmenter
from oahuman.photo import Photo
from oahuman.photo.orientation import is_upside_down
from oahuman.records import Box, Observation

Mask = Bool[np.ndarray, "h w"]
Keypoints = Float[np.ndarray, "23 3"]
Points = Sequence[tuple[float, float]]

REMEMBERED_PEOPLE = 3
CLICK_SLACK = 0.05
"""A point this far from a person, as a share of their size, still means them."""
OPAQUE = 128


@dataclass
class _Memory:
    """The slow results for one photo, kept for as long as the photo itself."""

    detections: list[Detection] | None = None
    people: list[Detection] | None = None
    claims: dict[tuple[float, ...], Claims] = field(default_factory=dict)
    upside_down: Photo | None = None


class Perceiver:
    """Every point, box, mask and keypoint given to it is in the whole upright photo's pixels.

    Asking again about the same `Photo` object and person, as after one more click, runs neither
    the detector nor SAM's encoder. Calls from several threads take turns.
    """

    def __init__(self, weights: Path = SHIPPED, device: torch.device | str = "cpu") -> None:
        self._detector = Detector(torch.device(device))
        self._segmenter = Segmenter(torch.device(device))
        self.parser = Parser(weights, torch.device(device))
        self._poses = PoseEstimator(torch.get_num_threads())
        self._details = DetailEstimator(torch.get_num_threads())
        self._lone_hand = LoneHandFinder()
        self._memories: WeakKeyDictionary[Photo, _Memory] = WeakKeyDictionary()
        self._turn = RLock()

    def people(self, photo: Photo) -> list[Detection]:
        """Everyone in the photo, the most prominent first."""
        with self._turn:
            detections, memory = self._detections(photo), self._memories[photo]
            if memory.people is None:
                memory.people = people.distinct_people(detections)
                for doubtful in people.overlooked(detections)[:1]:
                    if self._is_somebody_else(photo, doubtful, memory.people):
                        memory.people.append(replace(doubtful, score=people.SURE))
            return people.by_prominence(memory.people, *photo.original_size)

    def observe(
        self,
        photo: Photo,
        person: int | None = None,
        points: Points = (),
        not_points: Points = (),
        box: Box | None = None,
        mask: Mask | None = None,
        keypoints: Keypoints | None = None,
    ) -> tuple[Photo, Observation]:
        """A working crop about one person, and what it shows of them in the crop's pixels.

        The person is the first of these that is given: the one in `mask`, in `box`, number
        `person` of `people`, under the first of `points`, at `keypoints`; else the most prominent.
        `points` and `not_points` also correct the mask. `mask` and `keypoints` replace estimates.
        """
        on, off = _points_in(photo, points), _points_in(photo, not_points)
        if keypoints is not None:
            keypoints = _checked_keypoints(keypoints)
        with self._turn:
            if mask is not None:
                crop, visible = _crop_to_mask(photo, mask)
                pose = self._poses(crop.pixels, visible)
            else:
                chosen = self._choose(photo, person, on, box, keypoints)
                crop, (visible, corrected), pose = self._segment(photo, chosen, on, off, keypoints)
            hints = pose.keypoints(visible) if keypoints is None else _in_crop(crop, keypoints)
            parsing = self.parser(crop.pixels, visible, is_upside_down(hints))
            if mask is None:
                clicks = crop.from_original(on), crop.from_original(off)
                # The points come after the parser, so that a new one changes only its own patch.
                mended = self.parser.mended(crop.pixels, visible, parsing, *clicks)
                changed = corrected != visible
                visible = _bounded(np.where(changed, corrected, mended), crop)
                if changed.any():
                    parsing = self.parser(crop.pixels, visible, is_upside_down(hints))
            found = pose.keypoints(visible) if keypoints is None else hints
            face = self._details.face(crop.pixels, visible, pose)
            unclear = face is None and keypoints is None and pose.quality < SOMEBODY
            if unclear and self._lone_hand(crop.pixels, visible):
                raise NoPersonError("too little of a person is visible: only a hand")
            hands = self._details.hands(crop.pixels, visible, pose)
        return crop, Observation(visible, found, face, hands, parsing, close_up(photo, crop, face))

    def segment(self, photo: Photo) -> tuple[Photo, Mask]:
        """A working crop about the most prominent person, and SAM's mask before it is mended."""
        with self._turn:
            person = people.numbered(self.people(photo), 0)
            crop, (mask, _), _ = self._segment(photo, person, NO_POINTS, NO_POINTS, None)
        return crop, mask

    def _detections(self, photo: Photo) -> list[Detection]:
        with self._turn:
            memory = self._memories.setdefault(photo, _Memory())
            if memory.detections is None:
                memory.detections = tiling.detect(self._detector, photo)
            return memory.detections

    def _is_somebody_else(self, photo: Photo, doubtful: Detection, sure: list[Detection]) -> bool:
        """Whether its box holds a clear pose, which is not that of somebody who is known."""
        claims = self._claims(photo, doubtful)
        crop, mask = claims.encoding.photo, claims.encoding.mask(claims.settled(claims.own))
        if not mask.any():
            return False
        extent = crop.to_original(boxes.of_mask(mask).reshape(2, 2)).ravel()
        known = any(boxes.iou(extent, one.box) > 0.5 for one in sure)
        return not known and self._poses(crop.pixels, mask).quality >= CLEAR

    def _choose(
        self, photo: Photo, index: int | None, on: XY, box: Box | None, keypoints: Keypoints | None
    ) -> Detection:
        likely = people.distinct_people(self._detections(photo), LOWEST_SCORE)
        if box is not None:
            return people.in_box(likely, _box_in(photo, box))
        if index is None and len(on):
            return self._under(photo, likely, on[0])
        if index is None and keypoints is not None:
            return people.at_keypoints(likely, keypoints[keypoints[:, 2] > 0, :2])
        return people.numbered(self.people(photo), index or 0)

    def _under(self, photo: Photo, likely: list[Detection], point: np.ndarray) -> Detection:
        """Boxes overlap where people do not, so the masks decide."""
        sure = people.under(likely, point)[:REMEMBERED_PEOPLE]
        near = []
        for candidate in sure + people.behind(sure, self._detections(photo), point)[:1]:
            claims = self._claims(photo, candidate)
            to_mask, xy = claims.encoding.mask, claims.encoding.photo.from_original(point[None])
            if distance_to(to_mask(claims.settled(claims.own)), xy, 1)[0] == 0:
                return candidate
            slack = max(2.0, CLICK_SLACK * boxes.long_side(claims.box))
            if (distance := distance_to(to_mask(claims.own), xy, slack)[0]) < slack:
                near.append((distance / slack, candidate))
            elif claims.may_have_missed(xy):
                near.append((1.0, candidate))
        if not near:
            raise NoPersonError(
                f"nobody was found at the point {point[0]:.0f},{point[1]:.0f}; "
                "if somebody is there, give a box about them"
            )
        return min(near, key=lambda pair: pair[0])[1]

    def _claims(self, photo: Photo, person: Detection, reach: Corners | None = None) -> Claims:
        """`reach` is the box that SAM must see, where that is more than the person's."""
        reach = person.box if reach is None else reach
        known, key = self._memories[photo].claims, (*person.box, *reach)
        if key not in known:
            detections = self._detections(photo)
            things = [found for found in detections if found.name != "person"]
            others = people.distinct_people(detections) + things
            crop = photo.around(reach)
            encoding = self._segmenter.encode(crop, crop.from_original(reach.reshape(2, 2)).ravel())
            if len(known) == REMEMBERED_PEOPLE:
                del known[next(iter(known))]
            known[key] = Claims.of(encoding, person, others)
        return known[key]

    def _segment(
        self,
        photo: Photo,
        person: Detection,
        on: XY,
        off: XY,
        keypoints: Keypoints | None,
        may_turn: bool = True,
    ) -> tuple[Photo, list[Mask], Pose]:
        """The masks are SAM's own, and the same as the user's points correct it."""
        beyond = on[~boxes.contains(boxes.grown(person.box, CLICK_SLACK), on)]
        reach = boxes.of_points(np.concatenate([person.box.reshape(2, 2), beyond]))
        claims = self._claims(photo, person, reach)
        crop, to_mask = claims.encoding.photo, claims.encoding.mask
        first = _bounded(to_mask(claims.settled(claims.own)), crop)
        pose = self._poses(crop.pixels, first, to_mask(claims.people))
        if keypoints is None:
            _check_somebody(person, pose, self._detections(photo))
        hints = pose.landmarks[TO_KEYPOINTS] if keypoints is None else _in_crop(crop, keypoints)
        if may_turn and is_upside_down(hints):
            return self._segment_upside_down(photo, person, on, off, keypoints)
        if may_turn and keypoints is None and pose.perhaps_upside_down:
            # Upside down, the detector and SAM err too, so only a new start can tell.
            with suppress(NoPersonError):
                turned = self._segment_upside_down(photo, person, on, off, keypoints)
                if turned[2].quality > max(SOMEBODY, 1.15 * pose.quality):
                    return turned
        logits = claims.refined(hints, crop.from_original(on), crop.from_original(off))
        return crop, [_bounded(to_mask(it), crop) for it in logits], pose

    def _segment_upside_down(
        self, photo: Photo, person: Detection, on: XY, off: XY, keypoints: Keypoints | None
    ) -> tuple[Photo, list[Mask], Pose]:
        """Segments the turned photo, and turns the results back."""
        memory, size = self._memories[photo], np.array(photo.original_size)
        turned = memory.upside_down = memory.upside_down or photo.upside_down()
        box = boxes.of_points(size - person.box.reshape(2, 2))
        likely = people.distinct_people(self._detections(turned), LOWEST_SCORE)
        again = people.at_box(likely, box, least_iou=0.3) or replace(person, box=box)
        if keypoints is not None:
            keypoints = keypoints * [-1, -1, 1] + [*size, 0]
        crop, masks, pose = self._segment(turned, again, size - on, size - off, keypoints, False)
        pose = pose.upside_down(crop.width, crop.height)
        return crop.upside_down(), [mask[::-1, ::-1].copy() for mask in masks], pose


def _check_somebody(person: Detection, pose: Pose, detections: list[Detection]) -> None:
    """Where the detector does not vouch for a person, their pose must."""
    if person.score >= people.SURE or pose.quality >= CLEAR:
        return
    if animal := people.animal_in(detections, person.box):
        raise NoPersonError(f"what was chosen is an animal ({animal}), not a person")
    if person.score == 0 and pose.quality < NOBODY:
        raise NoPersonError("there is nobody in the box")


def _bounded(mask: Mask, crop: Photo) -> Mask:
    mask = mask if crop.alpha is None else mask & (crop.alpha >= OPAQUE)
    if not mask.any():
        raise NoPersonError("nothing of the chosen person is visible")
    return mask


def _crop_to_mask(photo: Photo, mask: Mask) -> tuple[Photo, Mask]:
    if mask.shape != (photo.height, photo.width):
        raise InputError(f"the mask's shape is {mask.shape}, not {(photo.height, photo.width)}")
    if not mask.any():
        raise InputError("the mask is empty")
    crop = photo.around(boxes.of_mask(mask))
    return crop, _bounded(crop.mask_from_original(mask.astype(bool, copy=False)), crop)


def _in_crop(crop: Photo, keypoints: Keypoints) -> Keypoints:
    return np.column_stack([crop.from_original(keypoints[:, :2]), keypoints[:, 2]]).astype("f4")


def _checked_keypoints(keypoints: ArrayLike) -> Keypoints:
    array = np.asarray(keypoints, float)
    if array.shape != (23, 3) or not np.isfinite(array).all() or not (array[:, 2] > 0).any():
        raise InputError("keypoints are 23 rows of x, y and confidence, with some of them seen")
    return array


def _points_in(photo: Photo, points: Points) -> XY:
    xy = np.array(points, float).reshape(-1, 2)
    for x, y in xy[~boxes.contains(np.array([0, 0, *photo.original_size]), xy)]:
        size = f"{photo.width}×{photo.height}"
        raise InputError(f"the point {x:g},{y:g} is outside the {size} photo")
    return xy


def _box_in(photo: Photo, box: Box) -> Corners:
    inside = boxes.intersection(np.array(box, float), np.array([0, 0, *photo.original_size]))
    if not (inside[2:] - inside[:2] >= 2).all():
        size = f"{photo.width}×{photo.height}"
        raise InputError(f"the box must be X0,Y0,X1,Y1 about a part of the {size} photo")
    return inside
