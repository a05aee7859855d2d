"""What arms do in photos, as ranges to draw from. All is written for the left arm."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr

from oahuman.animation.limbs import LEFT_ARM, LEFT_LEG, RIGHT_LEG
from oahuman.animation.rotations import AHEAD, LEFT
from oahuman.camera import UP
from oahuman.dataset.poses.build import points_on
from oahuman.dataset.poses.clearance import CLOTHES, LOWER_BODY
from oahuman.dataset.poses.hands import Grip
from oahuman.dataset.poses.kinematics import Vector, align, direction, dot, nearest, tilt
from oahuman.dataset.poses.posture import CHEST, TRUNK, Posture
from oahuman.mannequin import JOINT

Range = tuple[float, float]
Triple = tuple[float, float, float]
Noise = Float[np.ndarray, "12"]
"""Standard normal numbers that settle an arm; arms with like numbers look alike."""

_COLLAR = JOINT["LeftShoulder"]
_KNUCKLE = JOINT["LeftHandMiddle1"]
_LOWERED = tilt(roll=-90)


@dataclass(frozen=True)
class Free:
    """An arm in the air, by its angles from hanging straight down with the palm to the thigh."""

    forward: Range
    outward: Range
    inward_turn: Range
    """About the upper arm: it brings a bent forearm across the body."""
    elbow: Range
    pronation: Range
    """Turns the palm down when the forearm points forward."""
    grips: tuple[Grip, ...] = (Grip.RELAXED,)
    swing: float = 0.0
    """How much of the legs' stride it answers."""
    gap: float = CLOTHES

    def place(self, posture: Posture, noise: Noise, is_second: bool) -> None:
        lows, highs = np.transpose(
            [self.forward, self.outward, self.inward_turn, self.elbow, self.pronation, (10, 32)]
        )
        angles = lows + (highs - lows) * ndtr(0.8 * noise[:6])
        forward, outward, inward_turn, elbow, pronation, stride = angles.tolist()
        thighs = direction(posture.bone(RIGHT_LEG.upper)) - direction(posture.bone(LEFT_LEG.upper))
        swing = self.swing * stride * thighs[2]
        elbow += 0.7 * max(swing, 0)
        # Arms hang by gravity from a bent back, but stay with the chest of one who lies on it.
        chest = posture.world[CHEST]
        base = chest if chest[1, 2] > 0.5 else posture.upright_frame()
        upper = base @ tilt(-forward - swing, 0, outward) @ tilt(yaw=-inward_turn) @ _LOWERED
        lower = upper @ tilt(yaw=-elbow)
        _follow_with_collar(posture, upper @ LEFT, noise)
        posture.aim(LEFT_ARM, upper @ LEFT, lower @ LEFT, upper @ LEFT_ARM.hinge)
        wrist = tilt(pronation, 3 + 7 * noise[6], 3 + (7 + elbow / 9) * noise[7])
        posture.orient_end(LEFT_ARM, posture.world[LEFT_ARM.lower] @ wrist)


@dataclass(frozen=True)
class Touch:
    """A hand on the body, by vectors in the frame of `joint`: left, up and ahead in the T-pose."""

    joint: str
    near: Triple
    """Metres from the joint; the palm goes to the nearest skin."""
    spread: Triple
    fingers: Triple
    elbow: Triple
    """Where the elbow points, in the chest's frame."""
    grips: tuple[Grip, ...] = (Grip.FLAT, Grip.RELAXED)
    gap: float = CLOTHES
    lift: Range = (0.0, 0.0)
    """Further metres between the skin and the palm."""
    palm: Triple | None = None
    """Where the palm faces, if not at the skin."""
    stacked: float = 0.0
    """Metres that the second hand goes above the first."""

    def place(self, posture: Posture, noise: Noise, is_second: bool) -> None:
        joint = JOINT[self.joint]
        axes = posture.world[joint]
        scale = sum(posture.lengths(LEFT_ARM)) / 0.52
        offset = self.near + noise[:3] * self.spread + is_second * self.stacked * UP
        near = posture.joints[joint] + axes @ (scale * offset)
        points, normals = posture.skin()
        skin = points_on("Head") if self.joint == "Head" else points_on(*TRUNK, *LOWER_BODY)
        point, _ = nearest(near, points, normals, skin)
        outward = direction(normals[point])
        height = 0.02 + self.gap + np.interp(noise[9], (-1.5, 1.5), self.lift)
        centre = near + outward * (height - dot(near - points[point], outward))

        fingers = axes @ (self.fingers + 0.18 * noise[3:6])
        palm = -outward if self.palm is None else axes @ self.palm
        hand = align(-UP, LEFT, palm, fingers)
        wrist = centre - 0.7 * hand @ (posture.rest[_KNUCKLE] - posture.rest[LEFT_ARM.end])
        elbow = posture.world[CHEST] @ (self.elbow + 0.15 * noise[6:9])
        posture.reach(LEFT_ARM, wrist, elbow)
        _follow_with_collar(posture, direction(posture.bone(LEFT_ARM.upper)), noise)
        posture.reach(LEFT_ARM, wrist, elbow)
        posture.orient_end(LEFT_ARM, hand)


def _follow_with_collar(posture: Posture, upper_arm: Vector, noise: Noise) -> None:
    """The shoulder rises with the arm, and goes forward and back with it."""
    seen = upper_arm @ posture.world[CHEST]
    rise = 26 * max(dot(seen, UP) + 0.5, 0) - 3.5 + 2.5 * noise[10]
    posture.set(_COLLAR, tilt(0, -16 * dot(seen, AHEAD) + 3 * noise[11], rise))


_ANY = tuple(Grip)
_HOLD = (Grip.HOLDING,)
_LOOSE = (Grip.RELAXED, Grip.RELAXED, Grip.RELAXED, Grip.HOLDING, Grip.FLAT)
_OPEN = (Grip.FLAT, Grip.RELAXED)

# fmt: off
ARMS: dict[str, Free | Touch] = {
    #                 forward     outward    inward turn  elbow      pronation
    "hanging":   Free((-10, 7),   (2, 12),   (0, 35),    (5, 30),    (-10, 35), _LOOSE, swing=1),
    "carrying":  Free((-8, 5),    (6, 16),   (-5, 25),   (2, 14),    (-20, 25), (Grip.FIST,)),
    "loose":     Free((-20, 30),  (5, 40),   (-10, 50),  (15, 70),   (-20, 60), _LOOSE, swing=1),
    "holding":   Free((-15, 25),  (3, 22),   (0, 55),    (65, 115),  (-50, 30), _HOLD),
    "texting":   Free((-5, 25),   (3, 16),   (22, 48),   (80, 120),  (-60, -15), _HOLD),
    "umbrella":  Free((0, 35),    (3, 20),   (10, 45),   (100, 135), (-15, 15), (Grip.FIST,)),
    "camera":    Free((35, 70),   (8, 30),   (20, 42),   (95, 130),  (-15, 30), _HOLD),
    "gesturing": Free((-15, 45),  (5, 40),   (-30, 45),  (50, 125),  (-80, 60), _ANY),
    "table":     Free((20, 50),   (8, 32),   (15, 70),   (50, 85),   (10, 75), _LOOSE),
    "armrest":   Free((-15, 20),  (15, 35),  (0, 35),    (65, 95),   (30, 80), _LOOSE),
    "steering":  Free((30, 62),   (8, 24),   (5, 35),    (12, 55),   (20, 75), (Grip.FIST,)),
    "reaching":  Free((30, 125),  (-10, 50), (0, 50),    (3, 50),    (-20, 75), _ANY),
    "waving":    Free((10, 70),   (35, 85),  (-70, -25), (60, 120),  (20, 85), _OPEN),
    "raised":    Free((125, 172), (5, 40),   (0, 60),    (5, 65),    (-10, 60), _ANY),
    "spread":    Free((-25, 40),  (35, 100), (-30, 40),  (3, 55),    (-30, 40), _ANY),
    "running":   Free((-25, 5),   (8, 25),   (10, 35),   (65, 105),  (-10, 30), _HOLD, swing=1.6),
    "propped":   Free((-45, -20), (10, 28),  (-20, 30),  (3, 25),    (0, 60), (Grip.FLAT,)),
    #                joint, near, spread, fingers, elbow
    "pockets": Touch("LeftUpLeg", (0.06, -0.025, 0.1), (0.012, 0.02, 0.015), (-0.35, -1, 0.3),
                     (0.6, 0, -1), (Grip.FLAT,), gap=0.008),
    "jacket":  Touch("Hips", (0.13, 0.06, 0.17), (0.015, 0.02, 0.01), (-1, -0.5, 0.6),
                     (0.6, -0.3, -1), gap=0.012),
    "hips":    Touch("Hips", (0.22, 0.055, 0.06), (0.01, 0.025, 0.02), (-0.3, -0.6, 1),
                     (0.85, -0.1, -0.7)),
    "behind":  Touch("Hips", (0.02, 0.0, -0.2), (0.015, 0.04, 0.01), (-1, -0.9, 0),
                     (0.7, 0, -0.8), (Grip.RELAXED, Grip.HOLDING), palm=(0, 0.2, -1)),
    "clasped": Touch("Hips", (0.025, -0.02, 0.2), (0.012, 0.045, 0.01), (-1, -0.7, 0),
                     (1, -0.5, -0.5), (Grip.RELAXED, Grip.HOLDING), gap=0.014),
    "belly":   Touch("Spine", (0.02, 0.03, 0.2), (0.04, 0.04, 0.01), (-1, 0, 0),
                     (1, -0.6, -0.1), _LOOSE, lift=(0, 0.08)),
    "crossed": Touch("Spine1", (-0.13, -0.01, 0.15), (0.012, 0.02, 0.01), (-1, 0.2, -0.6),
                     (0.35, -1, 0.5), gap=0.012, stacked=0.03),
    "strap":   Touch("Spine2", (0.06, 0.04, 0.2), (0.05, 0.04, 0.01), (-0.6, 1, 0),
                     (0.4, -1, 0), (Grip.HOLDING, Grip.FIST, Grip.FLAT), lift=(0.01, 0.05)),
    "phone":   Touch("Head", (0.11, -0.02, 0.06), (0.005, 0.012, 0.012), (0, 1, -0.5),
                     (0.35, -1, 0.6), _HOLD, lift=(0.005, 0.02)),
    "eating":  Touch("Head", (0.02, -0.05, 0.2), (0.015, 0.02, 0.01), (-0.8, 0.8, 0),
                     (0.5, -1, 0.3), _HOLD, lift=(0.02, 0.12)),
    "chin":    Touch("Head", (0.05, -0.09, 0.12), (0.025, 0.01, 0.01), (0, 1, 0.2),
                     (0.1, -1, 0.5), (Grip.HOLDING, Grip.FIST, Grip.RELAXED), palm=(-0.6, 0, -1)),
    "hair":    Touch("Head", (0.08, 0.13, 0.0), (0.02, 0.04, 0.06), (-1, 0.4, -0.5),
                     (1, 0.1, 0.4)),
    "lap":     Touch("LeftUpLeg", (-0.03, -0.17, 0.13), (0.03, 0.04, 0.01), (-0.9, -1, 0),
                     (0.8, -0.3, -0.7), _LOOSE),
    "knees":   Touch("LeftUpLeg", (0.02, -0.3, 0.11), (0.015, 0.05, 0.01), (-0.25, -1, 0),
                     (0.7, -0.4, -0.7)),
}
# fmt: on
