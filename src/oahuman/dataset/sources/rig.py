"""Puts the mannequin inside a rigged avatar, guided by the names of the avatar's bones."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman.dataset.sources.anchoring import limb_hints, mannequin_hints
from oahuman.dataset.sources.rigged import RiggedMesh
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, JOINTS, KEYPOINTS, Body, solver
from oahuman.mannequin.solver import Probes, Term
from oahuman.mannequin.surface_fit import Target, fit_surface, priors

BONES = (*JOINTS, "LeftEye", "RightEye")

# Mixamo's name, then 3ds Max Biped's and Renderpeople's.
_TRUNK = (
    ("Hips", "Pelvis", "hip"),
    ("Spine", "Spine", "spine_01"),
    ("Spine1", "Spine1", "spine_02"),
    ("Spine2", "Spine2", "spine_03"),
    ("Neck", "Neck", "neck"),
    ("Head", "Head", "head"),
)
_PAIRED = (
    ("Eye", "Eye", "eye"),
    ("Shoulder", "Clavicle", "shoulder"),
    ("Arm", "UpperArm", "upperarm"),
    ("ForeArm", "Forearm", "lowerarm"),
    ("Hand", "Hand", "hand"),
    ("UpLeg", "Thigh", "upperleg"),
    ("Leg", "Calf", "lowerleg"),
    ("Foot", "Foot", "foot"),
    ("ToeBase", "Toe0", "ball"),
    *(
        (f"Hand{finger}{link + 1}", f"Finger{number}{link or ''}", f"{finger}_0{link + 1}")
        for number, finger in enumerate(("Thumb", "Index", "Middle", "Ring", "Pinky"))
        for link in range(3)
    ),
)
_PATTERNS = {
    name: rf"(^|:){name}$|^Bip\d+ {biped}$|(^|_){other}_\d\d+$" for name, biped, other in _TRUNK
} | {
    side + name: rf"(^|:){side}{name}$|^Bip\d+ {side[0]} ?{biped}$|(^|_){other}_{side[0]}(_\d+)?$"
    for side in ("Left", "Right")
    for name, biped, other in _PAIRED
}
_NEEDED = ("Head", *(s + n for s in ("Left", "Right") for n in ("Arm", "Hand", "Leg", "Foot")))
_EYE_RADIUS = 0.012
_LOWERING = {"Shoulder": 22, "Arm": 25}  # degrees


def with_standard_bones(avatar: RiggedMesh) -> RiggedMesh:
    """The avatar on `BONES`. Other bones' weights go to their parents; absent bones are at NaN."""
    standard = np.full(len(avatar.bones), -1)
    positions = np.full((len(BONES), 3), np.nan)
    for index, name in enumerate(BONES):
        for bone, own_name in enumerate(avatar.bones):
            if re.search(_PATTERNS[name], own_name, re.IGNORECASE):
                standard[bone], positions[index] = index, avatar.bone_positions[bone]
                break
        else:
            if name in _NEEDED:
                raise InputError(
                    f"no bone is named as {name} is in a Mixamo, Biped or Renderpeople skeleton"
                )
    standard[standard >= len(JOINTS)] = JOINT["Head"]
    for _ in avatar.bones:
        inherited = np.where(avatar.bone_parents < 0, JOINT["Hips"], standard[avatar.bone_parents])
        standard = np.where(standard < 0, inherited, standard)
    weights = avatar.weights @ np.eye(len(JOINTS), dtype=np.float32)[standard]
    return replace(avatar, bones=list(BONES), bone_positions=positions, weights=weights)


def with_arms_lowered(avatar: RiggedMesh) -> RiggedMesh:
    """Takes a T-pose to an A-pose by the avatar's own skin, which keeps its shoulders' shape."""
    vertices, positions = avatar.vertices.copy(), avatar.bone_positions.copy()
    for side, sign in (("Left", -1), ("Right", 1)):
        reach = positions[JOINT[f"{side}Hand"]] - positions[JOINT[f"{side}Arm"]]
        if abs(reach[0]) < 0.95 * np.linalg.norm(reach):
            continue
        for bone, degrees in _LOWERING.items():
            first, pivot = JOINT[side + bone], positions[JOINT[side + bone]].copy()
            if np.isfinite(pivot).all():
                below = slice(first, JOINT[f"{side}HandThumb3"] + 1)
                turn = Rotation.from_euler("z", sign * degrees, degrees=True)
                share = avatar.weights[:, below].sum(axis=1, keepdims=True)
                vertices += share * (turn.apply(vertices - pivot) + pivot - vertices)
                positions[below] = turn.apply(positions[below] - pivot) + pivot
    return replace(avatar, vertices=vertices, bone_positions=positions)


def body_inside(avatar: RiggedMesh) -> Body:
    """The body under the clothes of an avatar that has the standard bones."""
    found = np.isfinite(avatar.bone_positions[:, 0])
    goals = np.nan_to_num(avatar.bone_positions)
    goals[len(JOINTS) :, 2] += _EYE_RADIUS
    trust = (found * _trust())[:, None]
    joints, keypoints = Probes.joints(), Probes.keypoints()
    eyes = [KEYPOINTS.index("left_eye"), KEYPOINTS.index("right_eye")]

    def bones(body: Body) -> Iterator[Term]:
        points, jacobian = (
            np.concatenate([of_joints, of_keypoints[eyes]])
            for of_joints, of_keypoints in zip(
                joints.linearise(body), keypoints.linearise(body), strict=True
            )
        )
        yield trust * (points - goals), trust[..., None] * jacobian
        yield from priors(body)

    body, _ = solver.solve(Body.t_pose(), bones, steps=10, damping=0.05)
    surface = avatar.faces[~avatar.made_of("hair|opacity|helmet|hat")]
    target = Target.on(avatar.vertices, surface, (limb_hints(avatar.weights), mannequin_hints()))
    return fit_surface(body, target, rounds=10, clothed=True, others=bones)


def _trust() -> Float[np.ndarray, " bones"]:
    """Riggers agree on where a wrist is, and hardly at all on the spine or the collar bones."""
    by_pattern = {"Eye": 2.0, "Spine|Hips|Shoulder": 0.05, "Neck|Head|Thumb1": 0.2, "Hand": 0.8}
    by_pattern[""] = 0.5
    return np.array(
        [next(trust for key, trust in by_pattern.items() if re.search(key, name)) for name in BONES]
    )
