"""The two solids between which the field is held: what must be filled, and what may be.

Both are given at the lattice's nodes as rough signed distances, negative inside.
"""

from itertools import pairwise, product

import numpy as np
from jaxtyping import Bool, Float
from numba import njit
from scipy import ndimage

from oahuman.easing import ramp
from oahuman.mannequin import JOINT, JOINT_PARTS, Mannequin, Part
from oahuman.mesh import threads
from oahuman.records import Label, Outfit
from oahuman.surface import places
from oahuman.surface.labels import labels_at
from oahuman.surface.lattice import Lattice, Nodes
from oahuman.surface.shell import Shell
from oahuman.surface.spread import SpreadBody
from oahuman.wear import bodymap

_OVERLAP = 0.005
"""Touching limbs reach this far into each other, so that no slit shows between them."""
_ARM_MODESTY = 4.0
"""Loose matter between an arm and the trunk is the trunk's, unless it is this many times nearer."""
_HAND_RADIUS = 0.045
_BONE_RADIUS = 0.021
_MOST_HAIR = 0.1
_ON_SKIN = 0.003
_IN_A_FOLD = 0.012  # the thickest that cloth is inside a bent joint


def core(lattice: Lattice, body: SpreadBody) -> Nodes:
    """The body, shrunk to allow for its error: it keeps a limb that the field lost attached."""
    slim = [part for part in Part if part.name.endswith(("FOREARM", "HAND", "SHIN", "FOOT"))]
    depth = 0.024 - 0.014 * places.share_of(slim)
    least = lattice.distance + depth[lattice.anchors]
    # A slender arm can pass between the lattice's nodes, so its bones have a girth of their own.
    near = lattice.distance < 2 * lattice.spacing
    for side, (upper, lower) in product(places.SIDES, pairwise(("Arm", "ForeArm", "Hand"))):
        start, end = body.joints[[JOINT[side + upper], JOINT[side + lower]]]
        offsets, bone = lattice.spread[near] - start, end - start
        along = np.clip(offsets @ bone / (bone @ bone), 0, 1)
        from_bone = np.linalg.norm(offsets - along[:, None] * bone, axis=1)
        least[near] = np.minimum(least[near], from_bone - _BONE_RADIUS)
    return least


def territory(
    lattice: Lattice,
    body: SpreadBody,
    thickness: Float[np.ndarray, " v"],
    wanted: Bool[np.ndarray, "x y z"],
) -> Nodes:
    """Each limb's own clothes, and whatever beyond them no other limb is nearer to in the photo."""
    arm = places.share_of(places.ARMS)
    modesty = 1 + (_ARM_MODESTY - 1) * arm
    beyond = lattice.distance - np.maximum(thickness, 0)[lattice.anchors]

    # The dressed body as balls about its middle, and about the joints of the hands.
    depth = np.minimum(lattice.distance, 0)
    middle = (depth < -0.008) & (ndimage.laplace(depth) > 0.5 * lattice.spacing)
    middle &= np.indices(depth.shape, sparse=True)[1] % 2 == 0
    owners, hands = lattice.anchors[middle], np.isin(JOINT_PARTS, places.HANDS)
    radii = np.clip(thickness[owners], 0, 0.04) + 0.025 * arm[owners] - depth[middle]
    limbs = [
        lattice.posed[middle],
        lattice.spread[middle],
        radii,
        modesty[owners],
        depth[middle] ** 2,
    ]
    sizes = np.tile([_HAND_RADIUS, _ARM_MODESTY, 0], (int(hands.sum()), 1))
    fingers = [body.posed_joints[hands], body.joints[hands], sizes]
    balls = threads.frozen(np.vstack([np.column_stack(limbs), np.hstack(fingers)]).T, np.float32)

    wanted = wanted & (beyond > -1.5 * lattice.spacing)
    points = np.hstack([lattice.posed[wanted], lattice.spread[wanted]], dtype=np.float32)
    clearance = np.empty(len(points), np.float32)
    threads.in_bands(_clearance, len(points), points, balls, clearance, grain=2000)
    # Hair lies on the head and the back at once, so there only the arms are rivals.
    nape = (places.nape_share(Mannequin.load().canonical) > 0.5)[lattice.anchors[wanted]]
    arms = threads.frozen(balls[:, balls[7] > 0.9 * _ARM_MODESTY], np.float32)
    behind = clearance[nape]
    threads.in_bands(_clearance, len(behind), points[nape], arms, behind, grain=2000)
    clearance[nape] = np.maximum(clearance[nape], np.minimum(behind, _MOST_HAIR))
    # Where the warp turns space inside out, another part of the lattice has already been.
    unfolded, anchors = ramp(lattice.expansion(wanted), 0.0, 0.3), lattice.anchors[wanted]
    beyond[wanted] -= unfolded * clearance / modesty[anchors]
    beyond[wanted] += (1 - unfolded) * np.maximum(thickness[anchors] - _IN_A_FOLD, 0)
    if body.hem is None:
        beyond = np.maximum(beyond, lattice.distance - _lap_limit(body, thickness)[lattice.anchors])
    return np.maximum(beyond - _OVERLAP, -lattice.spacing)


def bare_legs(lattice: Lattice, outfit: Outfit) -> Nodes:
    """The most that hidden legs may fill. The field gives them trousers, whatever the outfit."""
    canonical = Mannequin.load().canonical
    rows = bodymap.locate(canonical)[:, 1].astype(np.intp)
    bare = labels_at(outfit, canonical)[:, [Label.SKIN, Label.TIGHTS]].sum(axis=1)
    hidden = ndimage.uniform_filter1d(~outfit.seen.any(axis=1), 9, output=np.float32)
    share = ramp(bare, 0.4, 0.8) * hidden[rows] * (rows < bodymap.CROTCH)
    return lattice.distance - (_ON_SKIN / np.maximum(share, 0.05) ** 2)[lattice.anchors]


def beyond_legs(
    lattice: Lattice, outfit: Outfit, shell: Shell, thickness: Float[np.ndarray, " v"]
) -> Nodes:
    """The most that the legs may fill in and just under a shell: as much as they do lower down."""
    heights, end = Mannequin.load().canonical[:, 1], outfit.garments[shell.label].end or 0
    lower = np.abs(heights - end / 100 + 0.14) < 0.05
    usual = np.median(thickness[lower]).clip(0.003) if lower.any() else 0.012
    above = 0.3 * ramp(heights, places.CROTCH - 0.12, places.CROTCH)[lattice.anchors]
    return lattice.distance - usual - above - 0.5 * (shell.nodes.hem - 0.08).clip(0)


def _lap_limit(body: SpreadBody, thickness: Float[np.ndarray, " v"]) -> Float[np.ndarray, " v"]:
    """Cloth that spans a seated lap would stand out as a lump once the hips are straightened."""
    x, y, z = Mannequin.load().canonical.T
    thighs = body.fitted.rotations[[JOINT[side + "UpLeg"] for side in places.SIDES]]
    seated = ramp(thighs[:, 1, 1].mean(), np.cos(np.radians(30)), np.cos(np.radians(50)))
    front = (np.abs(x) < 0.13) & (z > 0.03)
    belly = np.clip(np.median(thickness[front & (y > 1.03) & (y < 1.15)]), 0.005, 0.04)
    lap = ramp(np.hypot(x / 0.17, (y - 0.9) / 0.2), 1.0, 0.5) * ramp(z, -0.02, 0.02)
    return belly + 0.005 / np.maximum(seated * lap, 0.1) ** 2


def prepare_grafts(lattice: Lattice, body: SpreadBody, least: Nodes, most: Nodes) -> None:
    """Narrows both solids, in place, to the body's own skin at the face and the wrists."""
    parts = Mannequin.load().parts[lattice.anchors]
    head = (parts <= Part.NECK) & (lattice.distance < 0.2)
    canonical, distance = body.head_to_canonical(lattice.spread[head]), lattice.distance[head]
    beyond = np.maximum(places.beyond_face(canonical) - 0.006, 0)
    brim = ramp(canonical[:, 1], places.EYES - 0.02, places.EYES) * ramp(distance, 0.015, 0.04)
    most[head] = np.maximum(most[head], distance - 0.002 - beyond * (0.5 + 60 * beyond) - brim)
    least[head] = np.minimum(least[head], distance + 0.4 * beyond)
    for ear in (1, -1) if body.bare_ears else ():
        canonical = body.head_to_canonical(lattice.spread[head], ear)
        beyond = np.maximum(places.beyond_ear(canonical, ear) - 0.004, 0)
        most[head] = np.maximum(most[head], distance - 0.004 - beyond * (1 + 100 * beyond))
        least[head] = np.minimum(least[head], distance + 0.6 * beyond)

    for side in places.SIDES:
        arm = np.isin(parts, [Part[f"{side.upper()}_{name}"] for name in ("FOREARM", "HAND")])
        wrist, heading = body.forearm(side)
        past, distance = (lattice.spread[arm] - wrist) @ heading, lattice.distance[arm]
        before, stump = np.maximum(-past, 0), past - 0.03
        cuff = distance - 0.003 - before * (0.6 + 40 * before)
        most[arm] = np.maximum(most[arm], np.maximum(cuff, stump))
        least[arm] = np.maximum(np.minimum(least[arm], distance - 0.003 + 0.2 * before), stump)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _clearance(
    start: int, stop: int, points: np.ndarray, balls: np.ndarray, out: np.ndarray
) -> None:
    """The weighted distance to the nearest ball that the photo's pose has brought closer.

    The rows of `balls`: posed and spread centre, radius, weight, and the bare radius squared.
    """
    far, closer = np.float32(1.0), np.float32(0.55)
    for point in range(start, stop):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        u, v, w = points[point, 3], points[point, 4], points[point, 5]
        # Non-negative floats order as their bits do, and a minimum of integers vectorises.
        least = far.view(np.int32)
        for ball in range(balls.shape[1]):
            posed = (
                (x - balls[0, ball]) ** 2 + (y - balls[1, ball]) ** 2 + (z - balls[2, ball]) ** 2
            )
            apart = (
                (u - balls[3, ball]) ** 2 + (v - balls[4, ball]) ** 2 + (w - balls[5, ball]) ** 2
            )
            gap = (np.sqrt(posed) - balls[6, ball]) * balls[7, ball]
            rival = posed < max(closer * apart, balls[8, ball])
            least = min(least, np.float32(gap if rival else far).view(np.int32))
        out[point] = np.int32(np.maximum(least, 0)).view(np.float32)
