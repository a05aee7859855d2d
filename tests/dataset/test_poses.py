from collections import Counter

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from oahuman.animation.limbs import LEFT_ARM
from oahuman.animation.rotations import AHEAD
from oahuman.dataset.poses.activities import ACTIVITIES
from oahuman.dataset.poses.arms import ARMS
from oahuman.dataset.poses.kinematics import tilt, turn
from oahuman.dataset.poses.library import Clip, PoseLibrary
from oahuman.dataset.poses.posture import Posture
from oahuman.dataset.poses.recorded import activity_of
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, SHAPES, Mannequin, Part
from oahuman.mesh import vertex_normals

MEAN = np.zeros(SHAPES)


def posed(count, library=None, **choices):
    rng, library = np.random.default_rng(0), library or PoseLibrary()
    bodies = (library.draw(rng, rng.normal(size=SHAPES), **choices) for _ in range(count))
    return [Mannequin.load().pose(body) for body in bodies]


def test_rotations_match_scipy():
    expected = Rotation.from_euler("YXZ", [20, 50, -70], degrees=True)
    np.testing.assert_allclose(tilt(50, 20, -70), expected.as_matrix(), atol=1e-9)
    vector = expected.as_rotvec(degrees=True)
    np.testing.assert_allclose(turn(vector, np.linalg.norm(vector)), tilt(50, 20, -70), atol=1e-9)


def test_the_mannequin_reaches_where_the_stand_in_does():
    posture = Posture(np.random.default_rng(1).normal(size=SHAPES))
    target = np.array([0.1, 0.2, 0.3])
    posture.reach(LEFT_ARM, target, -AHEAD)
    joints = Mannequin.load().pose(posture.body()).joints
    np.testing.assert_allclose(joints[LEFT_ARM.end] - joints[0], target, atol=0.003)


@pytest.mark.parametrize("legs", ACTIVITIES)
def test_every_activity_rests_on_the_ground(legs):
    for pose in posed(6, legs=legs):
        np.testing.assert_allclose(np.linalg.det(pose.rotations), 1, atol=1e-4)
        assert abs(pose.vertices[:, 1].min()) < 0.02


def test_the_same_seed_gives_the_same_poses():
    for one, other in zip(posed(5), posed(5), strict=True):
        np.testing.assert_array_equal(one.vertices, other.vertices)


def test_activities_are_weighted_as_photos_have_them():
    rng = np.random.default_rng(0)
    counts = Counter(PoseLibrary.choose_legs(rng) for _ in range(3000))
    assert counts["standing"] / 3000 == pytest.approx(0.45, abs=0.03)
    everyday = {PoseLibrary.choose_legs(rng, everyday=True) for _ in range(300)}
    assert everyday == {"standing", "walking", "sitting"}


def test_standing_people_are_balanced_on_a_flat_foot():
    feet = [JOINT["LeftFoot"], JOINT["RightFoot"]]
    for pose in posed(40, legs="standing", arms="hanging"):
        corners = pose.vertices[Mannequin.load().faces]
        volumes = np.linalg.det(corners)
        centre = volumes @ corners.sum(axis=1) / (4 * volumes.sum())
        soles = pose.vertices[pose.vertices[:, 1] < 0.025]
        assert (soles.min(axis=0) < centre)[::2].all() and (centre < soles.max(axis=0))[::2].all()
        assert pose.rotations[feet, 1, 1].max() > np.cos(np.radians(3))


@pytest.mark.parametrize("arms", ARMS)
def test_forearms_and_hands_stay_out_of_the_body(arms):
    mannequin = Mannequin.load()
    limbs = np.isin(mannequin.parts, [Part.LEFT_FOREARM, Part.LEFT_HAND])
    trunk = ~np.isin(mannequin.parts, range(Part.LEFT_UPPER_ARM, Part.RIGHT_HAND + 1))
    for pose in posed(3, legs="sitting" if arms in ("lap", "knees") else "standing", arms=arms):
        skin, probes = pose.vertices[trunk], pose.vertices[limbs][::5]
        normals = vertex_normals(pose.vertices, mannequin.faces)[trunk]
        distances, nearest = cKDTree(skin).query(probes)
        depths = np.einsum("nc,nc->n", skin[nearest] - probes, normals[nearest])
        close = distances < 0.15  # the normal of a far vertex says nothing
        assert not (close & (depths > 0.02) & (depths > 0.8 * distances)).any()


def test_crossed_arms_put_each_hand_on_the_other_side():
    for pose in posed(10, legs="standing", arms="crossed"):
        chest = JOINT["Spine2"]
        across = (pose.joints - pose.joints[chest]) @ pose.rotations[chest][:, 0]
        assert across[JOINT["LeftHandMiddle1"]] < 0 < across[JOINT["RightHandMiddle1"]]


@pytest.mark.parametrize("legs", ["standing", "floor", "kneeling", "lying"])
def test_a_frame_is_told_by_its_geometry(legs):
    rng, posture, told = np.random.default_rng(0), Posture(MEAN), Counter()
    for _ in range(20):
        posture.set(slice(None), PoseLibrary().draw(rng, MEAN, legs=legs).rotations)
        told[activity_of(posture, "unnamed")] += 1
    assert told[legs] >= 13


def test_recorded_frames_are_drawn_and_mirrored():
    kick = Posture(MEAN)
    kick.set(JOINT["LeftUpLeg"], tilt(-120))
    library = PoseLibrary([Clip("kick", "test", np.tile(kick.local, (50, 1, 1, 1)))])
    poses = posed(30, library, legs="action")
    for foot in "LeftFoot", "RightFoot":
        assert any(pose.joints[JOINT[foot], 1] > pose.joints[0, 1] for pose in poses)


def test_an_unknown_activity_is_named():
    with pytest.raises(InputError, match="juggling"):
        PoseLibrary().draw(np.random.default_rng(0), MEAN, arms="juggling")
