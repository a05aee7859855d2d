"""One person's visible mask: what SAM finds in their box, less what belongs to something else."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from oahuman.perception import boxes
from oahuman.perception.boxes import Corners
from oahuman.perception.detection import Detection
from oahuman.perception.segmentation import GRID, XY, Encoding, Logits

MOST_RIVALS = 6
WORN = ("tie",)
SURE_THING = 0.7
SPECK = 0.003
"""Islands and holes below this share of the mask are noise."""
PROMPT_KEYPOINTS = [0, *range(5, 17)]
SURE_KEYPOINT = 0.7
PLAUSIBLE = -4.0
"""A landmark prompts SAM only above this logit: lower, it is likelier to be on an occluder."""
ABSENT = -10.0
USE_PRIOR = False


@dataclass(frozen=True)
class Claims:
    """SAM's first answers, from boxes alone."""

    encoding: Encoding
    box: Corners
    own: Logits
    people: Logits
    """The strongest claim of any other person."""
    things: Logits

    @classmethod
    def of(cls, encoding: Encoding, person: Detection, others: list[Detection]) -> "Claims":
        def local(found: Detection) -> Corners:
            return encoding.photo.from_original(found.box.reshape(2, 2)).ravel()

        box = local(person)
        rivals = [other for other in others if _is_rival(other, local(other), box, encoding.window)]
        rivals.sort(key=lambda other: -boxes.share_inside(box, local(other)) * other.score)
        rivals = rivals[:MOST_RIVALS]
        own, *claimed = encoding.each([box, *map(local, rivals)])
        people, things = np.full((2, GRID, GRID), ABSENT, np.float32)
        for rival, logits in zip(rivals, claimed, strict=True):
            # A box about a chair or a bicycle often gives the person on it.
            if ((logits > 0) & (own > 0)).sum() < 0.5 * (own > 0).sum():
                layer = people if rival.name == "person" else things
                np.maximum(layer, logits, out=layer)
        return cls(encoding, box, own, people, things)

    def settled(self, logits: Logits) -> Logits:
        """Another person wins a pixel by the stronger claim; a thing wins by any firm one."""
        against = np.maximum(
            np.where(self.people > 0, self.people - logits, ABSENT), self.things - 1
        )
        return _without_specks(np.minimum(logits, -against))

    def refined(self, keypoints: Float[np.ndarray, "23 3"], on: XY, off: XY) -> Logits:
        """Asks again with landmarks, which bring in parts that an occluder cuts off.

        The user's points `on` and `off` the person have the last word.
        """
        sure = keypoints[PROMPT_KEYPOINTS]
        xy = sure[sure[:, 2] > SURE_KEYPOINT, :2]
        free = self.at(np.maximum(self.people, self.things), xy) < 0
        for point in off:
            free &= np.linalg.norm(xy - point, axis=1) > 0.15 * boxes.long_side(self.box)
        xy = xy[free & (self.at(self.own, xy) > PLAUSIBLE)]
        box = boxes.of_points(np.concatenate([self.box.reshape(2, 2), on]))
        logits = self.encoding.one(
            box, np.concatenate([xy, on]), off, self.own if USE_PRIOR else None
        )
        if not len(on) and not len(off):
            return self.settled((logits + self.own) / 2)
        settled = self.settled(logits)
        restored = self._pieces((logits > 0) & (settled <= 0), on)
        return np.where(restored, logits, settled)

    def at(self, logits: Logits, xy: XY) -> Float[np.ndarray, " points"]:
        cells = self.encoding.to_grid(xy)[:, ::-1].T - 0.5
        return ndimage.map_coordinates(logits, cells, order=1, mode="grid-constant", cval=ABSENT)

    def _pieces(
        self, region: Bool[np.ndarray, "grid grid"], xy: XY
    ) -> Bool[np.ndarray, "grid grid"]:
        """The connected pieces of a region that the points lie on."""
        pieces, _ = ndimage.label(region)
        x, y = self.encoding.to_grid(xy).astype(int).clip(0, GRID - 1).T
        return region & np.isin(pieces, pieces[y, x])


def _is_rival(other: Detection, its_box: Corners, box: Corners, window: Corners) -> bool:
    if boxes.share_inside(box, its_box) < 0.005 or other.name in WORN:
        return False
    if other.name == "person":
        return boxes.iou(its_box, box) < 0.85
    # SAM cannot make out a thing that the window mostly cuts off, nor does it mistake one for ours.
    return other.score > SURE_THING and boxes.share_inside(its_box, window) > 0.5


def _without_specks(logits: Logits) -> Logits:
    least = SPECK * (logits > 0).sum()
    for sign in (1, -1):
        pieces, _ = ndimage.label(sign * logits > 0, np.ones((3, 3)))
        specks = (np.bincount(pieces.ravel()) < least)[pieces] & (pieces > 0)
        logits = np.where(specks, -sign * np.float32(2), logits)
    return logits
