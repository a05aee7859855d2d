"""MediaPipe's landmark networks, run by LiteRT on turned square crops of our own choosing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from PIL import Image

from oahuman.networks.wheels import Wheel

Vector = Float[np.ndarray, "2"]

MEDIAPIPE = Wheel(
    "mediapipe==0.10.14",
    folder="mediapipe/modules",
    sha256={
        "pose_landmark/pose_landmark_full.tflite": (
            "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
        ),
        "face_landmark/face_landmark.tflite": (
            "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
        ),
        "hand_landmark/hand_landmark_full.tflite": (
            "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3"
        ),
    },
)


@dataclass(frozen=True)
class Square:
    """A region of a picture, and the way up in which a network sees it."""

    centre: Vector
    side: float
    up: Vector
    """Of any length."""
    mirrored: bool = False

    @classmethod
    def holding(cls, xy: Float[np.ndarray, "n 2"], up: Vector, scale: float) -> "Square":
        axes = cls(np.zeros(2), 1.0, up).axes
        along = xy @ axes.T
        middle = (along.min(axis=0) + along.max(axis=0)) / 2
        return cls(middle @ axes, scale * float(np.ptp(along, axis=0).max()), up)

    @property
    def axes(self) -> Float[np.ndarray, "2 2"]:
        """The crop's right and down, as rows, in the picture."""
        angle = np.arctan2(self.up[0], -self.up[1])
        cos, sin = np.cos(angle), np.sin(angle)
        return np.array([[-cos, -sin] if self.mirrored else [cos, sin], [-sin, cos]])

    def to_picture(self, unit: Float[np.ndarray, "*points 2"]) -> Float[np.ndarray, "*points 2"]:
        """From the crop's coordinates, which run from 0 to 1."""
        return self.centre + self.side * (unit - 0.5) @ self.axes

    def cut(self, picture: Image.Image, size: int) -> Image.Image:
        """Black outside the picture. A large region is shrunk first, so that it does not alias."""
        factor = max(round(self.side / size), 1)
        matrix = np.column_stack([self.axes.T * self.side / size, self.to_picture(np.zeros(2))])
        return (picture.reduce(factor) if factor > 1 else picture).transform(
            (size, size),
            Image.Transform.AFFINE,
            (matrix / factor).ravel().tolist(),
            Image.Resampling.BILINEAR,
        )


class LandmarkNetwork:
    """One of MediaPipe's model files. `normalize_z` is what its graph divides the depths by."""

    def __init__(self, file: str, threads: int, normalize_z: float = 1.0) -> None:
        from ai_edge_litert.interpreter import Interpreter  # here, as training does without it

        self._normalize_z = normalize_z
        self._interpreter = Interpreter(model_content=MEDIAPIPE.read(file), num_threads=threads)
        with _without_banner():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self.size = int(self._input["shape"][1])

    def __call__(self, picture: Image.Image, square: Square) -> list[np.ndarray]:
        crop = np.asarray(square.cut(picture, self.size), np.float32) / 255
        self._interpreter.set_tensor(self._input["index"], crop[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]

    def place(self, xyz: Float[np.ndarray, "n 3"], square: Square) -> Float[np.ndarray, "n 3"]:
        """Landmarks in the network's pixels → x, y and depth in the picture's."""
        unit = xyz / self.size
        depth = unit[:, 2] * square.side / self._normalize_z
        return np.column_stack([square.to_picture(unit[:, :2]), depth])


@contextmanager
def _without_banner() -> Iterator[None]:
    """LiteRT's C++ announces its CPU back end on stderr, and has no switch for that."""
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
