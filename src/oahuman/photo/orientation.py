"""Whether a photo shows a person upside down. Our networks know people the right way up only."""

import numpy as np
from jaxtyping import Float

_HEIGHTS = np.array([1.58, *np.repeat([1.62, 1.6, 1.4, 1.1, 0.85, 0.9, 0.5, 0.08], 2)])
"""Of COCO's keypoints on somebody who stands, in metres."""
_TRUNK_AND_LEGS = [*range(7), *range(11, 17)]
_STEEPEST = np.tan(np.radians(50))


def is_upside_down(keypoints: Float[np.ndarray, "keypoints 3"]) -> bool:
    """Whether the line from the feet to the head points down, given x, y and confidence.

    The first rows are COCO's. Somebody who lies, or bends to their toes, is not upside down.
    """
    points, heights = keypoints[_TRUNK_AND_LEGS], _HEIGHTS[_TRUNK_AND_LEGS]
    weights = np.where(points[:, 2] > 0.3, points[:, 2], 0)
    if np.count_nonzero(weights) < 3:
        return False
    above, xy = (part - np.average(part, 0, weights) for part in (heights, points[:, :2]))
    right, down = weights * above @ xy
    # The correlation of row and height, which is weak in a body that is folded.
    straight = down > 0.8 * np.sqrt((weights @ above**2) * (weights @ xy[:, 1] ** 2))
    return bool(straight and abs(right) < _STEEPEST * down)
