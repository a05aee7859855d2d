"""Finds a hat's brim or a cap's peak, by drawing hats on the head until one matches the photo's."""

from collections.abc import Callable
from itertools import product

import numpy as np
from jaxtyping import Float, UInt8
from scipy import ndimage

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.records import Brim, Label
from oahuman.wear import hats

GAIN, LEAST_GAIN = 0.15, 8.0
"""A brim must put this share of a plain crown's wrong pixels right, and so many of them."""
LEAST_REACH = 0.03

_SIZE, _SPAN = 72, 0.54  # pixels, and metres at the head
_LEAST_PIXELS = 60
_STARTS = np.array(
    list(
        product(
            (-0.01, 0.01, 0.03),
            (-0.1, 0.1, 0.3, 0.5),
            np.linspace(-0.24, 0.24, 5),
            [0.01],
            [0.1],
            [0.06],
        )
    )
)
_STEPS = np.array([0.016, 0.2, 0.12, 0.01, 0.02, 0.024])
_LOW = np.array([-0.015, -0.15, -0.4, 0.004, 0.05, 0.0])
_HIGH = np.array([0.06, 0.7, 0.4, 0.024, 0.16, 0.13])
"""Of a `Brim`'s fields, with one reach."""
_LEVELLING, _USUAL_PITCH = 120.0, 0.15  # pixels for a squared radian, and radians
_CLEAR_OF_BROWS = 0.008
_BEARINGS = np.linspace(0, 2 * np.pi, 20, endpoint=False)
_RINGS = 7

Parameters = Float[np.ndarray, "6"]


def fit_brim(body: Body, camera: Camera, garments: UInt8[np.ndarray, "h w"]) -> Brim | None:
    """None for a hat that has none, such as a beanie or a turban, or of which little shows."""
    posed = Mannequin.load().pose(body)
    origin, turn = hats.origin_of(posed.vertices), posed.rotations[JOINT["Head"]]
    lens = _SIZE * float(np.linalg.norm(camera.eye - origin)) / _SPAN, _SIZE, _SIZE
    close = Camera.looking_at(camera.eye, origin, *lens, up=-camera.rotation[1])
    labels = camera.warp(garments, close, smooth=False)
    seen = labels == Label.HAT
    if seen.sum() < _LEAST_PIXELS:
        return None
    head = mesh.rasterize(close.project(posed.vertices), Mannequin.load().faces, _SIZE, _SIZE).depth
    # The mask's outline is sharper than the labels' borders. A hat may go on beyond the frame.
    in_frame = camera.warp(np.ones_like(garments), close, smooth=False)
    within = ndimage.uniform_filter((labels > 0) & ~seen, 5, output=float) > 0
    weights, faces = in_frame * np.where(within & (labels > 0), 0.3, 1), _faces()

    def mismatch(brim: Brim) -> float:
        screen = close.project(_vertices(brim) @ turn.T + origin)
        drawn = mesh.rasterize(screen, faces, _SIZE, _SIZE).depth < head + 0.004
        return float(weights[drawn != seen].sum())

    plain, cap, hat = (_search(mismatch, *reach) for reach in ((0, 0), (1, 0), (1, 1)))
    wrong, brim = min(cap, hat)
    believed = plain[0] - wrong > max(GAIN * plain[0], LEAST_GAIN)
    return brim if believed and brim.front >= LEAST_REACH else None


def _search(mismatch: Callable[[Brim], float], front: int, around: int) -> tuple[float, Brim]:
    """A grid, then a pattern search. The reach counts in `front` and all `around`, or not."""

    def scored(parameters: Parameters) -> tuple[float, Brim]:
        height, pitch, roll, ease, crown, reach = parameters.tolist()
        height = max(height, _CLEAR_OF_BROWS - hats.SKULL[1] * np.sin(pitch))
        brim = Brim(float(height), pitch, roll, ease, crown, front * reach, around * reach)
        return mismatch(brim) + _LEVELLING * (roll**2 + (pitch - _USUAL_PITCH) ** 2), brim

    # Tilting about the forehead leaves the best seen edge where it is.
    moves = np.diag(_STEPS)
    moves = np.vstack([moves, moves[1] - hats.SKULL[1] * _STEPS[1] * np.eye(6)[0]])

    def refined(parameters: Parameters) -> tuple[float, Brim]:
        best = scored(parameters)
        for scale in (1, 0.5, 0.5, 0.25):
            for move in scale * np.vstack([moves, -moves]):
                moved = (parameters + move).clip(_LOW, _HIGH)
                if (trial := scored(moved))[0] < best[0]:
                    parameters, best = moved, trial
        return best

    return min(map(refined, sorted(_STARTS, key=scored)[:3]))


def _vertices(brim: Brim) -> mesh.Vertices:
    """Rings from under the brim, round its edge and up over the crown."""
    crown, edge = hats.radii(brim, np.cos(_BEARINGS))
    radii = np.array([crown, edge, edge, crown, 0.95 * crown, 0.65 * crown, 0 * crown])
    half = hats.THICKNESS / 2
    heights = np.array([-half, -half, half, half, 0.5 * brim.crown, 0.88 * brim.crown, brim.crown])
    rings = radii * np.sin(_BEARINGS), heights[:, None] + 0 * radii, radii * np.cos(_BEARINGS)
    return np.dstack(rings).reshape(-1, 3) @ hats.tilt_of(brim).T + [0, brim.height, 0]


def _faces() -> mesh.Faces:
    grid = np.arange(_RINGS * len(_BEARINGS), dtype=np.int32).reshape(_RINGS, -1)
    beside = np.roll(grid, -1, axis=1)
    corners = grid[:-1], beside[:-1], grid[1:], beside[:-1], beside[1:], grid[1:]
    return np.dstack(corners).reshape(-1, 3)
