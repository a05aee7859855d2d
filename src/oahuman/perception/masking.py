"""One person's visible mask: what SAM finds in their box, less what belongs to something else."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage
from scipy.spatial import ConvexHull

from oahuman.perception import boxes
from oahuman.perception.boxes import Corners
from oahuman.perception.detection import Detection
from oahuman.perception.segmentation import GRID, NO_POINTS, XY, Encoding, Logits

Cells = Bool[np.ndarray, "grid grid"]

MOST_RIVALS = 6
"""Other detections that SAM is asked about, at some 10 ms each."""
FILLING = 0.85
"""The share of SAM's window from which a box says nothing of where the person is."""
WORN = ("tie", "handbag", "backpack")
"""Left to the parser: the box about a strap is a box about the garment under it."""
SURE_THING = 0.7
SPECK = 0.003
"""Islands and holes below this share of the mask are noise."""
PROMPT_KEYPOINTS = [0, *range(5, 17)]
SURE_KEYPOINT = 0.6
PLAUSIBLE = -4.0
"""A landmark prompts SAM only above this logit: lower, it is likelier to be on an occluder."""
ABSENT = -10.0
LENIENCY = 0.5
"""Added to SAM's logits, which at this size eat into thin limbs."""
LARGEST_PATCH = 0.35
"""The most that one point may add or take, as a share of the person."""
LARGEST_GARMENT = 0.4
"""Or add, as a share of their box, where SAM agrees."""
DAB = 2.0
"""The radius, in cells of the grid, that a point changes at the least."""


@dataclass(frozen=True)
class Claims:
    """SAM's first answers, from boxes alone."""

    encoding: Encoding
    box: Corners
    own: Logits
    people: Logits
    """The strongest claim of any other person."""
    things: Logits
    figure: XY
    ground: XY
    """Points on and off the person that SAM needs, where a box alone gives the background."""

    @classmethod
    def of(cls, encoding: Encoding, person: Detection, others: list[Detection]) -> "Claims":
        def local(found: Detection) -> Corners:
            return encoding.photo.from_original(found.box.reshape(2, 2)).ravel()

        box = local(person)
        rivals = [other for other in others if _is_rival(other, local(other), box, encoding.window)]
        rivals.sort(key=lambda other: -boxes.share_inside(box, local(other)) * other.score)
        rivals = rivals[:MOST_RIVALS]
        own, *claimed = encoding.each([box, *map(local, rivals)])
        figure = ground = NO_POINTS
        if len(corners := _background_corners(encoding, box, own)):
            figure, ground = boxes.centre(box)[None], corners
            own = encoding.one(box, figure, ground)
        people, things = np.full((2, GRID, GRID), ABSENT, np.float32)
        for rival, logits in zip(rivals, claimed, strict=True):
            # A box about a chair or a bicycle often gives the person on it.
            if ((logits > 0) & (own > 0)).sum() < 0.5 * (own > 0).sum():
                layer = people if rival.name == "person" else things
                np.maximum(layer, logits, out=layer)
        return cls(encoding, box, own, people, things, figure, ground)

    def settled(self, logits: Logits) -> Logits:
        """Another person wins a pixel by the stronger claim; a thing wins by any firm one."""
        against = np.maximum(
            np.where(self.people > 0, self.people - logits, ABSENT), self.things - 1
        )
        return _without_specks(np.minimum(logits, -against))

    def may_have_missed(self, point: XY) -> bool:
        """Whether a point lies amid the person and is nobody else's. SAM can leave out a shirt."""
        cells = np.argwhere(self.own > 0)[:, ::-1]
        if len(cells) < 3 or self._at(np.maximum(self.people, self.things), point)[0] > 0:
            return False
        sides = ConvexHull(cells, qhull_options="QJ").equations
        return bool((sides[:, :2] @ self.encoding.to_grid(point)[0] + sides[:, 2] < 0).all())

    def refined(
        self, keypoints: Float[np.ndarray, "23 3"], on: XY, off: XY
    ) -> tuple[Logits, Logits]:
        """Asks again with landmarks, which bring in parts that an occluder cuts off.

        The second result heeds the user's points `on` and `off` the person. While the mask agrees
        with all of them they change nothing, so picking a person by a point is not a correction.
        """
        sure = keypoints[PROMPT_KEYPOINTS]
        hints = sure[sure[:, 2] > SURE_KEYPOINT, :2]
        free = self._at(np.maximum(self.people, self.things), hints) < 0
        hints = hints[free & (self._at(self.own, hints) > PLAUSIBLE)]
        asked = self.encoding.one(self.box, np.vstack([hints, self.figure]), self.ground, self.own)
        logits = self.settled(asked + LENIENCY)
        return logits, self._corrected(logits, hints, on, off)

    def _corrected(self, first: Logits, hints: XY, on: XY, off: XY) -> Logits:
        """Each point that the mask contradicts changes one patch about itself, and nothing else.

        SAM is asked about one point at a time, so that no point alters another's patch.
        """
        ways, changed = ((1, on, off), (-1, off, on)), []
        for sign, points, _ in ways:
            logits = first
            for point in points:
                if sign * self._at(logits, point[None]) <= 0:
                    logits = self._heeding(logits, sign, point, hints, NO_POINTS)
            changed.append(logits)
        logits = np.where(first > 0, changed[1], changed[0])
        # A point in the patch of an opposite one takes back a part of it that is nearer to itself.
        for sign, points, opposite in ways:
            for point in points:
                if sign * self._at(logits, point[None]) <= 0:
                    nearer = (self._distances(point[None]) <= self._distances(opposite)).all(axis=2)
                    taken = self._heeding(logits, sign, point, hints, opposite)
                    logits = np.where(nearer, taken, logits)
        return logits

    def _heeding(self, logits: Logits, sign: int, point: XY, hints: XY, opposite: XY) -> Logits:
        """With a patch about a point added (`sign` 1) or taken away (-1), or else a dab."""
        if sign > 0:
            on, off = np.vstack([hints, point]), opposite
        else:
            far = np.linalg.norm(hints - point, axis=1) > 0.15 * boxes.long_side(self.box)
            on, off = np.vstack([hints[far], opposite]), point[None]
        box = boxes.of_points(np.vstack([self.box.reshape(2, 2), point])) if sign > 0 else self.box
        asked = self.encoding.one(box, on, off, self.own) + LENIENCY
        # SAM's new answer as a whole; or, if it will not heed the point, the thing under it.
        offers, most = [sign * asked], LARGEST_PATCH * (self.own > 0).sum()
        if sign * self._at(asked, point[None]) <= 0:
            offers = list(self.encoding.parts(point, off if sign > 0 else on))
        elif sign > 0:
            corners = self.encoding.to_grid(self.box.reshape(2, 2))
            most = max(most, LARGEST_GARMENT * np.prod(np.ptp(corners, axis=0)))
        for offer in offers:
            patch = self._piece((offer > 0) & (sign * logits <= 0), point)
            if 0 < patch.sum() < most:
                logits = np.where(patch, sign * offer, logits)
                break
        if sign * self._at(logits, point[None]) > 0:
            return logits
        dab = DAB - self._distances(point[None])[..., 0]
        return sign * np.maximum(sign * logits, 4 * dab.astype(np.float32))

    def _distances(self, points: XY) -> Float[np.ndarray, "grid grid points"]:
        """From each cell's centre, in cells."""
        cells = np.stack(np.meshgrid(np.arange(GRID), np.arange(GRID)), axis=-1) + 0.5
        return np.linalg.norm(cells[:, :, None] - self.encoding.to_grid(points), axis=-1)

    def _piece(self, region: Cells, point: XY) -> Cells:
        """The connected piece of a region that a point lies on."""
        pieces, _ = ndimage.label(region)
        x, y = self.encoding.to_grid(point).astype(int).clip(0, GRID - 1)
        return region & (pieces == pieces[y, x])

    def _at(self, logits: Logits, xy: XY) -> Float[np.ndarray, " points"]:
        cells = self.encoding.to_grid(xy)[:, ::-1].T - 0.5
        values = ndimage.map_coordinates(logits, cells, order=1, mode="nearest")
        return np.where(boxes.contains(self.encoding.window, xy), values, ABSENT)


def _background_corners(encoding: Encoding, box: Corners, logits: Logits) -> XY:
    """Points in the box's top corners, where a mask is there rather than in the middle.

    In a close-up the box is the whole picture, which fits the background as well as the person.
    """
    if boxes.share_inside(encoding.window, box) < FILLING:
        return NO_POINTS
    places = box[:2] + np.array([[0.5, 0.5], [0.06, 0.06], [0.94, 0.06]]) * (box[2:] - box[:2])
    columns, rows = encoding.to_grid(places).astype(int).clip(0, GRID - 1).T
    held = ndimage.uniform_filter((logits > 0).astype(np.float32), GRID // 8)[rows, columns]
    return places[1:][held[1:] > 0.3] if held[0] < 0.5 else NO_POINTS


def _is_rival(other: Detection, its_box: Corners, box: Corners, window: Corners) -> bool:
    if boxes.share_inside(box, its_box) < 0.005 or other.name in WORN:
        return False
    if other.name == "person":
        return boxes.iou(its_box, box) < 0.85
    # SAM cannot make out a thing that the window mostly cuts off, nor does it mistake one for ours.
    return other.score > SURE_THING and boxes.share_inside(its_box, window) > 0.5


def _without_specks(logits: Logits) -> Logits:
    logits = ndimage.gaussian_filter(logits, 0.5)  # SAM's upsampling leaves a chequer where unsure
    least = SPECK * (logits > 0).sum()
    for sign in (1, -1):
        pieces, _ = ndimage.label(sign * logits > 0, np.ones((3, 3)))
        specks = (np.bincount(pieces.ravel()) < least)[pieces] & (pieces > 0)
        logits = np.where(specks, -sign * np.float32(2), logits)
    return logits
