"""Where a photographer stands, and how much of a person their frame takes in."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from oahuman.camera import UP, Camera, Points, pinhole
from oahuman.dataset.poses.activities import choose

WIDEST = 0.8
"""The tangent of half the widest angle of view that spare room may widen a photo to."""
LONGEST_SIDE = 2400


def draw_eye(
    vertices: Points, cut: float, rng: np.random.Generator, yaw: float | None = None
) -> Points:
    """A place to photograph from, closer when the frame is to `cut` off a large share."""
    if yaw is None:
        yaw = rng.normal(0, 35) if rng.random() < 0.55 else rng.uniform(-180, 180)
    pitch = rng.normal(4, 6) if rng.random() < 0.7 else rng.uniform(-15, 40)
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    target = (low + high) / 2 + UP * cut * (high[1] - low[1]) / 2
    extent = np.linalg.norm(high - low) * (1 - 0.8 * cut)
    distance = np.clip(extent * np.exp(rng.normal(0.75, 0.55)), 1.2, 12)
    turn, tilt = np.radians([yaw, np.clip(pitch, -15, 40)])
    outward = np.array([np.cos(tilt) * np.sin(turn), np.sin(tilt), np.cos(tilt) * np.cos(turn)])
    distance = max(distance, ((vertices - target) @ outward).max() + 0.8)
    eye = target + distance * outward
    eye[1] = max(eye[1], low[1] + 0.1)
    return eye


def frame(silhouette: Points, eye: Points, cut: float, rng: np.random.Generator) -> Camera:
    """A photo's camera that leaves `cut` of the silhouette's points outside its frame."""
    roll = np.radians(rng.normal(0, 1.5 if rng.random() < 0.85 else 6))
    camera = Camera.looking_at(eye, silhouette.mean(axis=0), 1.0, 0, 0)
    up = UP + np.tan(roll) * camera.rotation[0]
    sides = _sides_cut(cut, rng)
    room = rng.exponential((0.3, 0.1, 0.3, 0.08)) + 0.02
    shape = float(rng.choice([3 / 4, 2 / 3, 1, 4 / 3, 3 / 2]))
    # Turning toward the frame's middle moves the points, so the bounds are found again.
    for _ in range(2):
        bounds = _bounds(camera.project(silhouette)[:, :2], sides, room, shape)
        middle = np.append((bounds[:2] + bounds[2:]) / 2, 1.0)
        camera = Camera.looking_at(eye, camera.unproject(middle), 1.0, 0, 0, up)
    seen = camera.project(silhouette)[:, :2]
    bounds = np.abs(_bounds(seen, sides, room, shape))
    half = np.maximum(bounds[:2], bounds[2:])
    for side in sides:
        half[side % 2] = bounds[side]
    tall = np.exp(
        rng.uniform(np.log(100), np.log(1500)) if rng.random() < 0.5 else rng.normal(6.2, 0.35)
    )
    shown = np.ptp(seen.clip(-half, half), axis=0).max()
    focal = min(tall / shown, LONGEST_SIDE / (2 * half.max()))
    width, height = np.maximum(np.rint(2 * half * focal), 16).astype(int).tolist()
    return replace(camera, intrinsics=pinhole(focal, width, height), width=width, height=height)


def inside(camera: Camera, pixels: Float[np.ndarray, "n 2"]) -> Bool[np.ndarray, " n"]:
    x, y = pixels.T
    return (x >= 0) & (y >= 0) & (x < camera.width) & (y < camera.height)


def _sides_cut(cut: float, rng: np.random.Generator) -> dict[int, float]:
    """The share of what is left that each side cuts off; 0 to 3 are left, top, right, bottom."""
    if cut == 0:
        return {}
    other = choose({0: 1.0, 2: 1.0, 1: 0.7}, rng)
    most = 0.07 if other == 1 else 0.45
    chance = rng.random()
    if chance < 0.25 and cut <= most:
        return {other: cut}
    if chance < 0.15:
        first = min(most, cut * rng.uniform(0.1, 0.5))
        return {other: first, 3: (cut - first) / (1 - first)}
    return {3: cut}


def _bounds(
    seen: Float[np.ndarray, "n 2"],
    sides: dict[int, float],
    room: Float[np.ndarray, "4"],
    shape: float,
) -> Float[np.ndarray, "4"]:
    """The frame's left, top, right and bottom, as tangents."""
    cuts = {}
    for side, share in sides.items():
        outward = seen[:, side % 2] * (1 if side > 1 else -1)
        rank = int((1 - share) * (len(seen) - 1))
        order = np.argpartition(outward, rank)
        cuts[side] = seen[order[rank], side % 2]
        seen = seen[order[: rank + 1]]
    low, high = seen.min(axis=0), seen.max(axis=0)
    size = (high - low).max()
    margins = (room + 0.02) * size
    spare = shape * (high[1] - low[1] + margins[1] + margins[3]) - (high[0] - low[0])
    margins[::2] *= max(1, spare / margins[::2].sum())
    tight = np.concatenate([-low, high])
    bounds = np.minimum(tight + margins, np.maximum(tight + 0.04 * size, WIDEST)) * (-1, -1, 1, 1)
    bounds[list(cuts)] = list(cuts.values())
    return bounds
