import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oahuman.evaluation.metrics.heads import Similarity, aligned, landmark_error, millimetres
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.mannequin import Mannequin


def test_a_face_that_was_turned_moved_and_scaled_is_aligned_again():
    it = Mannequin.load()
    head = Shell.of(it.canonical, it.faces[it.canonical[it.faces[:, 0], 1] > 1.48])
    nose = np.array([0, 1.58, 0.16])
    face = head.samples[np.linalg.norm(head.samples - nose, axis=1) < 0.08][::5]
    change = 1.06 * Rotation.from_rotvec([0.05, -0.08, 0.03]).as_matrix()
    moved = head.moved(Similarity(change, nose - change @ nose + 0.004))
    fit = aligned(moved, face, Similarity(np.eye(3), np.zeros(3)))
    assert millimetres(face, moved) > 2 and millimetres(face, moved.moved(fit)) < 0.1


def test_the_landmarks_error_is_in_percent_of_the_eyes_distance():
    photo = np.zeros((468, 3))
    photo[263, 0] = 200
    assert landmark_error(photo + [3, 4, 50], photo) == pytest.approx(2.5)
