"""Light on a figure: sky and ground with occlusion, two lamps, a cast shadow and some sheen."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8
from numba import njit

from oahuman.camera import Camera, Points
from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.rendering.palettes import LUMA, Colour
from oahuman.mannequin import JOINT
from oahuman.mesh import rasterize, unit
from oahuman.mesh.threads import frozen

_BALLS = (  # a bone, the places along it, and the radius: the body as the sky sees it
    ("Hips", "Neck", (0.0, 0.35, 0.7), 0.115),
    ("Neck", "Head", (1.6,), 0.085),
    ("{}Arm", "{}ForeArm", (0.3, 0.7), 0.05),
    ("{}ForeArm", "{}Hand", (0.15, 0.6, 1.15), 0.042),
    ("{}UpLeg", "{}Leg", (0.3, 0.7), 0.08),
    ("{}Leg", "{}Foot", (0.15, 0.55), 0.058),
)
_BALL_ROWS = sorted(
    {
        (JOINT[first.format(side)], JOINT[second.format(side)], along, radius)
        for first, second, places, radius in _BALLS
        for side in ("Left", "Right")
        for along in places
    }
)
_SUN_DISTANCE = 30.0


@dataclass(frozen=True)
class Lighting:
    """Colours are linear, with the exposure and the white balance in them."""

    sky: Colour
    ground: Colour
    directions: Float[np.ndarray, "2 3"]
    """Toward the key lamp, which casts a shadow, and toward the fill or rim lamp."""
    lamps: Float[np.ndarray, "2 3"]
    shadow_size: int
    """Pixels across the shadow map: fewer give a softer shadow."""
    sheen: Float[np.ndarray, " labels"]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Lighting":
        """From overcast to hard sun, more often from the figure's front."""
        hardness = rng.beta(1.8, 1.5)
        yaws = rng.normal(0, 1.2), rng.uniform(-np.pi, np.pi)
        heights = np.radians(rng.uniform((5, -5), (72, 45)))
        level = np.cos(heights)
        directions = np.column_stack([level * np.sin(yaws), np.sin(heights), level * np.cos(yaws)])
        exposure = _tint(rng, 0.08) * np.exp(rng.normal(0.03, 0.3))
        sky = exposure * _tint(rng, 0.06) * (0.95 - 0.75 * hardness)
        strengths = 0.2 + 1.25 * hardness, rng.uniform(0, 0.5) * (rng.random() < 0.6)
        lamps = np.stack([exposure * _tint(rng, 0.1) * strength for strength in strengths])
        sheen = rng.random(6) ** (1, 1, 1, 4, 4, 1) * (0, 0.07, 0.12, 0.12, 0.08, 0.2)
        ground = sky * _tint(rng, 0.1) * rng.uniform(0.1, 0.7)
        return cls(sky, ground, directions, lamps, int(rng.uniform(40, 90) + 110 * hardness), sheen)

    @classmethod
    def even(cls) -> "Lighting":
        """White, soft and from the front, as in a scanning booth."""
        directions = unit(np.array([[0.3, 0.6, 0.75], [-0.3, 0.4, -0.85]]))
        white = np.ones(3)
        return cls(0.85 * white, 0.6 * white, directions, np.full((2, 3), 0.3), 64, np.zeros(6))


class LitFigure:
    """What a lighting does to one figure, whoever looks at it."""

    def __init__(self, figure: Figure, lighting: Lighting) -> None:
        self._lighting = lighting
        joints = figure.posed.joints
        balls = [[*(joints[a] + t * (joints[b] - joints[a])), r] for a, b, t, r in _BALL_ROWS]
        self.openness = _openness(
            frozen(figure.vertices.T, np.float32),
            frozen(figure.normals.T, np.float32),
            frozen(balls, np.float32),
        )
        """The share of the sky that each vertex sees."""
        size = lighting.shadow_size
        eye = joints[0] + _SUN_DISTANCE * lighting.directions[0]
        self._sun = Camera.framing(figure.vertices[::32], eye, size, size)
        seen = self._sun.project(figure.vertices)
        self._nearest = rasterize(seen, figure.faces, size, size).depth

    def shade(
        self,
        albedo: Float[np.ndarray, "n 3"],
        points: Points,
        normals: Points,
        openness: Float[np.ndarray, " n"],
        labels: UInt8[np.ndarray, " n"],
        eye: Points,
    ) -> Float[np.ndarray, "n 3"]:
        """Linear colours from 0 to 1."""
        light, sun = self._lighting, self._sun
        texel = _SUN_DISTANCE / sun.focal
        # Looking the shadow up from a little outside keeps a surface from shading itself.
        seen = sun.project(points + 1.2 * texel * normals)
        sunlit = _sunlit(frozen(seen, np.float32), frozen(self._nearest, np.float32), texel)
        halfway = unit(light.directions + unit(eye - points[:1].sum(axis=0)))
        arrays = albedo, normals, openness, sunlit, light.sheen[labels]
        rig = np.concatenate([light.directions, halfway, light.lamps, [light.sky, light.ground]])
        return _shade(*(frozen(array, np.float32) for array in (*arrays, rig)))


def _tint(rng: np.random.Generator, spread: float) -> Colour:
    """A white that is warmer or cooler, and a little greener or pinker."""
    warmth, green = rng.normal(0, (spread, spread / 5))
    tint = np.exp([warmth, green, -1.3 * warmth])
    return tint / (tint @ LUMA)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _openness(points: np.ndarray, normals: np.ndarray, balls: np.ndarray) -> np.ndarray:
    """Each ball hides its solid angle times the cosine to it. Inputs have a row for each axis."""
    openness = np.ones(points.shape[1], np.float32)
    zero, one, most = np.float32(0), np.float32(1), np.float32(0.6)
    for ball in range(len(balls)):
        bx, by, bz, area = balls[ball, 0], balls[ball, 1], balls[ball, 2], balls[ball, 3] ** 2
        for vertex in range(len(openness)):
            x, y, z = bx - points[0, vertex], by - points[1, vertex], bz - points[2, vertex]
            squared = max(x * x + y * y + z * z, area)
            facing = x * normals[0, vertex] + y * normals[1, vertex] + z * normals[2, vertex]
            hidden = (area + area) * max(facing, zero) / (squared * np.sqrt(squared))
            openness[vertex] *= one - min(hidden, most)
    return openness


@njit(cache=True, nogil=True, fastmath=True)
def _sunlit(seen: np.ndarray, nearest: np.ndarray, texel: float) -> np.ndarray:
    """Percentage-closer filtering over 3 x 3 texels, with a quadratic spline's weights."""
    sunlit = np.empty(len(seen), np.float32)
    last = len(nearest) - 1.5
    for spot in range(len(seen)):
        x, y = min(max(seen[spot, 0], 1.0), last), min(max(seen[spot, 1], 1.0), last)
        u, v = x - int(x), y - int(y)
        across = ((1 - u) ** 2 / 2, 0.5 + u - u * u, u * u / 2)
        down = ((1 - v) ** 2 / 2, 0.5 + v - v * v, v * v / 2)
        total = 0.0
        for row in range(3):
            for column in range(3):
                blocker = min(nearest[int(y) + row - 1, int(x) + column - 1], 1e3)
                behind = (seen[spot, 2] - blocker) * (0.5 / texel) - 0.3
                total += down[row] * across[column] * min(max(behind, 0.0), 1.0)
        sunlit[spot] = 1 - total
    return sunlit


@njit(cache=True, nogil=True, fastmath=True)
def _shade(
    albedo: np.ndarray,
    normals: np.ndarray,
    openness: np.ndarray,
    sunlit: np.ndarray,
    sheen: np.ndarray,
    rig: np.ndarray,
) -> np.ndarray:
    """`rig` has the lamps' directions, half vectors and colours, then the sky and the ground."""
    colours = np.empty((len(albedo), 3), np.float32)
    for spot in range(len(albedo)):
        x, y, z = normals[spot, 0], normals[spot, 1], normals[spot, 2]
        key = max(x * rig[0, 0] + y * rig[0, 1] + z * rig[0, 2] + 0.1, 0.0) / 1.1 * sunlit[spot]
        fill = max(x * rig[1, 0] + y * rig[1, 1] + z * rig[1, 2], 0.0) * openness[spot]
        key_glint = 2 * sheen[spot] * max(x * rig[2, 0] + y * rig[2, 1] + z * rig[2, 2], 0.0) ** 16
        fill_glint = 2 * sheen[spot] * max(x * rig[3, 0] + y * rig[3, 1] + z * rig[3, 2], 0.0) ** 16
        for channel in range(3):
            own = albedo[spot, channel]
            ambient = (rig[6, channel] * (1 + y) + rig[7, channel] * (1 - y)) / 2 * openness[spot]
            value = own * ambient + key * rig[4, channel] * (own + key_glint)
            value += fill * rig[5, channel] * (own + fill_glint)
            # Highlights roll off, as a camera's do.
            colours[spot, channel] = value if value < 0.7 else 1 - 0.09 / (value - 0.4)
    return colours
