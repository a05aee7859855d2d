"""The skeletons whose motion can be read, and how each one's joints match the mannequin's."""

from dataclasses import dataclass, field

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Skeleton:
    names: dict[str, str]
    """Its joint for each of the mannequin's that it has."""
    axes: dict[str, tuple[Triple, Triple]] = field(default_factory=dict)
    """Up and ahead in a joint's own axes, for a person who stands upright with level feet.

    Only for the joints, by its names, in which these are not those of the world.
    """
    optional: dict[str, str] = field(default_factory=dict)
    """More `names`, which are used if a file has them all."""


def _both_sides(left: str, right: str, **patterns: str) -> dict[str, str]:
    return {
        side + ours: pattern.format(mark)
        for side, mark in (("Left", left), ("Right", right))
        for ours, pattern in patterns.items()
    }


def _same(*names: str) -> dict[str, str]:
    return _both_sides("Left", "Right", **{name: "{}" + name for name in names})


_LIMBS = _same("Shoulder", "Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot", "ToeBase")
_DIGITS = ("Thumb", "Index", "Middle", "Ring", "Pinky")

# fmt: off
MAKEHUMAN = Skeleton(
    {"Hips": "root", "Spine": "spine03", "Spine1": "spine02", "Spine2": "spine01",
     "Neck": "neck02", "Head": "head"}
    | _both_sides(
        "L", "R", Shoulder="clavicle.{}", Arm="upperarm01.{}", ForeArm="lowerarm01.{}",
        Hand="wrist.{}", UpLeg="upperleg01.{}", Leg="lowerleg01.{}", Foot="foot.{}",
        ToeBase="toe1-1.{}",
        **{f"Hand{digit}{part}": f"finger{number}-{part}.{{}}"
           for number, digit in enumerate(_DIGITS, 1) for part in (1, 2, 3)},
    )
)

DAZ = Skeleton(
    {"Hips": "hip", "Spine": "abdomen", "Spine2": "chest", "Neck": "neck", "Head": "head"}
    | _both_sides(
        "l", "r", Shoulder="{}Collar", Arm="{}Shldr", ForeArm="{}ForeArm", Hand="{}Hand",
        UpLeg="{}Thigh", Leg="{}Shin", Foot="{}Foot",
    )
)

CMU = Skeleton(
    {"Hips": "Hips", "Spine": "LowerBack", "Spine1": "Spine", "Spine2": "Spine1", "Neck": "Neck1",
     "Head": "Head"} | _LIMBS,
    # At rest its legs are splayed by 20 degrees, and its feet with them; the toes point down.
    {side + joint: ((x, 0.94, -0.2), (0, 0, 1))
     for side, x in (("Left", -0.34), ("Right", 0.34)) for joint in ("Foot", "ToeBase")},
)

# Its axes lie along its bones, so its rest pose is no human pose; these are from quiet standing.
ACCAD = Skeleton(
    {"Hips": "ToSpine", "Spine": "Spine", "Spine2": "Spine1", "Neck": "Neck", "Head": "Head"}
    | _LIMBS,
    {
        "Spine": ((0.98, 0.16, -0.06), (-0.14, 0.94, 0.32)),
        "Spine1": ((1, 0.05, 0), (0, 1, 0)),
        "Neck": ((0.88, 0.44, 0.13), (0.46, -0.81, -0.36)),
        "Head": ((0.99, 0, -0.11), (0.11, 0.08, 0.99)),
        "LeftShoulder": ((0.85, 0, -0.52), (0, 1, 0)),
        "RightShoulder": ((0.71, 0.04, 0.71), (0, 1, 0)),
        **{f"Right{joint}": ((0, 1, 0), (0, 0, -1)) for joint in ("Arm", "ForeArm", "Hand")},
    },
)

MIXAMO = Skeleton(
    {name: name for name in ("Hips", "Spine", "Spine1", "Spine2", "Neck", "Head")} | _LIMBS,
    optional=_same(*(f"Hand{digit}{part}" for digit in _DIGITS for part in (1, 2, 3))),
)
# fmt: on

SKELETONS = {"MakeHuman": MAKEHUMAN, "DAZ": DAZ, "CMU": CMU, "ACCAD": ACCAD, "Mixamo": MIXAMO}
