"""A textured result against the true colours, from the front, the sides and the back."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, UInt8
from scipy import ndimage

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.dataset.rendering.scenes import Rendering
from oahuman.evaluation.entries import Scores
from oahuman.evaluation.metrics.perceptual import Lpips
from oahuman.evaluation.metrics.pictures import fine_detail, psnr, ssim
from oahuman.evaluation.trial import Trial
from oahuman.records import Covering, Surface, Textures

PARTLY_SEEN = 0.05
"""The share of a garment, in the four views, that the photo must show."""

_LEAST_PIXELS = 200

Mask = Bool[np.ndarray, "h w"]
Picture = UInt8[np.ndarray, "h w 3"]


@dataclass(frozen=True, eq=False)
class Drawing:
    """The base colour, unlit, on white."""

    picture: Picture
    mask: Mask
    observed: UInt8[np.ndarray, "h w"]

    @classmethod
    def of(
        cls, surface: Surface, textures: Textures, camera: Camera, farthest: bool = False
    ) -> "Drawing":
        screen = camera.project(surface.vertices)
        fragments = mesh.rasterize(screen, surface.faces, camera.width, camera.height, farthest)
        mask = fragments.mask
        texels = fragments.interpolate(len(textures.colour) * surface.uv, surface.uv_faces)[mask]
        picture, observed = np.full((*mask.shape, 3), 255, np.uint8), np.zeros(mask.shape, np.uint8)
        picture[mask] = mesh.sample(textures.colour, texels) + 0.5
        observed[mask] = mesh.sample(textures.observed, texels) + 0.5
        return cls(picture, mask, observed)


class NovelViews:
    def __init__(self, trial: Trial) -> None:
        self.cameras = trial.truth.cameras
        self.renderings = [trial.shot.scene.render(camera) for camera in self.cameras]
        self.pictures = [np.where(it.mask[..., None], it.albedo, 255) for it in self.renderings]
        self.unseen = np.array([_unseen(trial, it) for it in self.renderings])
        labels = np.array([it.labels for it in self.renderings])
        self.garments = np.zeros(labels.shape, bool)
        for garment in (labels == Covering.TOP, labels == Covering.BOTTOM):
            if (garment & ~self.unseen).sum() > PARTLY_SEEN * garment.sum():
                self.garments |= garment

    def draw(self, surface: Surface, textures: Textures) -> list[Drawing]:
        return [Drawing.of(surface, textures, camera) for camera in self.cameras]

    def score(self, made: Mapping[str, list[Drawing]], lpips: Lpips) -> dict[str, Scores]:
        """All methods at once, as they share the truth's features."""
        distances = [
            lpips([drawings[view].picture for drawings in made.values()], truth)
            for view, truth in enumerate(self.pictures)
        ]
        return {
            method: self._whole(drawings) | {"lpips": float(distance)} | self._hidden(drawings)
            for (method, drawings), distance in zip(
                made.items(), np.mean(distances, 0), strict=True
            )
        }

    def _whole(self, drawings: list[Drawing]) -> Scores:
        pairs = [(made.picture, truth) for made, truth in zip(drawings, self.pictures, strict=True)]
        metrics = {"psnr": psnr, "ssim": ssim}
        return {name: float(np.mean([it(*pair) for pair in pairs])) for name, it in metrics.items()}

    def _hidden(self, drawings: list[Drawing]) -> Scores:
        """Only where both have a surface, so that neither white nor an outline counts."""
        made, truth = np.array([one.picture for one in drawings]), np.array(self.pictures)
        unseen = self.unseen & [one.mask for one in drawings]
        scores, cloth = {}, unseen & self.garments
        if cloth.sum() >= _LEAST_PIXELS:
            scores["unseen_psnr"] = psnr(made[cloth], truth[cloth])
        inner = ndimage.minimum_filter(unseen, (1, 3, 3))
        if inner.sum() >= _LEAST_PIXELS:
            for name, pictures in ("detail_energy", made), ("true_detail_energy", truth):
                scores[name] = float(np.concatenate([*map(fine_detail, pictures, inner)]).mean())
        return scores


def _unseen(trial: Trial, rendering: Rendering) -> Mask:
    figure, unseen = rendering.scene.figure, rendering.mask.copy()
    points = rendering.fragments.interpolate(figure.vertices, figure.faces)[rendering.mask]
    unseen[rendering.mask] = ~trial.seen(points)
    return unseen
