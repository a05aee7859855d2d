"""What the legs and the trunk do in photos, made from ranges of angles."""

import numpy as np
from jaxtyping import Float

from oahuman.animation.limbs import LEFT_LEG, LEGS, RIGHT_LEG, Limb
from oahuman.animation.rotations import AHEAD, LEFT
from oahuman.camera import UP
from oahuman.dataset.poses.kinematics import Matrix, Vector, heading, tilt
from oahuman.dataset.poses.posture import CHEST, HIPS, Posture

Generator = np.random.Generator

# One stride from heel strike, in tenths: the thigh ahead of the vertical, the knee's bend, and
# the toes' drop below level.
_WALK = np.array(
    [
        [24, 22, 12, 2, -7, -15, -9, 9, 22, 26],
        [3, 15, 14, 7, 3, 10, 38, 60, 48, 16],
        [-18, -2, 0, 0, 3, 15, 50, 45, 14, -10],
    ]
)
_RUN = np.array(
    [
        [28, 22, 2, -18, -22, -6, 18, 40, 48, 38],
        [20, 40, 32, 18, 42, 80, 100, 88, 55, 26],
        [-5, 0, 8, 50, 80, 100, 80, 42, 10, -8],
    ]
)


def stand(posture: Posture, rng: Generator) -> None:
    """Weight on both legs or on the right one, with the left at ease or crossed over."""
    style = rng.choice(4, p=[0.44, 0.38, 0.12, 0.06])
    shift = rng.uniform(0.4, 1.0) if style in (1, 3) else rng.uniform(0, 0.25)
    roll = -shift * rng.uniform(3, 7)
    pitch, yaw = rng.normal(0, 3), rng.normal(0, 5)
    stoop = rng.normal(0.5, 3) + (rng.uniform(4, 18) if rng.random() < 0.15 else 0)
    sway = rng.normal(0, 2.5) - 1.4 * roll
    posture.lean(tilt(pitch, yaw, roll), stoop - pitch, rng.normal(0, 9), sway)

    half = posture.rest[LEFT_LEG.upper, 0]
    ankles = np.zeros((2, 3))
    toes = np.array([1, -1]) * (rng.normal(10, 6) + rng.normal(0, 5, 2))
    knees = rng.uniform(2, 10) + rng.uniform(0, 2, 2)
    if style == 0:
        ankles[0] = half * rng.uniform(1.0, 3.1), 0, rng.normal(0, 0.04)
    elif style == 1:
        ankles[0] = half * rng.uniform(1.3, 3.3), 0, rng.normal(0.05, 0.1)
        toes[0] += rng.uniform(0, 22)
    elif style == 2:  # a wide or staggered stance
        ankles[0] = half * rng.uniform(2.0, 5.2), 0, rng.normal(0, 0.17)
        knees += rng.uniform(0, 12)
    else:
        ankles[0] = -rng.uniform(0.08, 0.17), rng.uniform(0, 0.06), rng.choice([0.16, 0.16, -0.19])
    plant(posture, ankles, toes, knees, 0.5 + 0.4 * shift)


def bend_over(posture: Posture, rng: Generator) -> None:
    depth = rng.uniform(20, 85)
    hips = tilt(0.6 * depth, rng.normal(0, 6), rng.normal(0, 2))
    posture.lean(hips, 0.4 * depth + rng.normal(0, 5), rng.normal(0, 10), rng.normal(0, 5))
    ankles = np.array([[rng.uniform(0.16, 0.55), 0, rng.normal(0, 0.15)], [0, 0, 0]])
    plant(posture, ankles, rng.normal([10, -10], 8), np.full(2, rng.uniform(3, 50)))


def crouch(posture: Posture, rng: Generator) -> None:
    """From an athlete's ready stance down to a squat on the heels."""
    deep = rng.random() < 0.5
    knees = rng.uniform(120, 145) if deep else rng.uniform(35, 90)
    hips = tilt(rng.uniform(0, 22) if deep else 0.4 * knees, rng.normal(0, 8), rng.normal(0, 2))
    posture.lean(hips, rng.uniform(5, 35), rng.normal(0, 12), rng.normal(0, 5))
    width = rng.uniform(0.2, 0.42) if deep else rng.uniform(0.3, 0.75)
    ankles = np.array([[width, 0, rng.normal(0, 0.06 if deep else 0.2)], [0, 0, 0]])
    plant(posture, ankles, rng.normal([18, -18], 8), np.full(2, knees))


def lunge(posture: Posture, rng: Generator) -> None:
    """A long step in any direction with the trunk turned, as in ball games."""
    hips = tilt(rng.normal(10, 9), rng.normal(0, 18), rng.normal(0, 5))
    posture.lean(hips, rng.normal(6, 10), rng.normal(0, 20), rng.normal(0, 10))
    ankles = np.array([[rng.uniform(0.2, 0.75), 0, rng.normal(0, 0.3)], [0, 0, 0]])
    ankles[0, 1] = rng.choice([0, 0.07])
    knees = np.array([rng.uniform(5, 30), rng.uniform(10, 65)])
    plant(posture, ankles, rng.normal([18, -18], 14), knees, rng.uniform(0.5, 0.8))


def plant(
    posture: Posture,
    ankles: Float[np.ndarray, "2 3"],
    toes: Float[np.ndarray, "2"],
    knees: Float[np.ndarray, "2"],
    on_right: float = 0.5,
) -> None:
    """Stand balanced on flat feet, as high as the least bends in `knees` allow.

    `ankles` (left, right) matter only relative to each other; a raised one is on tiptoe.
    `toes` are the feet's headings, and `on_right` is the right foot's share of the weight.
    """
    support = (1 - on_right) * ankles[0] + on_right * ankles[1] + 0.058 * AHEAD
    weight = 0.55 * posture.joints[HIPS] + 0.45 * posture.joints[CHEST]
    weight += 0.03 * posture.world[CHEST, :, 2] + 0.02 * AHEAD + 0.0007 * knees.min() * AHEAD
    ankles = ankles + (weight - support) * (1 - UP)
    levels = []
    for leg, ankle, knee in zip(LEGS, ankles, knees, strict=True):
        thigh, shin = posture.lengths(leg)
        span = thigh**2 + shin**2 + 2 * thigh * shin * np.cos(np.radians(knee))
        x, y, z = posture.joints[leg.upper] - ankle
        levels.append(y - max(span - x * x - z * z, 0.02) ** 0.5)
    for leg, ankle, toe in zip(LEGS, ankles, toes, strict=True):
        posture.reach(leg, ankle + max(levels) * UP, tilt(-20, 0.8 * toe) @ AHEAD)
        # Past what an ankle can bend, the heel comes up.
        calf = posture.bone(leg.lower)
        drop = max(480 * ankle[1], np.degrees(np.arctan2(-calf[2], -calf[1])) - 35)
        _set_foot(posture, leg, drop, toe, pressed=True)


def walk(posture: Posture, rng: Generator) -> None:
    _stride(posture, rng, _WALK * rng.uniform(0.55, 1.12), rng.normal(2.5, 3))


def run(posture: Posture, rng: Generator) -> None:
    _stride(posture, rng, _RUN * rng.uniform(0.7, 1.25), rng.normal(10, 5))


def _stride(posture: Posture, rng: Generator, gait: np.ndarray, lean: float) -> None:
    phase = rng.uniform(0, 10)
    yaw = -rng.uniform(2, 7) * np.cos(np.pi * phase / 5)
    roll = rng.uniform(0, 4) * np.sin(np.pi * phase / 5)
    pitch = rng.normal(lean / 2 + 1, 2.5)
    posture.lean(tilt(pitch, yaw, roll), lean - pitch, rng.normal(-1.7 * yaw, 6), -roll)
    outward, toes = rng.normal(-2.5, 1.5), rng.normal(6, 5)
    for leg, time in zip(LEGS, (phase, (phase + 5) % 10), strict=True):
        now, share = int(time), time % 1
        thigh, knee, drop = (1 - share) * gait[:, now] + share * gait[:, (now + 1) % 10]
        _aim_leg(posture, leg, tilt(-thigh, 0, leg.side * outward), toes / 2, knee)
        _set_foot(posture, leg, drop, leg.side * toes, pressed=time < 6.2 and drop < 60)


def sit(posture: Posture, rng: Generator) -> None:
    """On a chair, bench, sofa or stool; leaning back, upright or over a table."""
    lean = rng.normal(*[(-14, 7), (3, 5), (22, 9)][rng.choice(3, p=[0.3, 0.4, 0.3])])
    pitch = 0.6 * lean - rng.uniform(4, 20)
    hips = tilt(pitch, rng.normal(0, 4), rng.normal(0, 1.5))
    posture.lean(hips, lean - pitch, rng.normal(0, 11), rng.normal(0, 5))

    style = rng.choice(5, p=[0.55, 0.18, 0.1, 0.04, 0.13])
    thigh = rng.uniform(55, 78) if style == 4 else rng.normal(85, 6)
    shin = np.clip(rng.normal(2, 20), -38, 50)
    spread = rng.uniform(-6, 22)
    if style == 1:  # knee over knee
        _seat_leg(posture, RIGHT_LEG, thigh, rng.uniform(-9, -2), rng.normal(0, 10), rng)
        over = tilt(-thigh - rng.uniform(20, 26), -rng.uniform(17, 25))
        _aim_leg(posture, LEFT_LEG, over, rng.uniform(8, 25), rng.uniform(70, 98))
        _hang_foot(posture, LEFT_LEG, rng.uniform(5, 35))
    elif style == 2:  # ankles crossed, stretched out or tucked under
        shin = rng.uniform(30, 58) if rng.random() < 0.55 else rng.uniform(-40, -15)
        for leg, more in zip(LEGS, (6, -6), strict=True):
            swung = tilt(15 - thigh - more / 4, leg.side * (1 if shin > 0 else 10))
            _aim_leg(posture, leg, swung, rng.uniform(20, 28), thigh - 15 - shin - more)
            _hang_foot(posture, leg, rng.uniform(5, 25))
    elif style == 3:  # ankle on knee
        _seat_leg(posture, RIGHT_LEG, thigh, rng.uniform(0, 8), rng.normal(0, 10), rng)
        _aim_leg(posture, LEFT_LEG, tilt(-thigh - 17, rng.uniform(22, 32)), 85, rng.normal(105, 5))
        _hang_foot(posture, LEFT_LEG, rng.uniform(5, 25))
    else:
        if shin > 20:  # outstretched legs slope down from the seat
            thigh -= 0.5 * (shin - 20)
        _seat_leg(posture, RIGHT_LEG, thigh, spread + rng.normal(0, 4), shin, rng)
        # The other thigh takes the slope that brings its foot to the same floor.
        other = np.clip(shin + rng.normal(0, 14), -40, 50)
        upper, lower = posture.lengths(LEFT_LEG)
        height = posture.joints[LEFT_LEG.upper, 1] - posture.joints[RIGHT_LEG.end, 1]
        slope = np.clip((height - lower * np.cos(np.radians(other))) / upper, -0.5, 0.7)
        thigh = max(np.degrees(np.arccos(slope)), other + 3)
        _seat_leg(posture, LEFT_LEG, thigh, spread + rng.normal(0, 4), other, rng)


def sit_on_floor(posture: Posture, rng: Generator) -> None:
    """Cross-legged, or each leg stretched out or drawn up."""
    crossed = rng.random() < 0.4
    lean = rng.normal(10, 8) if crossed else rng.normal(-3, 14)
    pitch = 0.5 * lean - rng.uniform(15, 30)
    posture.lean(tilt(pitch), lean - pitch, rng.normal(0, 10), rng.normal(0, 4))
    spans = rng.choice([0.5, 0.7, 0.97], 2) if rng.random() < 0.5 else [rng.uniform(0.45, 1)] * 2
    for leg, span in zip(LEGS, spans, strict=True):
        length, hip = sum(posture.lengths(leg)), posture.joints[leg.upper]
        if crossed:
            ankle = np.array([-0.09 * leg.side, hip[1] - 0.06, length * (0.34 + 0.07 * leg.side)])
            posture.reach(leg, ankle, np.array([leg.side, rng.uniform(0.3, 0.7), 0.5]))
            _hang_foot(posture, leg, rng.uniform(20, 40))
            continue
        yaw = leg.side * rng.uniform(-2, 18)
        ankle = hip + tilt(yaw=yaw) @ AHEAD * span * length - 0.04 * UP
        posture.reach(leg, ankle, UP + leg.side * rng.uniform(0, 0.5) * LEFT)
        _set_foot(posture, leg, -max(0, span - 0.75) * 260, yaw, pressed=False)


def ride(posture: Posture, rng: Generator) -> None:
    """Astride a horse or a motorcycle, or pedalling."""
    pedalling = rng.random() < 0.5
    lean = rng.uniform(8, 50) if pedalling else rng.normal(8, 9)
    posture.lean(tilt(0.5 * lean - 4), 0.5 * lean + 4, rng.normal(0, 7), rng.normal(0, 3))
    crank, thigh, outward = rng.uniform(0, 2 * np.pi), rng.uniform(35, 78), rng.uniform(14, 27)
    knee = thigh + rng.uniform(-5, 30)
    for leg in LEGS:
        if pedalling:
            pedal = 0.2 * leg.side * np.array([0, np.cos(crank), np.sin(crank)])
            place = (pedal + np.array([0.04 * leg.side, -0.7, 0.25])) * sum(posture.lengths(leg))
            posture.reach(leg, posture.joints[leg.upper] + place, AHEAD + 0.1 * leg.side * LEFT)
        else:
            _aim_leg(posture, leg, tilt(-thigh, 0, leg.side * outward), 10, knee)
        _set_foot(posture, leg, rng.normal(8, 9), leg.side * 10, pressed=False)


def kneel(posture: Posture, rng: Generator) -> None:
    """On one knee, upright on both, or back on the heels."""
    style, lean = rng.integers(3), rng.uniform(-3, 35)
    posture.lean(tilt(0.4 * lean), 0.6 * lean, rng.normal(0, 10), rng.normal(0, 4))
    thigh = rng.uniform(55, 66) if style == 2 else rng.uniform(-5, 35)
    for leg in LEGS:
        swung = tilt(-thigh, 0, leg.side * rng.uniform(1, 10))
        _aim_leg(posture, leg, swung, 0, thigh + 90)
        _hang_foot(posture, leg, 62)
    if style == 0:
        hip, knee = posture.joints[LEFT_LEG.upper], posture.joints[RIGHT_LEG.lower]
        ankle = np.array([hip[0] + rng.uniform(0, 0.1), knee[1] + 0.02, rng.uniform(0.25, 0.48)])
        posture.reach(LEFT_LEG, ankle, AHEAD + UP + 0.15 * LEFT)
        _set_foot(posture, LEFT_LEG, 0, rng.normal(8, 6), pressed=False)


def lie(posture: Posture, rng: Generator) -> None:
    """On the back, perhaps propped up, or on one side."""
    on_side = rng.random() < 0.35
    hips = tilt(roll=90) if on_side else tilt(-88)
    posture.lean(hips, rng.uniform(0, 28), rng.normal(0, 5), rng.normal(0, 4))
    curled = rng.uniform(10, 60)
    for leg in LEGS:
        thigh = curled + rng.normal(0, 8) if on_side else float(rng.choice([0, 0, curled]))
        outward = leg.side * (-3 if on_side else rng.uniform(0, 10))
        knee = 3 + thigh * (rng.uniform(1, 1.8) if on_side else 2)
        _aim_leg(posture, leg, hips @ tilt(-thigh, 0, outward), rng.uniform(0, 15), knee)
        _hang_foot(posture, leg, rng.uniform(15, 40))


def replant(posture: Posture) -> None:
    """Level and balance a recorded stance, whose actor had other proportions."""
    ankles: Vector = np.array([posture.joints[leg.end] * (1 - UP) for leg in LEGS])
    toes = np.array([heading(posture.world[leg.end]) for leg in LEGS])
    knees = np.array([max(posture.bend(leg) - 6, 3) for leg in LEGS])
    away = np.abs(ankles[:, 0]) + 1e-3
    plant(posture, ankles, toes, knees, away[0] / away.sum())


def _aim_leg(posture: Posture, leg: Limb, swung: Matrix, turn_out: float, knee: float) -> None:
    """Swing the thigh from hanging, turn it outward about itself, and bend the knee."""
    thigh = swung @ tilt(yaw=leg.side * turn_out)
    posture.aim(leg, thigh @ -UP, thigh @ tilt(knee) @ -UP, thigh @ LEFT)


def _seat_leg(
    posture: Posture, leg: Limb, thigh: float, spread: float, shin: float, rng: Generator
) -> None:
    """`thigh` and `shin` are both ahead of the vertical."""
    swung = tilt(-thigh, leg.side * spread)
    _aim_leg(posture, leg, swung, rng.normal(0.3 * spread, 4), max(thigh - shin, 3))
    drop = max(-shin - 22, 0) * 1.5 - max(shin - 30, 0)
    _set_foot(posture, leg, drop, leg.side * rng.normal(0.8 * spread + 3, 6), pressed=True)


def _set_foot(posture: Posture, leg: Limb, drop: float, yaw: float, pressed: bool) -> None:
    """Point the foot in the world; toes that are `pressed` on the ground stay level."""
    posture.local[leg.end + 1] = tilt(-min(max(drop, 0), 45) if pressed else 0)
    posture.orient_end(leg, tilt(drop, yaw))


def _hang_foot(posture: Posture, leg: Limb, pointed: float) -> None:
    posture.set(leg.end, tilt(pointed))
