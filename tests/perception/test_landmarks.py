import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.perception.details import DetailEstimator
from oahuman.perception.landmarks import Square
from oahuman.perception.pose import Pose, distance_to, on_heat


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("size", [32, 128])
def test_a_turned_crop_maps_back_to_the_picture(mirrored, size):
    picture = np.zeros((120, 160), np.uint8)
    picture[40:50, 90:100] = 255
    square = Square(np.array([80.0, 60.0]), 100.0, np.array([1.0, -2.0]), mirrored)
    crop = np.asarray(square.cut(Image.fromarray(picture), size))
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    unit = np.array([np.average(x, weights=crop), np.average(y, weights=crop)])
    assert square.to_picture(unit) == pytest.approx([95, 45], abs=0.4)


def test_distances_match_a_full_search():
    rng = np.random.default_rng(0)
    mask, xy = rng.random((30, 40)) < 0.02, rng.integers(-12, 50, (60, 2))
    exact = np.linalg.norm(np.argwhere(mask)[None, :, ::-1] - xy[:, None], axis=2).min(axis=1)
    assert distance_to(mask, xy + 0.5, 6) == pytest.approx(np.minimum(exact, 6))


def test_landmarks_move_only_to_a_high_peak_nearby():
    heat = np.zeros((64, 64, 3))
    heat[20, 33] = 0.9, 0.3, 0.9
    start = np.array([[31.0, 21], [31, 21], [10, 50]])
    unit, peaks = on_heat(start / 64, heat)
    assert unit * 64 == pytest.approx(np.array([[33, 20], [31, 21], [10, 50]]))
    assert peaks == pytest.approx([0.9, 0.3, 0])


@pytest.mark.parametrize("degrees", [-40, 40])
def test_a_turned_hand_is_as_deep_as_the_mannequins(degrees):
    posed, faces = Mannequin.load().pose(Body.t_pose()), Mannequin.load().faces
    turn = Rotation.from_euler("xzy", [-90, -90, degrees], degrees=True)
    digits = ("Thumb", "Index", "Middle", "Ring", "Pinky")
    hand = [JOINT[f"LeftHand{digit}{n}"] for digit in digits for n in "123"]
    vertices, joints = (
        700 * turn.apply(points - posed.joints[hand].mean(axis=0)) + [160, 160, 3000]
        for points in (posed.vertices, posed.joints)
    )
    fragments = mesh.rasterize(vertices, faces, 320, 320)
    facing = np.abs(fragments.interpolate(mesh.vertex_normals(vertices, faces), faces)[..., 2:])
    pixels = np.where(fragments.mask[..., None], (0.4 + 0.6 * facing) * [225, 170, 140], 60)
    arm = [JOINT[f"Left{name}"] for name in ("ForeArm", "Hand", "HandPinky1", "HandIndex1")]
    landmarks = np.zeros((33, 3))
    landmarks[[13, 15, 17, 19]] = np.column_stack([joints[arm, :2], np.ones(4)])

    found = DetailEstimator().hands(pixels.astype(np.uint8), fragments.mask, Pose(landmarks, 1))
    depths = found["left"][1:].reshape(5, 4, 3)[:, :3, 2].ravel()  # without the tips
    assert np.polyfit(joints[hand, 2], depths, 1)[0] == pytest.approx(1, abs=0.4)
