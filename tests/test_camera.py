import numpy as np
import pytest

from oahuman.camera import Camera, FieldFrame, pinhole

EYE = np.array([1.0, 1.5, 3.0])
CAMERA = Camera.looking_at(EYE, np.array([0.0, 1.0, 0.0]), 300.0, 160, 120)
POINTS = np.random.default_rng(0).uniform([-0.4, 0, -0.2], [0.4, 1.8, 0.2], (400, 3))


def test_pixels_run_right_and_down_from_the_corner():
    camera = Camera.looking_at(np.array([0.0, 0, 2]), np.zeros(3), 100.0, 80, 60)
    seen = camera.project(np.array([[0.0, 0, 0], [0.2, 0, 0], [0, 0.2, 1]]))
    np.testing.assert_allclose(seen, [[40, 30, 2], [50, 30, 2], [40, 10, 1]])


def test_projection_is_that_of_the_matrices_and_can_be_undone():
    expected = np.array(
        [CAMERA.intrinsics @ (CAMERA.world_to_camera @ [*p, 1])[:3] for p in POINTS]
    )
    expected[:, :2] /= expected[:, 2:]
    seen = CAMERA.project(POINTS.reshape(20, 20, 3))
    np.testing.assert_allclose(seen, expected.reshape(20, 20, 3))
    np.testing.assert_allclose(CAMERA.unproject(seen).reshape(-1, 3), POINTS, atol=1e-12)
    np.testing.assert_allclose(CAMERA.eye, EYE)


def test_view_axes_point_right_up_and_at_the_viewer():
    from_the_side = Camera.looking_at(np.array([2.0, 0, 0]), np.zeros(3), 100.0, 80, 60)
    axes = np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]])
    np.testing.assert_allclose(from_the_side.to_view(axes), np.eye(3), atol=1e-12)
    np.testing.assert_allclose(CAMERA.from_view(CAMERA.to_view(POINTS)), POINTS, atol=1e-12)


def test_framing_centres_the_points_and_fills_the_picture():
    rows = Camera.framing(POINTS, EYE, 200, 200, fill=0.8).project(POINTS)[:, 1]
    assert np.abs(rows - 100).max() == pytest.approx(80)
    assert (rows.min() + rows.max()) / 2 == pytest.approx(100, abs=1)


def test_an_orbit_keeps_its_scale():
    front, side = (Camera.orbiting(POINTS, yaw, 100, 200) for yaw in (0, 90))
    assert front.eye[2] > 10 and side.eye[0] > 10 and front.focal == side.focal
    assert np.ptp(side.project(POINTS)[:, 1]) == pytest.approx(180, rel=0.01)


def test_resizing_scales_pixels_and_moving_keeps_them():
    seen, offset = CAMERA.project(POINTS), np.array([0.3, -2.0, 1.0])
    np.testing.assert_allclose(CAMERA.resized(320, 60).project(POINTS), seen * [2, 0.5, 1])
    moved = CAMERA.moved(offset, 1.5).project(1.5 * POINTS + offset)
    np.testing.assert_allclose(moved, seen * [1, 1, 1.5])


@pytest.mark.parametrize("focal", [150.0, 700.0])
def test_warping_puts_a_spot_where_the_other_camera_sees_it(focal):
    other = Camera.looking_at(EYE, np.array([0.2, 1.1, 0.0]), focal, 200, 200)
    picture = np.zeros((120, 160), np.uint8)
    picture[46:54, 86:94] = 255
    warped = CAMERA.warp(picture, other)
    middle = (np.indices(warped.shape)[::-1] * warped).sum(axis=(1, 2)) / warped.sum() + 0.5
    expected = other.project(CAMERA.unproject(np.array([90.0, 50.0, 1.0])))[:2]
    np.testing.assert_allclose(middle, expected, atol=0.1)


def test_warping_invents_no_labels_and_nothing_outside_the_frame():
    wider = Camera(pinhole(170.0, 160, 120), CAMERA.world_to_camera, 160, 120)
    labels = np.random.default_rng(0).choice(np.array([2, 200], np.uint8), (120, 160))
    warped = CAMERA.warp(labels, wider, smooth=False)
    assert set(np.unique(warped)) == {0, 2, 200}
    assert (warped > 0).mean() == pytest.approx((170 / 300) ** 2, abs=0.01)


def test_a_fields_cube_holds_the_body_and_its_rays_run_along_z():
    frame = FieldFrame.around(POINTS, EYE, 64)
    cube = frame.to_cube(POINTS)
    assert 0.8 < np.abs(cube).max() < 0.95
    np.testing.assert_allclose(frame.from_cube(cube), POINTS, atol=1e-12)
    np.testing.assert_allclose(frame.resized(256).to_cube(POINTS), cube, atol=1e-12)
    nearer = frame.to_cube(POINTS + 0.1 * (EYE - POINTS)) - cube
    assert np.abs(nearer[:, :2]).max() < 1e-9 and nearer[:, 2].min() > 0
    assert np.corrcoef(cube[:, 1], POINTS[:, 1])[0, 1] > 0.95


@pytest.mark.parametrize("distance", [0.3, 0.5, 3.0])
def test_a_field_holds_the_whole_body_from_close_to_its_face(distance):
    body = np.random.default_rng(0).uniform((-0.25, 0, -0.1), (0.25, 1.75, 0.1), (2000, 3))
    frame = FieldFrame.around(body, np.array([0, 1.6, distance]), 256)
    assert frame.camera.focal > 20 and np.abs(frame.to_cube(body)).max() < 1.01
