"""The texel loop of the bake: every source is a picture that is projected onto the mesh."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8
from numba import njit

from oahuman.mesh import Faces, Fragments
from oahuman.mesh.baking import Maps, bake_maps
from oahuman.mesh.threads import frozen, in_bands
from oahuman.records import CLOTH, LAYERS, Label, Surface, Textures
from oahuman.texture.evidence import DEPTH_SLACK, OTHER_PART
from oahuman.wear.colours import LUMA

RGBA = UInt8[np.ndarray, "h w 4"]
Shade = Float[np.ndarray, "h w"]
"""Changes in brightness, as shares of it."""
Layers = Float[np.ndarray, "v layers 3"]
Rgba = tuple[float, float, float, float]
Corners = tuple[np.uint32, np.uint32, np.uint32]
Shares = tuple[float, float, float]

SIGNED_ZERO = 128
"""In pictures of differences, whose alpha is 255 throughout."""
WEAVE_STEP = 2.0
"""Levels of colour to a level of the weave's picture."""
CREASE_STEP = 1 / 200
"""The share of a texel's brightness that a level of the creases' picture adds."""
SHEEN = 18.0
"""Levels that creases scale along with the colour, so that black cloth shows them too."""
DARKEST = 12.0
"""Levels added to the photo before it is scaled, so that the noise of shadows is not."""
RELIEF_STEP = 1 / 127
"""The change in a unit normal for a level of the relief's picture."""

_RED, _GREEN, _BLUE = LUMA.tolist()
_FALLBACK_WEIGHT = 0.5
_SOLE = 0.85
_HEM_WIDTH, _HEM_SHADOW_WIDTH = 0.04, 0.22
"""As differences between the scores of the two regions that meet."""
_HEM_SHADOW = 0.2
_HAIR, _HAT = int(Label.HAIR), int(Label.HAT)
_HAIRLINE_WIDTH, _FRAYING = 0.18, 0.7
"""Hair ends more softly than cloth, and its darker strands reach farther."""
_BRIGHT = 140.0
"""Levels. Paler cloth scatters light into its own folds, which get no darker."""
_DEPTHS = np.array([LAYERS.index(label) if label in CLOTH else 0 for label in Label])
"""A hem shades what has a smaller one."""


def signed_picture(levels: Float[np.ndarray, "h w channels"]) -> RGBA:
    picture = np.full((*levels.shape[:2], 4), 255, np.uint8)
    picture[..., :3] = (levels + (SIGNED_ZERO + 0.5)).clip(0, 255)
    return picture


class Projection(NamedTuple):
    """A weighted sum of several ways to lay one picture on the mesh."""

    picture: RGBA
    layers: Layers
    """Each vertex's pixel x, pixel y and weight."""
    used: Int[np.ndarray, " v"]
    """A bit for each layer that has weight there. Most have none."""

    @classmethod
    def of(cls, picture: RGBA, layers: Layers) -> "Projection":
        used = (layers[..., 2] > 0) @ (1 << np.arange(layers.shape[1]))
        return cls(frozen(picture, np.uint8), frozen(layers, np.float32), frozen(used, np.int32))

    @classmethod
    def empty(cls, vertices: int) -> "Projection":
        return cls.of(np.zeros((2, 2, 4)), np.zeros((vertices, 1, 3)))


class Cut(NamedTuple):
    """Flat colours with sharp borders, which take over from the views by `share`."""

    scores: Float[np.ndarray, "v labels"]
    """A texel is of the region with the largest."""
    colours: Float[np.ndarray, "v labels*3"]
    share: Float[np.ndarray, "v 1"]


class Completion(NamedTuple):
    """The colour of a texel that the photo does not show."""

    views: Projection
    fallback: Float[np.ndarray, "v 3"]
    """For where the views have next to no weight."""
    offset: Float[np.ndarray, "v 3"]
    cut: Cut
    weave: Projection
    """Its picture has a square swatch for each label, side by side; the layers are of the first."""
    creases: Projection
    face: Projection
    """A generic one, which takes over by its weight."""
    patterns: Projection
    """They take over by their alpha."""


class Sight(NamedTuple):
    """The photo, with its trust for alpha."""

    picture: RGBA
    visible: Float[np.ndarray, "rows columns 2"]
    """The depth and the canonical x of the mesh, over the same frame."""
    vertices: Float[np.ndarray, "v 10"]
    """Homogeneous pixel coordinates, a weight, the canonical x, and `Delighting.columns`."""


class Head(NamedTuple):
    """A finer picture than the `Sight`'s, which also colours the side that it does not show."""

    picture: RGBA
    own: Float[np.ndarray, "v 3"]
    """Each vertex's pixel x, pixel y and weight."""
    twins: Float[np.ndarray, "v 6"]
    """The same for its mirror image; then an offset to that colour."""

    @classmethod
    def empty(cls, vertices: int) -> "Head":
        own, twins = (frozen(np.zeros((vertices, width)), np.float32) for width in (3, 6))
        return cls(frozen(np.zeros((2, 2, 4)), np.uint8), own, twins)


class Relief(NamedTuple):
    bends: Projection
    frames: Float[np.ndarray, "t 2 3"]
    """Each UV vertex's tangent and bitangent, in the axes of `bends`."""


def bake(
    surface: Surface,
    size: int,
    completion: Completion,
    sight: Sight,
    relief: Relief,
    head: Head | None = None,
) -> Textures:
    head = head or Head.empty(len(surface.vertices))
    faces = frozen(surface.faces, np.int32), frozen(surface.uv_faces, np.int32)
    sole = _sole_labels(completion.cut.scores, surface.faces)

    def shade(texels: Fragments, maps: Maps) -> None:
        given = texels.face, texels.barycentric, *faces, sole, completion, sight, head, relief
        in_bands(_shade, len(texels.face), *given, *maps, grain=16)

    return Textures(*bake_maps(surface.uv, surface.uv_faces, size, shade))


def _sole_labels(scores: Float[np.ndarray, "v labels"], faces: Faces) -> Int[np.ndarray, " f"]:
    """The label of each face that no border comes near, else 0. Its texels need not search."""
    a, b, c = (scores.argmax(axis=1) * (scores.max(axis=1) > _SOLE))[faces.T]
    return a * (a == b) * (a == c)


@njit(nogil=True, fastmath=True, inline="always")
def _mix(values: np.ndarray, corners: Corners, shares: Shares, column: int) -> float:
    a, b, c = corners
    u, v, w = shares
    return u * values[a, column] + v * values[b, column] + w * values[c, column]


@njit(cache=True, nogil=True, fastmath=True, forceinline=True)
def _bilinear(picture: RGBA, x: float, y: float) -> Rgba:
    x = min(max(x - 0.5, 0.0), picture.shape[1] - 1.001)
    y = min(max(y - 0.5, 0.0), picture.shape[0] - 1.001)
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(x + 1), np.uint32(y + 1)
    u, v = x - left, y - top

    def channel(index: int) -> float:
        upper = (1 - u) * picture[top, left, index] + u * picture[top, right, index]
        lower = (1 - u) * picture[bottom, left, index] + u * picture[bottom, right, index]
        return upper + v * (lower - upper)

    return channel(0), channel(1), channel(2), channel(3)


@njit(cache=True, nogil=True, fastmath=True, forceinline=True)
def _gather(
    picture: RGBA, layers: np.ndarray, used: np.ndarray, corners: Corners, shares: Shares, left: int
) -> Rgba:
    a, b, c = corners
    u, v, w = shares
    red = green = blue = alpha = 0.0
    remaining, layer = used[a] | used[b] | used[c], np.uint32(0)
    while remaining:
        if remaining & 1:
            weight = u * layers[a, layer, 2] + v * layers[b, layer, 2] + w * layers[c, layer, 2]
            x = u * layers[a, layer, 0] + v * layers[b, layer, 0] + w * layers[c, layer, 0]
            y = u * layers[a, layer, 1] + v * layers[b, layer, 1] + w * layers[c, layer, 1]
            texel = _bilinear(picture, left + x, y)
            red, green = red + weight * texel[0], green + weight * texel[1]
            blue, alpha = blue + weight * texel[2], alpha + weight * texel[3]
        remaining, layer = remaining >> 1, np.uint32(layer + 1)
    return red, green, blue, alpha


@njit(cache=True, nogil=True, fastmath=True, forceinline=True)
def _leading(scores: np.ndarray, corners: Corners, shares: Shares) -> tuple[int, int, float]:
    """The two labels with the largest scores, and the first one's lead."""
    first = second = 0
    best = next_best = 0.0
    for label in range(1, scores.shape[1]):
        score = _mix(scores, corners, shares, label)
        if score > best:
            first, second, best, next_best = label, first, score, best
        elif score > next_best:
            second, next_best = label, score
    return first, second, best - next_best


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _shade(
    start: int,
    stop: int,
    face: Int[np.ndarray, "rows size"],
    barycentric: Float[np.ndarray, "rows size 3"],
    faces: Int[np.ndarray, "f 3"],
    uv_faces: Int[np.ndarray, "f 3"],
    sole: Int[np.ndarray, " f"],
    completion: Completion,
    sight: Sight,
    head: Head,
    relief: Relief,
    colour: UInt8[np.ndarray, "rows size 3"],
    normal: UInt8[np.ndarray, "rows size 3"],
    observed: UInt8[np.ndarray, "rows size"],
    labels: UInt8[np.ndarray, "rows size"],
) -> None:
    (sheet, views, in_view), fallback, offset, cut, fabric, shading, generic, patterns = completion
    (portrait, frontal, unknown), (canvas, unrolled, copying) = generic, patterns
    (swatches, threads, woven), (shades, creases, creased) = fabric, shading
    scores, grounds, cutting = cut
    photo, visible, sighted = sight
    close_up, own, twins = head
    (bends, sides, bent), frames = relief
    tangents, bitangents = frames[:, 0], frames[:, 1]
    across, down = visible.shape[1] / photo.shape[1], visible.shape[0] / photo.shape[0]
    for row in range(start, stop):
        for column in range(face.shape[1]):
            if face[row, column] < 0:
                continue
            index = np.uint32(face[row, column])
            at = np.uint32(faces[index, 0]), np.uint32(faces[index, 1]), np.uint32(faces[index, 2])
            by = (
                barycentric[row, column, 0],
                barycentric[row, column, 1],
                barycentric[row, column, 2],
            )

            seen, share = (0.0, 0.0, 0.0, 0.0), _mix(sighted, at, by, 3)
            if share > 0:
                z = _mix(sighted, at, by, 2)
                x, y = _mix(sighted, at, by, 0) / z, _mix(sighted, at, by, 1) / z
                seen = _bilinear(photo, x, y)
                line = int(min(max(y * down, 0), visible.shape[0] - 1))
                cell = int(min(max(x * across, 0), visible.shape[1] - 1))
                behind = (z - visible[line, cell, 0]) / DEPTH_SLACK
                share *= seen[3] / 255 * min(max(2 - 2 * behind, 0), 1)
                share *= abs(_mix(sighted, at, by, 4) - visible[line, cell, 1]) < OTHER_PART
            viewed = drawn = copied = weave = close = twin = (0.0, 0.0, 0.0, 0.0)
            closeness = _mix(own, at, by, 2)
            if share > 0 and closeness > 0:
                close = _bilinear(close_up, _mix(own, at, by, 0), _mix(own, at, by, 1))
            first, second, lead = sole[index], 0, 1.0
            if first == 0:
                first, second, lead = _leading(scores, at, by)
            flat = shade = mirrored = 0.0
            labels[row, column] = first
            if share < 0.999:
                viewed, flat = _gather(sheet, views, in_view, at, by, 0), _mix(cutting, at, by, 0)
                weave = _gather(swatches, threads, woven, at, by, first * len(swatches))
                crease = _gather(shades, creases, creased, at, by, 0)
                shade = CREASE_STEP * (crease[0] - crease[3] * (SIGNED_ZERO / 255))
                if _DEPTHS[second] > _DEPTHS[first]:
                    shade -= flat * _HEM_SHADOW * max(1 - lead / _HEM_SHADOW_WIDTH, 0)
                drawn = _gather(portrait, frontal, unknown, at, by, 0)
                copied = _gather(canvas, unrolled, copying, at, by, 0)
                mirrored = _mix(twins, at, by, 2)
                if mirrored > 0:
                    twin = _bilinear(close_up, _mix(twins, at, by, 0), _mix(twins, at, by, 1))
                    mirrored *= twin[3] / 255
            contrast, level = 1.0, weave[3] * (SIGNED_ZERO / 255)
            slope = _mix(sighted, at, by, 8)
            if share > 0 and slope < 0:
                luma = _RED * seen[0] + _GREEN * seen[1] + _BLUE * seen[2]
                contrast = np.exp(slope * np.log(luma + DARKEST) - _mix(sighted, at, by, 9))
            beyond = max(0.5 - 0.5 * lead / _HEM_WIDTH, 0)
            if _HAIR in (first, second) and _HAT not in (first, second):
                reach = -_FRAYING * shade if first == _HAIR else _FRAYING * shade
                beyond = min(max(0.5 - 0.5 * (lead + reach) / _HAIRLINE_WIDTH, 0), 1)
            for channel in range(3):
                made = shown = 0.0
                if share < 0.999:
                    made = 255 * viewed[channel]
                    made += _FALLBACK_WEIGHT * _mix(fallback, at, by, channel)
                    made = made / (viewed[3] + _FALLBACK_WEIGHT) + _mix(offset, at, by, channel)
                    if flat > 0:
                        ground = _mix(grounds, at, by, 3 * first + channel)
                        if beyond > 0:
                            other = _mix(grounds, at, by, 3 * second + channel)
                            ground += beyond * (other - ground)
                        made += flat * (ground - made)
                    made += drawn[channel] - drawn[3] / 255 * made
                    made += copied[channel] - copied[3] / 255 * made
                    grain = WEAVE_STEP * (weave[channel] - level)
                    made += grain + shade * min(made + SHEEN, _BRIGHT)
                    if mirrored > 0:
                        made += mirrored * (twin[channel] + _mix(twins, at, by, 3 + channel) - made)
                if share > 0:
                    shown = seen[channel] + closeness * (close[channel] - seen[channel])
                    shown = contrast * _mix(sighted, at, by, 5 + channel) * (shown + DARKEST)
                mixed = made + share * (shown - DARKEST - made)
                colour[row, column, channel] = min(max(mixed + 0.5, 0), 255)
            observed[row, column] = min(255 * share + 0.5, 255)

            bend = _gather(bends, sides, bent, at, by, 0)
            corners = uv_faces[index, 0], uv_faces[index, 1], uv_faces[index, 2]
            right = up = 0.0
            for axis in range(3 if bend[3] > 0 else 0):
                change = RELIEF_STEP * (bend[axis] - bend[3] * (SIGNED_ZERO / 255))
                right += change * _mix(tangents, corners, by, axis)
                up += change * _mix(bitangents, corners, by, axis)
            out = 127.49 / np.sqrt(1 + right * right + up * up)
            normal[row, column, 0] = 128 + right * out
            normal[row, column, 1] = 128 + up * out
            normal[row, column, 2] = 128 + out
