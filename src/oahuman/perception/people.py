"""From detections to a list of people, and from that list to the one who is asked for."""

import numpy as np
from jaxtyping import Float

from oahuman.errors import NoPersonError
from oahuman.perception import boxes
from oahuman.perception.boxes import Corners
from oahuman.perception.detection import Detection

SURE = 0.85
"""The score from which a detection is a person without the user's word for it."""
SMALLEST = 16.0
"""Pixels along the box's long side."""
ANIMALS = frozenset(
    {"bear", "bird", "cat", "cow", "dog", "elephant", "giraffe", "horse", "sheep", "teddy bear"}
    | {"zebra"}
)


def distinct_people(detections: list[Detection], least_score: float = SURE) -> list[Detection]:
    """One detection for each person, surest first."""
    kept: list[Detection] = []
    for found in detections:
        usable = found.score >= least_score and boxes.long_side(found.box) >= SMALLEST
        if usable and found.name == "person" and not any(_doubles(found, one) for one in kept):
            kept.append(found)
    return kept


def _doubles(found: Detection, surer: Detection) -> bool:
    """DETR is sure of both people in an embrace, but doubts its second box about one person."""
    overlap = boxes.iou(found.box, surer.box)
    nested = max(boxes.share_inside(found.box, surer.box), boxes.share_inside(surer.box, found.box))
    return overlap > 0.85 or (
        found.score < 0.97 and (overlap > 0.6 or (nested > 0.9 and overlap > 0.3))
    )


def overlooked(detections: list[Detection]) -> list[Detection]:
    """Doubtful people who are larger than every sure one, surest first. Odd clothes raise doubt."""
    largest = max((boxes.area(one.box) for one in distinct_people(detections)), default=0.0)
    found = distinct_people(detections, least_score=0)
    return [one for one in found if one.score < SURE and boxes.area(one.box) > largest]


def animal_in(detections: list[Detection], box: Corners) -> str | None:
    """The kind of animal that fills a box."""
    animals = (one for one in detections if one.name in ANIMALS and one.score >= SURE)
    return next((one.name for one in animals if boxes.iou(one.box, box) > 0.5), None)


def by_prominence(people: list[Detection], width: int, height: int) -> list[Detection]:
    """Large, central and surely a person comes first."""
    size = np.array([width, height])

    def prominence(person: Detection) -> float:
        off_centre = np.abs(2 * boxes.centre(person.box) / size - 1).max()
        left, top, right, _ = person.box / np.tile(size, 2)
        # Cut off at the top and at a side, they are somebody who got in the way.
        intruding = top < 0.01 and (left < 0.01) != (right > 0.99)
        placing = (1 - 0.4 * off_centre**2) * (1 - 0.4 * intruding)
        return np.sqrt(boxes.area(person.box)) * person.score**4 * placing

    return sorted(people, key=prominence, reverse=True)


def numbered(people: list[Detection], index: int) -> Detection:
    if not people:
        raise NoPersonError("no person was found in the photo")
    if not 0 <= index < len(people):
        raise NoPersonError(
            f"there is no person {index}: the photo shows {len(people)}, numbered from 0"
        )
    return people[index]


def at_box(people: list[Detection], box: Corners, least_iou: float) -> Detection | None:
    best = max(people, key=lambda person: boxes.iou(person.box, box), default=None)
    return best if best and boxes.iou(best.box, box) >= least_iou else None


def in_box(people: list[Detection], box: Corners) -> Detection:
    """The detection that the user's box means; the box itself where DETR saw no such person."""
    if (best := at_box(people, box, least_iou=0.25)) is None:
        return Detection("person", 0.0, box)
    tight = boxes.iou(best.box, box) > 0.7
    return Detection("person", best.score, box if tight else boxes.intersection(best.box, box))


def under(people: list[Detection], point: Float[np.ndarray, "2"]) -> list[Detection]:
    """Those whose box holds the point, the likeliest to be meant first."""

    def remoteness(person: Detection) -> float:
        offset = (point - boxes.centre(person.box)) / (person.box[2:] - person.box[:2] + 1)
        return float(np.linalg.norm(offset)) + 2 * (1 - person.score)

    held = (person for person in people if boxes.contains(boxes.grown(person.box, 0.02), point))
    return sorted(held, key=remoteness)


def behind(
    front: list[Detection], detections: list[Detection], point: Float[np.ndarray, "2"]
) -> list[Detection]:
    """Smaller boxes under the point. Somebody right behind another passes for their double."""
    largest = max((boxes.area(person.box) for person in front), default=0.0)
    others = [one for one in detections if one.name == "person" and one not in front]
    return under([one for one in others if boxes.area(one.box) < 0.8 * largest], point)


def at_keypoints(people: list[Detection], xy: Float[np.ndarray, "n 2"]) -> Detection:
    """The detection that the keypoints belong to, or else a box about them."""
    extent = boxes.grown(boxes.of_points(xy), 0.1) + [-4, -4, 4, 4]
    holding = [one for one in people if boxes.contains(boxes.grown(one.box, 0.05), xy).mean() > 0.6]
    fallback = Detection("person", 0.0, extent)
    return max(holding, key=lambda person: boxes.iou(person.box, extent), default=fallback)
