import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oahuman.body.stance import Gravity
from oahuman.camera import UP
from oahuman.fusion.gravity import common_up, up_term
from oahuman.mannequin import Body, solver

DOUBT = np.radians([[4, 0, 0], [0, 0, 1]])


def turned(axis, degrees):
    turn = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    return Body.t_pose().moved(turn, np.zeros(3))


@pytest.mark.parametrize("side", [Gravity(UP, DOUBT), Gravity.known(UP)])
def test_the_roll_of_a_side_view_settles_the_pitch_of_the_front(side):
    front, gravity = turned("x", 6), Gravity(UP, DOUBT)
    up = common_up([front, turned("y", 90)], [gravity, side])
    assert np.degrees(np.arccos(up @ UP)) < 0.5
    levelled, _ = solver.solve(front, up_term(up, gravity), 5, solver.unknowns([0]))
    assert np.degrees(np.arccos(levelled.rotations[0, 1, 1])) < 0.5
