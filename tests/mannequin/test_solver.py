import numpy as np
import pytest
from mannequin.bodies import random_body

from oahuman.mannequin import Body, Mannequin
from oahuman.mannequin.solver import SHAPE, UNKNOWNS, Probes, pose_prior, solve, stepped

MANNEQUIN = Mannequin.load()
SOME = np.arange(0, len(MANNEQUIN.template), 20)
PROBES = {
    "vertices": (lambda: Probes.vertices(SOME), lambda posed: posed.vertices[SOME]),
    "joints": (Probes.joints, lambda posed: posed.joints),
    "keypoints": (Probes.keypoints, lambda posed: posed.keypoints),
}


@pytest.mark.parametrize("kind", PROBES)
def test_jacobians_match_finite_differences(kind):
    (probes, pick), body = PROBES[kind], random_body(1)
    points, jacobian = probes().linearise(body)
    # A probe that blends vertices blends their changes of shape too, which is not quite exact.
    slack = 2e-3 if kind == "keypoints" else 1e-4
    np.testing.assert_allclose(points, pick(MANNEQUIN.pose(body)), atol=slack)
    for unknown, step in enumerate(0.01 * np.eye(UNKNOWNS)):
        ahead, behind = (pick(MANNEQUIN.pose(stepped(body, way))) for way in (step, -step))
        np.testing.assert_allclose(jacobian[..., unknown], (ahead - behind) / 0.02, atol=5 * slack)


def toward(goal):
    probes, wanted = Probes.vertices(SOME), MANNEQUIN.pose(goal).vertices[SOME]

    def residuals(body):
        points, jacobian = probes.linearise(body)
        yield points - wanted, jacobian

    return residuals


def test_solving_recovers_a_pose_and_a_shape():
    goal = random_body(2, radians=0.2)
    found, cost = solve(Body.t_pose(), toward(goal), steps=25)
    apart = MANNEQUIN.pose(found).vertices - MANNEQUIN.pose(goal).vertices
    assert np.linalg.norm(apart, axis=1).mean() < 5e-4 and cost < 1e-4
    np.testing.assert_allclose(found.shape[:4], goal.shape[:4], atol=0.1)


def test_what_is_not_free_stays():
    free, start = np.ones(UNKNOWNS, bool), Body.t_pose()
    free[SHAPE] = False
    found, _ = solve(start, toward(random_body(2)), steps=3, free=free)
    assert not found.shape.any() and not np.allclose(found.rotations, start.rotations)


def test_the_pose_prior_pulls_to_its_pose():
    goal = random_body(3).rotations
    found, _ = solve(random_body(4), lambda body: [pose_prior(body, goal, np.ones(3))], steps=6)
    np.testing.assert_allclose(found.rotations, goal, atol=1e-5)
