"""Tells what a recorded frame shows, from its geometry and its clip's name."""

import numpy as np

from oahuman.animation.limbs import LEGS
from oahuman.dataset.poses.build import points_on
from oahuman.dataset.poses.posture import CHEST, HIPS, NECK, Posture


def activity_of(posture: Posture, clip_name: str) -> str:
    """A name in `activities.ACTIVITIES`. One frame does not tell a stride from a dance step."""
    name = clip_name.lower()
    points = posture.skin()[0]
    ground = points[points_on("Hips", "Spine", "LeftUp", "RightUp", "LeftLeg", "RightLeg"), 1].min()
    ground = min(ground, *(posture.joints[leg.end, 1] - 0.07 for leg in LEGS))
    heights = posture.joints[:, 1] - ground
    back = posture.joints[NECK] - posture.joints[HIPS]
    lean = np.degrees(np.arccos(back[1] / np.linalg.norm(back)))
    knees = [posture.bend(leg) for leg in LEGS]
    left, right = (posture.joints[leg.end] for leg in LEGS)
    apart, level = np.linalg.norm(left - right), abs(left[1] - right[1]) < 0.05

    if heights[HIPS] < 0.28 and lean > 58:
        return "lying"
    if heights[HIPS] < 0.24:
        return "floor"
    if "sit" in name:
        return "sitting"
    if min(heights[leg.lower] for leg in LEGS) < 0.13:
        return "kneeling"
    if min(knees) > 70 and heights[HIPS] < 0.65 and level:
        return "crouching"
    if lean > 32 and posture.world[CHEST, 1, 2] < -0.5 and level:
        return "bending"
    if "run" in name and lean < 35 and max(knees) > 35:
        return "running"
    if "walk" in name and lean < 18 and min(knees) < 30 and (apart > 0.3 or not level):
        return "walking"
    if level and lean < 12 and min(knees) < 22 and max(knees) < 35 and apart < 0.45:
        return "standing"
    return "action"
