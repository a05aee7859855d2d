"""Detection in overlapping tiles, for the photos that one look does not resolve.

DETR sees a panorama as a strip of a hundred rows, and in a crowd it runs short of queries.
"""

from collections.abc import Callable
from math import ceil

import numpy as np

from oahuman.perception import boxes, people
from oahuman.perception.boxes import Corners
from oahuman.perception.detection import Detection
from oahuman.photo import Photo

PANORAMA = 3.5
"""The ratio of sides from which a photo is tiled along its length."""
TILE_RATIO, MOST_TILES = 2.0, 12
CROWD = 6
"""So many doubtful people, each at least half as large as the largest, make a crowd."""
CROWD_TILE = 0.7
"""The share of each side that each of a crowd's four tiles takes."""


def detect(detector: Callable[[Photo], list[Detection]], photo: Photo) -> list[Detection]:
    """Everything in a whole photo, surest first."""
    size, whole = np.array(photo.original_size, float), detector(photo)
    if size.max() > PANORAMA * size.min():
        side = max(TILE_RATIO * size.min(), 2 * size.max() / (MOST_TILES + 1))
        tiles = _tiles(size, np.minimum(size, side))
    elif _crowded(whole):
        tiles = _tiles(size, CROWD_TILE * size)
    else:
        return whole
    interiors = [_interior(tile, size) for tile in tiles]
    looks = [
        [found for found in detector(photo.around(tile, margin=0)) if _within(found, interior)]
        for tile, interior in zip(tiles, interiors, strict=True)
    ]
    too_large = [found for found in whole if not any(_within(found, one) for one in interiors)]
    return _merged([*looks, too_large])


def _crowded(detections: list[Detection]) -> bool:
    found = people.distinct_people(detections, least_score=0)
    sides = [boxes.long_side(one.box) for one in found]
    doubtful = [side for one, side in zip(found, sides, strict=True) if one.score < people.SURE]
    return sum(side > max(sides) / 2 for side in doubtful) >= CROWD


def _tiles(size: np.ndarray, tile: np.ndarray) -> list[Corners]:
    """Neighbours overlap by about half."""
    lefts, tops = (
        np.linspace(0, spare, 1 + ceil(spare / (0.55 * side)))
        for spare, side in zip(size - tile, tile, strict=True)
    )
    return [np.array([x, y, x + tile[0], y + tile[1]]) for y in tops for x in lefts]


def _interior(tile: Corners, size: np.ndarray) -> Corners:
    """A box that reaches beyond this may be cut off by the tile, rather than by the photo."""
    on_frame = np.isclose(tile, [0, 0, *size])
    return np.where(on_frame, tile + [-1, -1, 1, 1], boxes.grown(tile, -0.01))


def _within(found: Detection, interior: Corners) -> bool:
    return bool(boxes.contains(interior, found.box.reshape(2, 2)).all())


def _merged(looks: list[list[Detection]]) -> list[Detection]:
    """What several looks found is kept from the surest of them."""
    everything = [(found, look) for look, all_found in enumerate(looks) for found in all_found]
    kept: list[tuple[Detection, int]] = []
    for found, look in sorted(everything, key=lambda pair: -pair[0].score):
        rivals = (one for one, its_look in kept if its_look != look and one.name == found.name)
        if all(boxes.iou(found.box, rival.box) < 0.5 for rival in rivals):
            kept.append((found, look))
    return [found for found, _ in kept]
