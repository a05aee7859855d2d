"""Poses to train and test on, weighted as photos have them.

Recorded clips are few and mostly dance, so most poses are made from ranges of angles (`posing`),
and recorded ones are mirrored, blended, jittered and given other arms.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman.dataset.poses.activities import ACTIVITIES, BOTH_ARMS, Activity, choose
from oahuman.dataset.poses.arms import ARMS
from oahuman.dataset.poses.build import joints_named
from oahuman.dataset.poses.clearance import CLOTHES, clear_left_arm, clear_left_leg
from oahuman.dataset.poses.hands import FINGERS, Grip, set_left_fingers
from oahuman.dataset.poses.kinematics import Matrices
from oahuman.dataset.poses.legs import replant
from oahuman.dataset.poses.posture import CHEST, HIPS, SPINE, Posture, mirrored
from oahuman.dataset.poses.recorded import activity_of
from oahuman.errors import InputError
from oahuman.mannequin import JOINTS, SHAPES, Body

SKELETONS = "skeletons.train"
"""The source of poses that were lifted from real photos' skeletons."""
LIFTED_SHARE = 0.45

_LEFT_ARM = joints_named("LeftShoulder", "LeftArm", "LeftForeArm", "LeftHand")
_RIGHT_ARM = ("RightArm", "RightForeArm", "RightHand")
_JITTER = np.radians(
    [
        [0.0 if "Hand" in name and name[-1].isdigit() else 3.0 if "Arm" in name else 1.2]
        for name in JOINTS
    ]
)
_ANY_BACK = ("sitting", "action", "crouching", "kneeling")
"""Activities that can take the spine of a recorded dancer or fighter."""
_PLENTY = 12
"""With this many frames of an activity, half of its recorded share is used."""
_TOLERANCE = 0.02
"""Metres of lacking clearance at which an arm is drawn again."""
_TRIES = 3
_LIKENESS = 0.85
"""The correlation between two arms that do the same."""


@dataclass(frozen=True, eq=False)
class Clip:
    """Recorded poses as the mannequin's local rotations, each facing +Z."""

    name: str
    source: str
    rotations: Float[np.ndarray, "frames joints 3 3"]


class PoseLibrary:
    """Draws poses; it needs no clips, and is wider with them."""

    def __init__(self, clips: Iterable[Clip] = ()) -> None:
        posture = Posture(np.zeros(SHAPES))
        self._frames: dict[str, list[np.ndarray]] = defaultdict(list)
        weights = defaultdict(list)
        self.lifted: list[Matrices] = []
        for clip in clips:
            if clip.source == SKELETONS:
                self.lifted.extend(clip.rotations)
                continue
            vectors = Rotation.from_matrix(clip.rotations.reshape(-1, 3, 3)).as_rotvec()
            for rotations, frame in zip(
                clip.rotations, vectors.reshape(-1, len(JOINTS), 3), strict=True
            ):
                posture.set(slice(None), rotations)
                activity = activity_of(posture, clip.name)
                self._frames[activity].append(frame)
                # A long clip should not drown the single poses.
                weights[activity].append(len(clip.rotations) ** -0.5)
        self._bounds = {name: np.cumsum(each) / sum(each) for name, each in weights.items()}

    @staticmethod
    def choose_legs(rng: np.random.Generator, everyday: bool = False) -> str:
        """An activity as `draw` would choose it; pass it on as `legs` to know what is drawn."""
        shares = {name: it.share for name, it in ACTIVITIES.items() if it.everyday or not everyday}
        return choose(shares, rng)

    def draw(
        self,
        rng: np.random.Generator,
        shape: Float[np.ndarray, " shapes"],
        everyday: bool = False,
        legs: str | None = None,
        arms: str | None = None,
    ) -> Body:
        """A pose that faces about +Z, with its lowest point near y = 0.

        `everyday` keeps to standing, walking and sitting. `legs` names one of `ACTIVITIES`, and
        `arms` one of `ARMS` for both arms.
        """
        for name, known in (legs, ACTIVITIES), (arms, ARMS):
            if name is not None and name not in known:
                raise InputError(f"No activity is called {name!r}; there are {', '.join(known)}.")
        if self.lifted and not (everyday or legs or arms) and rng.random() < LIFTED_SHARE:
            return self._real(Posture(shape), rng)
        legs = legs or self.choose_legs(rng, everyday)
        activity, posture = ACTIVITIES[legs], Posture(shape)

        count = len(self._frames.get(legs, ()))
        recorded = rng.random() < activity.recorded * count / (count + _PLENTY)
        if recorded:
            posture.set(slice(None), self._recorded(legs, rng))
            if legs == "standing":
                replant(posture)
        else:
            activity.make(posture, rng)
            if legs in _ANY_BACK and "action" in self._frames and rng.random() < 0.25:
                posture.set(SPINE, self._recorded("action", rng)[SPINE])
        clear_left_leg(posture)
        if rng.random() < 0.5:
            posture.mirror()

        own_arms = recorded and arms is None and rng.random() < activity.own_arms
        first = None if own_arms else arms or choose(activity.arms, rng)
        second = first
        if first and not arms and rng.random() > BOTH_ARMS.get(first, 0.0):
            second = _one_handed(activity, rng)
        if not own_arms or activity.everyday:
            _turn_head(posture, first, rng)
        self._pose_arms(posture, (first, second), activity if arms is None else None, rng)
        if rng.random() < 0.5:
            posture.mirror()
        return posture.body()

    def _real(self, posture: Posture, rng: np.random.Generator) -> Body:
        """A lifted pose, with its limbs clear of this build."""
        posture.set(slice(None), self.lifted[rng.integers(len(self.lifted))])
        clear_left_leg(posture)
        self._pose_arms(posture, (None, None), None, rng)
        if rng.random() < 0.5:
            posture.mirror()
        return posture.body()

    def _recorded(self, activity: str, rng: np.random.Generator) -> Matrices:
        """A frame, moved a little toward another of its kind, jittered and perhaps mirrored."""
        one, other = (
            self._frames[activity][i] for i in self._bounds[activity].searchsorted(rng.random(2))
        )
        change = other - one
        # Rotation vectors blend well only while they are near each other.
        share = rng.uniform(0, 0.25) * (np.abs(change).max(axis=1, keepdims=True) < 1.5)
        share[~one.any(axis=1)] = 0  # joints that the clip lacks
        if activity in ("lying", "floor", "kneeling"):  # these would lose touch with the ground
            share[HIPS] = 0
        vectors = one + share * change + _JITTER * rng.normal(size=one.shape)
        rotations = Rotation.from_rotvec(vectors).as_matrix()
        return mirrored(rotations) if rng.random() < 0.5 else rotations

    def _pose_arms(
        self,
        posture: Posture,
        names: tuple[str | None, str | None],
        others: Activity | None,
        rng: np.random.Generator,
    ) -> None:
        """Pose one arm, then the other clear of it; a name of None keeps the arm as it is.

        An arm that cannot get clear is drawn again, from what `others` offers if it is given.
        """
        lenders = [name for name in ("standing", "action", "sitting") if name in self._frames]
        lent = None
        if lenders and "recorded" in names:
            lent = self._recorded(lenders[rng.integers(len(lenders))], rng)
        # Crossed arms tuck their hands under each other, where flesh gives way.
        other_arm = ("RightForeArm",) if "crossed" in names else _RIGHT_ARM
        noise = rng.normal(size=12)
        for is_second, name in zip((False, True), names, strict=True):
            likeness = _LIKENESS if names[0] == names[1] else 0.0
            for _ in range(_TRIES):
                noise = likeness * noise + (1 - likeness**2) ** 0.5 * rng.normal(size=len(noise))
                if name == "recorded" and lent is not None:
                    posture.set(_LEFT_ARM, (mirrored(lent) if is_second else lent)[_LEFT_ARM])
                    name = None
                if name is None:
                    gap = CLOTHES
                    _fill_in_fingers(posture, rng)
                else:
                    arm = ARMS["loose" if name == "recorded" else name]
                    gap = arm.gap
                    arm.place(posture, noise, is_second)
                    set_left_fingers(posture, arm.grips[rng.integers(len(arm.grips))], rng)
                if clear_left_arm(posture, other_arm if is_second else (), gap) < _TOLERANCE:
                    break
                if others and BOTH_ARMS.get(name or "", 0.0) < 1:
                    name = _one_handed(others, rng)
            posture.mirror()


def _one_handed(activity: Activity, rng: np.random.Generator) -> str:
    """What an arm does while the other is busy: more often the commonest things."""
    return choose(
        {name: w**1.5 for name, w in activity.arms.items() if BOTH_ARMS.get(name, 0.0) < 0.8}, rng
    )


def _fill_in_fingers(posture: Posture, rng: np.random.Generator) -> None:
    """Most captures have no fingers."""
    if np.abs(posture.local[FINGERS] - np.eye(3)).max() < 0.01:
        set_left_fingers(posture, Grip.RELAXED if rng.random() < 0.6 else Grip.HOLDING, rng)


def _turn_head(posture: Posture, arms: str | None, rng: np.random.Generator) -> None:
    """People keep their gaze about level as the chest tilts, and look at what they hold."""
    left, up, ahead = posture.world[CHEST, 1]
    chest_pitch = np.degrees(np.arctan2(-ahead, abs(up)))
    chest_roll = np.degrees(np.arcsin(np.clip(left, -0.3, 0.3)))
    pitch, yaw = rng.normal(3, 9), rng.normal(0, 32 if rng.random() < 0.5 else 10)
    if arms == "texting" or (arms in ("holding", "table", "lap") and rng.random() < 0.4):
        pitch, yaw = rng.normal(26, 9), yaw / 3
    pitch = min(max(pitch - 0.6 * chest_pitch, -42), 48)
    posture.look(pitch, min(max(yaw, -72), 72), rng.normal(-0.6 * chest_roll, 5.5))
