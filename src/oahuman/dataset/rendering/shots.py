"""A photo of a scene: its camera, what hides the person, and its flaws."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, UInt8

from oahuman.camera import Camera, Points
from oahuman.dataset.rendering import framing, sprites
from oahuman.dataset.rendering.flaws import CameraFlaws, MaskFlaws
from oahuman.dataset.rendering.occlusion import occlude
from oahuman.dataset.rendering.scenes import Assets, Rendering, Scene
from oahuman.dataset.rendering.sprites import Layer
from oahuman.errors import InputError
from oahuman.records import Box

UNOCCLUDED = 0.2
MOST_HIDDEN = 0.8
SILHOUETTE_SIZE = 96
"""The side of the picture in which hidden shares are counted."""


@dataclass(frozen=True, eq=False)
class View:
    """A shot as seen through some camera at its eye."""

    picture: UInt8[np.ndarray, "h w 3"]
    """With occluders, background and flaws; 0 outside the photo's frame."""
    visible: Bool[np.ndarray, "h w"]
    """The paper's V, with a segmenter's errors."""
    true_visible: Bool[np.ndarray, "h w"]
    in_frame: Bool[np.ndarray, "h w"]
    truth: Rendering
    """Its mask is the whole silhouette. What of that is not visible is the paper's M."""


@dataclass(frozen=True, eq=False)
class Shot:
    """`dataclasses.replace` a flaw with None for a clean picture or an exact mask."""

    scene: Scene
    camera: Camera
    """The photo's; its frame may cut the person."""
    hidden: float
    """The share of the silhouette that is covered or out of frame."""
    visible_box: Box
    visible_points: Points
    """Points in the world, spread evenly over what the photo shows of the person."""
    background: Layer
    occluders: tuple[Layer, ...]
    camera_flaws: CameraFlaws | None
    mask_flaws: MaskFlaws | None

    def view(self, camera: Camera) -> View:
        truth = self.scene.render(camera)
        to_photo = camera.homography_to(self.camera)
        in_frame = _in_frame(camera, to_photo, self.camera)
        picture = np.zeros((camera.height, camera.width, 3), np.uint8)
        self.background.paste(picture, to_photo)
        person = np.flatnonzero(truth.mask)
        picture.reshape(-1, 3)[person] = truth.colour.reshape(-1, 3).take(person, axis=0)
        uncovered = truth.mask.copy()
        for occluder in self.occluders:
            uncovered &= ~occluder.paste(picture, to_photo)
        visible = uncovered
        if self.camera_flaws is not None:
            picture = self.camera_flaws.apply(picture, camera.focal / self.camera.focal)
        if self.mask_flaws is not None:
            distance = np.linalg.norm(self.visible_points[0] - camera.eye)
            to_metres = np.diag([distance / self.camera.focal] * 2 + [1.0]) @ to_photo
            visible = self.mask_flaws.apply(uncovered, to_metres, float(camera.focal / distance))
        picture *= np.repeat(in_frame, 3).reshape(picture.shape)
        return View(picture, visible & in_frame, uncovered & in_frame, in_frame, truth)


def shoot(
    assets: Assets,
    scene: Scene,
    rng: np.random.Generator,
    hidden: float | None = None,
    yaw: float | None = None,
) -> Shot:
    """Photographs a scene with about `hidden` of the person unseen, from `yaw` degrees."""
    if hidden is None:
        hidden = 0.0 if rng.random() < UNOCCLUDED else MOST_HIDDEN * rng.beta(1.25, 1.25)
    if not 0 <= hidden <= 0.95:
        raise InputError(f"the hidden share must be from 0 to 0.95, not {hidden}")
    cut = hidden * rng.choice([0.0, 1.0, rng.uniform(0.3, 0.95)], p=(0.42, 0.33, 0.25))
    vertices = scene.figure.vertices[::16]
    eye = framing.draw_eye(vertices, cut, rng, yaw)
    survey = Camera.framing(vertices, eye, SILHOUETTE_SIZE, SILHOUETTE_SIZE, fill=0.92)
    silhouette = _silhouette(scene.render(survey), rng)
    camera = framing.frame(silhouette, eye, cut, rng)

    seen = camera.project(silhouette)
    seen = seen[framing.inside(camera, seen[:, :2])]
    metre = camera.focal / seen[:, 2].mean()
    occluders, shown = occlude(assets, seen[:, :2], (1 - hidden) * len(silhouette), metre, rng)
    seen = seen[shown]
    margin, corner = 0.5 * camera.focal / survey.focal, (camera.width, camera.height)
    low, high = seen[:, :2].min(axis=0) - margin, seen[:, :2].max(axis=0) + margin
    (left, top), (right, bottom) = np.clip([low, high], 0, corner).tolist()
    return Shot(
        scene=scene,
        camera=camera,
        hidden=1 - len(seen) / len(silhouette),
        visible_box=(left, top, right, bottom),
        visible_points=camera.unproject(seen),
        background=_background(camera, rng),
        occluders=tuple(occluders),
        camera_flaws=CameraFlaws.draw(rng),
        mask_flaws=MaskFlaws.draw(rng),
    )


def _silhouette(rendering: Rendering, rng: np.random.Generator) -> Points:
    """A point in the world for each covered pixel, jittered so that no edge cuts a whole row."""
    rows, columns = np.nonzero(rendering.mask)
    pixels = np.column_stack([columns, rows]) + rng.random((len(rows), 2))
    return rendering.camera.unproject(np.column_stack([pixels, rendering.depth[rows, columns]]))


def _background(camera: Camera, rng: np.random.Generator) -> Layer:
    span = rng.uniform(0.6, 1.0, 2)
    placement = np.diag([*(span / max(camera.width, camera.height)), 1.0])
    placement[:2, 2] = rng.uniform(0, 1 - span)
    if rng.random() < 0.5:
        placement[0] = placement[2] - placement[0]
    tint = np.exp(rng.normal(-0.05, 0.25) + rng.normal(0, 0.07, 3))
    return Layer(sprites.background(int(rng.integers(2 * sprites.VARIANTS))), placement, tint)


def _in_frame(
    camera: Camera, to_photo: Float[np.ndarray, "3 3"], photo: Camera
) -> Bool[np.ndarray, "h w"]:
    """Each side of the photo's frame is a straight line in any view from the same eye."""
    x = np.arange(camera.width, dtype=np.float32) + 0.5
    y = np.arange(camera.height, dtype=np.float32)[:, None] + 0.5
    sides = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, photo.width], [0, -1, photo.height]])
    lines = (sides @ to_photo).astype(np.float32)
    return np.logical_and.reduce([a * x >= -(b * y + c) for a, b, c in lines])
