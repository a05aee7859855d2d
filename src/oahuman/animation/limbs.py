"""The arms and the legs: two bones with a hinge between them, and a hand or a foot."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from oahuman.animation.rotations import LEFT
from oahuman.camera import UP
from oahuman.mannequin import JOINT


@dataclass(frozen=True, eq=False)
class Limb:
    """Two bones with a hinge between them, and a hand or a foot."""

    upper: int
    side: int
    """1 for the left, -1 for the right."""
    hinge: Float[np.ndarray, "3"]
    """The axis that it bends about in the T-pose."""
    twist_limit: float
    swing_limit: float
    """How far the hand or foot may turn about the lower bone, and away from it, in degrees."""

    @property
    def lower(self) -> int:
        return self.upper + 1

    @property
    def end(self) -> int:
        return self.upper + 2


LEFT_ARM = Limb(JOINT["LeftArm"], 1, -UP, 105.0, 65.0)
RIGHT_ARM = Limb(JOINT["RightArm"], -1, UP, 105.0, 65.0)
LEFT_LEG = Limb(JOINT["LeftUpLeg"], 1, LEFT, 35.0, 65.0)
RIGHT_LEG = Limb(JOINT["RightUpLeg"], -1, LEFT, 35.0, 65.0)
ARMS, LEGS = (LEFT_ARM, RIGHT_ARM), (LEFT_LEG, RIGHT_LEG)
