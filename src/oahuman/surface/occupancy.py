"""The predicted field as something to ask: is this point of the world inside the person?"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from numba import njit
from scipy import ndimage

from oahuman import fof
from oahuman.camera import FieldFrame, Points
from oahuman.errors import ReconstructionError
from oahuman.mesh import threads
from oahuman.records import ClothedField

_THINNEST = 0.022
"""Metres. What is thinner along the rays, away from anything thicker, is a web or a floater."""


@dataclass(frozen=True, eq=False)
class Occupancy:
    frame: FieldFrame
    ray: Int[np.ndarray, "size size"]
    """Each pixel's row of `samples`; row 0 is empty."""
    samples: Float[np.ndarray, "rays layers"]

    @classmethod
    def of(cls, field: ClothedField) -> "Occupancy":
        terms, frame = len(field.coefficients), field.frame
        if not np.isfinite(field.coefficients).all():
            raise ReconstructionError("The predicted shape holds values that are not numbers.")
        thick = field.coefficients[0] * (frame.far - frame.near) / 2 > _THINNEST
        rows, columns = np.nonzero(ndimage.binary_dilation(thick, iterations=2))
        ray = np.zeros(np.add(thick.shape, 2), np.int32)
        ray[rows + 1, columns + 1] = np.arange(len(rows)) + 1
        sharp = np.pad(field.coefficients[:, rows, columns].T, ((1, 0), (0, 0)))

        # Softening across the rays takes the stairs out of side walls, and fading the higher
        # terms takes out the series' ringing.
        soft = 0.4 * sharp
        for down, right in ((0, 1), (1, 0), (1, 2), (2, 1)):
            soft[1:] += 0.15 * sharp[ray[rows + down, columns + right]]
        waves = fof.basis(np.linspace(-1, 1, 2 * terms), terms) * np.sinc(np.arange(terms) / terms)
        return cls(frame, ray, soft.astype(np.float32) @ waves.T.astype(np.float32))

    def at(self, points: Points) -> Float[np.ndarray, "*points"]:
        """About 1 inside and 0 outside."""
        return self.in_cube(self.frame.to_cube(points))

    def in_cube(self, points: Points) -> Float[np.ndarray, "*points"]:
        flat = threads.frozen(points.reshape(-1, 3), np.float32)
        values = np.empty(len(flat), np.float32)
        threads.in_bands(_interpolate, len(flat), flat, self.ray, self.samples, values, grain=50000)
        return values.reshape(points.shape[:-1])


@njit(cache=True, nogil=True, fastmath=True)
def _interpolate(
    start: int, stop: int, cube: np.ndarray, ray: np.ndarray, samples: np.ndarray, out: np.ndarray
) -> None:
    size, last = len(ray) - 2, samples.shape[1] - 1
    for point in range(start, stop):
        x, y = (1 + cube[point, 0]) * size / 2 + 0.5, (1 - cube[point, 1]) * size / 2 + 0.5
        z, value = (1 + cube[point, 2]) * last / 2, 0.0
        if 0 <= x < size + 1 and 0 <= y < size + 1 and 0 <= z < last:
            column, row, layer = int(x), int(y), int(z)
            for down in range(2):
                for right in range(2):
                    index = ray[row + down, column + right]
                    near, far = samples[index, layer], samples[index, layer + 1]
                    weight = (1 - abs(y - row - down)) * (1 - abs(x - column - right))
                    value += weight * (near + (z - layer) * (far - near))
        out[point] = value
