import numpy as np
from product import doubles
from scipy.spatial.transform import Rotation

from oahuman.camera import Camera
from oahuman.export.placement import place

CAMERA = Camera.looking_at(np.array([0.0, 1.6, 5.0]), np.array([0.0, 0.8, 0.0]), 600, 640, 480)


def estimated(position, size, tilt):
    """Somebody at `position`, alone in a world of their own, with errors in size and in tilt."""
    character = doubles.character().grounded().moved(np.array(position, float))
    turn = Rotation.from_euler("xy", [tilt, 10 * position[0]], degrees=True).as_matrix()
    world_to_camera = np.eye(4)
    world_to_camera[:3, :3] = CAMERA.rotation @ turn.T
    camera = Camera(CAMERA.intrinsics, world_to_camera, 640, 480)
    return character.moved(-size * turn @ CAMERA.eye, size, turn), camera


def test_people_keep_their_place_in_the_photo_and_come_to_one_floor():
    people = [((-1, 0, 0), 1.06, 2), ((1, 0, -2), 0.95, 3), ((0, 0, 1), 1.0, -1)]
    characters, cameras = zip(*(estimated(*person) for person in people), strict=True)
    placed, camera = place(characters, cameras)
    for now, before, own in zip(placed, characters, cameras, strict=True):
        seen = camera.project(now.joints) - own.project(before.joints)
        assert np.abs(seen[:, :2]).max() < 1e-3
        assert -1e-6 < now.lowest < 0.02
    assert camera.eye[2] > 3 and np.allclose(camera.rotation, CAMERA.rotation, atol=0.03)


def test_somebody_on_a_table_stays_there():
    people = [((-1, 0, 0), 1.0, 0), ((1, 0, -1), 1.03, 0), ((0, 0.8, -0.5), 1.0, 0)]
    placed, _ = place(*zip(*(estimated(*person) for person in people), strict=True))
    assert np.allclose([one.lowest for one in placed], [0, 0, 0.8], atol=0.05)
    assert abs(placed[2].scale - 1) < 1e-3


def test_one_person_is_a_scene_too():
    (placed,), _ = place(*zip(estimated((0, 0, 0), 1.0, 0), strict=True))
    assert abs(placed.lowest) < 1e-6 and abs(placed.scale - 1) < 1e-3
