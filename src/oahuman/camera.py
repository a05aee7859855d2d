"""The one camera type, and the cube of space that a field fills. See docs/conventions.md."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Shaped, UInt8
from PIL import Image

Points = Float[np.ndarray, "*points 3"]

UP = np.array([0.0, 1.0, 0.0])


def pinhole(focal: float, width: int, height: int) -> Float[np.ndarray, "3 3"]:
    """Intrinsics with square pixels and the principal point at the picture's centre."""
    return np.array([[focal, 0.0, width / 2], [0.0, focal, height / 2], [0.0, 0.0, 1.0]])


@dataclass(frozen=True)
class Camera:
    """A pinhole in OpenCV's axes (x right, y down, z forward); pixel (0, 0) spans 0 to 1."""

    intrinsics: Float[np.ndarray, "3 3"]
    world_to_camera: Float[np.ndarray, "4 4"]
    width: int
    height: int

    @classmethod
    def looking_at(
        cls, eye: Points, target: Points, focal: float, width: int, height: int, up: Points = UP
    ) -> "Camera":
        forward = (target - eye) / np.linalg.norm(target - eye)
        right = np.cross(forward, up)
        right /= np.linalg.norm(right)
        world_to_camera = np.eye(4)
        world_to_camera[:3, :3] = right, np.cross(forward, right), forward
        world_to_camera[:3, 3] = -world_to_camera[:3, :3] @ eye
        return cls(pinhole(focal, width, height), world_to_camera, width, height)

    @classmethod
    def framing(
        cls,
        points: Points,
        eye: Points,
        width: int,
        height: int,
        fill: float = 0.9,
        up: Points = UP,
    ) -> "Camera":
        """The camera at `eye` in which the points are centred and take `fill` of the picture."""
        camera = cls.looking_at(eye, points.mean(axis=0), 1.0, width, height, up)
        # By angles, not pixels: from close to a face, the feet lie near or behind the image plane.
        x, y, z = camera.to_camera(points).T
        angles = np.stack([np.arctan2(x, np.hypot(y, z)), np.arctan2(y, z)])
        yaw, pitch = (angles.min(axis=1) + angles.max(axis=1)) / 2
        forward = np.array([np.tan(yaw), np.sin(pitch), np.cos(pitch)]) @ camera.rotation
        camera = cls.looking_at(eye, eye + forward, 1.0, width, height, up)
        half = np.array([width, height]) / 2
        reach = np.abs(camera.project(points)[:, :2] - half).max(axis=0)
        return replace(camera, intrinsics=pinhole(fill * (half / reach).min(), width, height))

    @classmethod
    def orbiting(
        cls, points: Points, yaw: float, width: int, height: int, fill: float = 0.9
    ) -> "Camera":
        """A level, all but orthographic view; `yaw` in degrees, 0 from +Z and 90 from +X.

        The scale is the same at every yaw.
        """
        distance = 50.0
        low, high = points.min(axis=0), points.max(axis=0)
        centre = (low + high) / 2
        radius = np.linalg.norm((points - centre)[:, ::2], axis=1).max()
        scale = fill * min(width / (2 * radius), height / (high[1] - low[1]))
        angle = np.radians(yaw)
        eye = centre + distance * np.array([np.sin(angle), 0.0, np.cos(angle)])
        return cls.looking_at(eye, centre, scale * distance, width, height)

    @property
    def rotation(self) -> Float[np.ndarray, "3 3"]:
        return self.world_to_camera[:3, :3]

    @property
    def eye(self) -> Float[np.ndarray, "3"]:
        return -self.rotation.T @ self.world_to_camera[:3, 3]

    @property
    def focal(self) -> float:
        return float(self.intrinsics[0, 0])

    def to_camera(self, points: Points) -> Points:
        return points @ self.rotation.T + self.world_to_camera[:3, 3]

    def project(self, points: Points) -> Points:
        """World points → (pixel x, pixel y, depth in metres)."""
        matrix = self.intrinsics @ self.world_to_camera[:3]
        seen = matrix[:, :3] @ points.reshape(-1, 3).T  # rows of n are far quicker than rows of 3
        seen += matrix[:, 3:]
        seen[:2] /= seen[2]
        return seen.T.reshape(points.shape)

    def unproject(self, seen: Points) -> Points:
        """The inverse of `project`."""
        scaled = np.concatenate([seen[..., :2] * seen[..., 2:], seen[..., 2:]], axis=-1)
        return scaled @ (np.linalg.inv(self.intrinsics).T @ self.rotation) + self.eye

    def to_view(self, directions: Points) -> Points:
        """World directions → the axes of normal maps: x right, y up, z toward the viewer."""
        return directions @ (self.rotation.T * [1, -1, -1]).astype(directions.dtype)

    def from_view(self, directions: Points) -> Points:
        return directions @ (self.rotation.T * [1, -1, -1]).T.astype(directions.dtype)

    def resized(self, width: int, height: int) -> "Camera":
        scale = np.diag([width / self.width, height / self.height, 1.0])
        return Camera(scale @ self.intrinsics, self.world_to_camera, width, height)

    def moved(self, offset: Points, scale: float = 1.0) -> "Camera":
        """The camera that sees `scale * points + offset` as this one sees `points`."""
        world_to_camera = self.world_to_camera.copy()
        world_to_camera[:3, 3] = -self.rotation @ (scale * self.eye + offset)
        return replace(self, world_to_camera=world_to_camera)

    def homography_to(self, other: "Camera") -> Float[np.ndarray, "3 3"]:
        """Maps this camera's pixels to those of another that has the same eye."""
        turn = other.rotation @ self.rotation.T
        return other.intrinsics @ turn @ np.linalg.inv(self.intrinsics)

    def warp(
        self, picture: UInt8[np.ndarray, "h w *channels"], other: "Camera", smooth: bool = True
    ) -> Shaped[np.ndarray, "h2 w2 *channels"]:
        """This camera's picture as another with the same eye sees it; 0 outside the frame.

        Labels want `smooth=False`.
        """
        image = Image.fromarray(picture)
        shrink = max(1, round(self.focal / other.focal)) if smooth else 1
        to_source = np.diag([1 / shrink, 1 / shrink, 1.0]) @ other.homography_to(self)
        warped = image.reduce(shrink).transform(
            (other.width, other.height),
            Image.Transform.PERSPECTIVE,
            (to_source / to_source[2, 2]).ravel()[:8].tolist(),
            Image.Resampling.BILINEAR if smooth else Image.Resampling.NEAREST,
        )
        return np.array(warped)


@dataclass(frozen=True)
class FieldFrame:
    """A slice of a square camera's frustum, seen as the cube [-1, 1]^3.

    In the cube x is right, y is up and z is toward the viewer; a pixel's ray is a line of z.
    """

    camera: Camera
    near: float
    far: float

    @classmethod
    def around(cls, body: Points, eye: Points, size: int) -> "FieldFrame":
        """The frame that holds a body with room for hair and clothes."""
        # The corners of a small box about each extreme point keep a margin in metres.
        extremes = body[np.concatenate([body.argmin(axis=0), body.argmax(axis=0)])]
        room = (extremes[:, None] + 0.1 * np.concatenate([np.eye(3), -np.eye(3)])).reshape(-1, 3)
        camera = Camera.framing(np.concatenate([body[::8], room]), eye, size, size, fill=0.98)
        depth = camera.to_camera(body)[:, 2]
        middle, half = (depth.max() + depth.min()) / 2, max(0.45, np.ptp(depth) / 2 + 0.16)
        return cls(camera, float(middle - half), float(middle + half))

    def to_cube(self, points: Points) -> Points:
        return (self.camera.project(points) - self._centre) / self._half

    def from_cube(self, points: Points) -> Points:
        return self.camera.unproject(points * self._half + self._centre)

    def resized(self, size: int) -> "FieldFrame":
        return replace(self, camera=self.camera.resized(size, size))

    @property
    def _centre(self) -> Points:
        return np.array([self.camera.width, self.camera.height, self.near + self.far]) / 2

    @property
    def _half(self) -> Points:
        return np.array([self.camera.width, -self.camera.height, self.near - self.far]) / 2
