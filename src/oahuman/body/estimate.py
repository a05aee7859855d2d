"""What the estimator hands to the fit."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from scipy.spatial.transform import Rotation

from oahuman.body.network import CROP
from oahuman.body.terms import joined, taken
from oahuman.camera import Camera
from oahuman.mannequin import KEYPOINTS, LIMBS, MIRRORED_JOINTS, Mannequin
from oahuman.mannequin.solver import Probes

OTHER_SIDE = [
    KEYPOINTS.index(name.replace(*(("left", "right") if "left" in name else ("right", "left"))))
    for name in KEYPOINTS
]
KEYPOINT_ROWS = slice(len(LIMBS), len(LIMBS) + len(KEYPOINTS))
"""Where the keypoints are among `Estimate.points`."""
CERTAIN = 1.0
"""The confidence of keypoints that a person placed; the detector's stay below it."""

_TWIN_LIMBS = np.searchsorted(LIMBS, MIRRORED_JOINTS[LIMBS])
_TWIN_ROWS = np.concatenate([_TWIN_LIMBS, len(LIMBS) + np.array(OTHER_SIDE)])
_FLIP = np.diag([-1.0, 1.0, 1.0])
_FINE = 504  # the side at which chances become labels, so that borders have no steps


@dataclass(frozen=True)
class Estimate:
    """`network.Prediction` in the world of the photo's camera, and in the pixels of `crop`."""

    crop: Camera
    points: Float[np.ndarray, "points 3"]
    """The joints of `LIMBS`, the keypoints, then the markers: x, y, and a depth in metres that
    grows away from the camera, from an origin of no meaning."""
    point_sigmas: Float[np.ndarray, "points 2"]
    """The expected error of the place in pixels, and of the depth in metres."""
    rotations: Float[np.ndarray, "hypotheses limbs 3 3"]
    """As `Posed.rotations[LIMBS]`; the first hypothesis is the median."""
    axis_sigmas: Float[np.ndarray, "limbs 3"]
    """The expected distance from each column of the first hypothesis to the true one."""
    chances: Float[np.ndarray, " hypotheses-1"]
    """That each later hypothesis is the nearest of them."""
    shape: Float[np.ndarray, " shapes"]
    up: Float[np.ndarray, "3"]
    silhouette: Float[np.ndarray, "half half"]
    """The chance that the person is there, seen or not, at half the crop's size."""
    labels: Float[np.ndarray, "half half labels"]
    """The chance of each `Covering`; `NONE` is for what the mask took in by mistake."""
    both_ways: bool = False
    """Whether it saw the mirrored picture too. The markers' twins then follow the markers."""
    room: Float[np.ndarray, "side side"] = field(default_factory=lambda: np.zeros((1, 1)))
    """On a skirt, the pixels by which it stands off the hips."""

    @property
    def probes(self) -> Probes:
        """The places on the body that `points` stand for."""
        return _probes(self.both_ways)

    def coverings_on(
        self, mask: Bool[np.ndarray, "h w"], camera: Camera
    ) -> UInt8[np.ndarray, "h w"]:
        """The likeliest covering on each pixel of the mask, and `Covering.NONE` off it."""
        chances = [
            np.asarray(Image.fromarray(layer).resize((_FINE, _FINE), Image.Resampling.BILINEAR))
            for layer in np.moveaxis(self.labels[..., 1:].astype(np.float32), 2, 0)
        ]
        labels = (np.argmax(chances, axis=0) + 1).astype(np.uint8)
        return self.crop.resized(_FINE, _FINE).warp(labels, camera, smooth=False) * mask

    def pooled_with_mirrored(self, other: "Estimate") -> "Estimate":
        """`other` is what the network made of this crop with its left and right exchanged."""
        axes = self.crop.rotation
        reflection = axes.T @ _FLIP @ axes
        rotations = reflection @ other.rotations[:, _TWIN_LIMBS] @ _FLIP
        points, sigmas = other.points * [-1, 1, 1] + [CROP, 0, 0], other.point_sigmas.copy()
        named = slice(len(_TWIN_ROWS))
        points[named], sigmas[named] = points[_TWIN_ROWS], sigmas[_TWIN_ROWS]
        deeper = (points - self.points)[named, 2]
        points[:, 2] -= np.average(deeper, weights=sigmas[named, 1] ** -2)

        def pooled(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            rest = slice(named.stop, None)
            return np.concatenate([(ours + theirs)[named] / 2, ours[rest], theirs[rest]])

        first, second = (Rotation.from_matrix(turns[0]) for turns in (self.rotations, rotations))
        median = (first * (first.inv() * second) ** 0.5).as_matrix()
        up = self.up + reflection @ other.up
        return replace(
            self,
            points=pooled(self.points, points),
            point_sigmas=pooled(self.point_sigmas, sigmas),
            rotations=np.concatenate([median[None], self.rotations[1:], rotations[1:]]),
            axis_sigmas=(self.axis_sigmas + other.axis_sigmas[_TWIN_LIMBS]) / 2,
            chances=np.concatenate([self.chances, other.chances]) / 2,
            shape=(self.shape + other.shape) / 2,
            up=up / np.linalg.norm(up),
            silhouette=(self.silhouette + other.silhouette[:, ::-1]) / 2,
            labels=(self.labels + other.labels[:, ::-1]) / 2,
            both_ways=True,
        )


@cache
def _probes(both_ways: bool) -> Probes:
    mannequin = Mannequin.load()
    markers = [mannequin.markers, mannequin.mirror[mannequin.markers]][: 1 + both_ways]
    return joined(taken(Probes.joints(), LIMBS), Probes.keypoints(), *map(Probes.vertices, markers))
