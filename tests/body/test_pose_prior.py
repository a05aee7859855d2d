import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oahuman.body.anatomy import relaxed
from oahuman.body.pose_prior import PosePrior, PosePriorConfig
from oahuman.camera import UP
from oahuman.dataset.poses.library import PoseLibrary
from oahuman.dataset.sources.skeletons import lift
from oahuman.mannequin import JOINT, SHAPES, Body, Mannequin, solver
from oahuman.training.pose_prior import fit_mixture

KNOWN = np.full((2, 6), 0.1)


def crouching(degrees):
    rotations = relaxed().copy()
    for side in ("Left", "Right"):
        for name, sign in ("UpLeg", -1), ("Leg", 1):
            turn = Rotation.from_euler("x", sign * degrees, degrees=True)
            rotations[JOINT[side + name]] = turn.as_matrix()
    return Body(np.zeros(SHAPES), rotations, np.zeros(3))


def test_standing_and_sitting_are_likelier_than_hovering_whatever_the_heading():
    prior = PosePrior.load()
    standing, hovering, sitting = (prior.cost(crouching(it), UP, KNOWN) for it in (3, 45, 85))
    assert max(standing, sitting) < hovering
    turned = crouching(3).moved(Rotation.from_euler("y", 2).as_matrix(), np.ones(3))
    assert prior.cost(turned, UP, KNOWN) == pytest.approx(standing, abs=1e-3)


def test_hidden_legs_straighten_under_the_shipped_prior_alone():
    def knees_ahead(prior):
        start, hidden = crouching(25), np.array([[0] * 6, [0, 0, 1, 1, 1, 1]])
        term = prior.term(start, UP, KNOWN + 0.3 * hidden, 10.0 * hidden)
        legs = [JOINT[side + name] for side in ("Left", "Right") for name in ("UpLeg", "Leg")]
        body = solver.solve(start, term, 8, solver.unknowns(legs))[0]
        return Mannequin.load().skeleton(body)[0][[JOINT["LeftLeg"], JOINT["RightLeg"]], 2].mean()

    assert knees_ahead(PosePrior.load()) < 0.1 < knees_ahead(PosePrior(PosePriorConfig()))


def test_a_mixture_finds_two_clusters():
    rng = np.random.default_rng(0)
    samples = np.vstack([rng.normal(-1, 0.2, (300, 2)), rng.normal(1, 0.2, (100, 2))])
    log_weights, means, _ = fit_mixture(samples, 2, rng)
    np.testing.assert_allclose(np.sort(np.exp(log_weights)), [0.25, 0.75], atol=0.01)
    np.testing.assert_allclose(np.sort(means[:, 0]), [-1, 1], atol=0.05)


def test_lifting_recovers_poses_from_their_pictures():
    rng, library, mannequin = np.random.default_rng(0), PoseLibrary(), Mannequin.load()
    bodies = [library.draw(rng, np.zeros(SHAPES), everyday=True) for _ in range(160)]
    points = np.array([mannequin.pose(body).keypoints[:17] for body in bodies[:10]])
    skeletons = np.dstack([200 * points[..., :2] * [1, -1], np.ones((10, 17))])
    lifted = np.array(
        [mannequin.pose(it).keypoints[:17] for it in lift(skeletons, bodies[10:], rng)]
    )
    gaps = np.linalg.norm(np.diff(lifted - points, axis=1), axis=2)
    assert np.median(gaps) < 0.08
