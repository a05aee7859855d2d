"""Boxes as arrays x0, y0, x1, y1."""

import numpy as np
from jaxtyping import Bool, Float

Corners = Float[np.ndarray, "4"]


def area(box: Corners) -> float:
    return float(np.prod(np.maximum(box[2:] - box[:2], 0)))


def centre(box: Corners) -> Float[np.ndarray, "2"]:
    return (box[:2] + box[2:]) / 2


def long_side(box: Corners) -> float:
    return float((box[2:] - box[:2]).max())


def intersection(box: Corners, other: Corners) -> Corners:
    return np.concatenate([np.maximum(box[:2], other[:2]), np.minimum(box[2:], other[2:])])


def share_inside(box: Corners, other: Corners) -> float:
    return area(intersection(box, other)) / max(area(box), 1e-9)


def iou(box: Corners, other: Corners) -> float:
    common = area(intersection(box, other))
    return common / max(area(box) + area(other) - common, 1e-9)


def grown(box: Corners, margin: float) -> Corners:
    """With `margin` of the long side added all round."""
    return box + margin * long_side(box) * np.array([-1, -1, 1, 1])


def contains(box: Corners, xy: Float[np.ndarray, "*points 2"]) -> Bool[np.ndarray, "*points"]:
    return np.asarray(((xy >= box[:2]) & (xy < box[2:])).all(axis=-1))


def of_points(xy: Float[np.ndarray, "n 2"]) -> Corners:
    return np.concatenate([xy.min(axis=0), xy.max(axis=0)])


def of_mask(mask: Bool[np.ndarray, "h w"]) -> Corners:
    x, y = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return np.array([x[0], y[0], x[-1] + 1, y[-1] + 1], float)
