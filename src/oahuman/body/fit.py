"""Fits the mannequin to everything that is known of a person, from each of a few hypotheses."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool
from scipy.spatial.transform import Rotation

from oahuman.body import anatomy, hypotheses, landmarks
from oahuman.body.estimate import Estimate
from oahuman.body.outline import Outline
from oahuman.body.pose_prior import ENDS, STARTS, PosePrior, Spreads
from oahuman.body.settings import FitSettings
from oahuman.body.stance import Gravity, Stance, Vector, bent_knees
from oahuman.body.terms import Residuals, together
from oahuman.camera import Camera
from oahuman.mannequin import JOINT, JOINTS, LIMBS, Body, solver
from oahuman.mannequin.solver import Term
from oahuman.records import Observation

_FINGERS = np.setdiff1d(np.arange(len(JOINTS)), LIMBS)
_SHINS = np.isin(ENDS, [JOINT["LeftFoot"], JOINT["RightFoot"]])
_TRIAL_SIGMA = 0.1  # of a bone's direction, after a few steps
_SEEN_TO_UNSEEN = (0.04, 0.1)  # a joint's spread, in metres
_DAMPING = 0.03  # with so few steps to a round, none should be lost to overshooting
_FINGER_STIFFNESS, _WRIST_STIFFNESS = 1.2, 4.0  # for each radian


class Fit:
    """All that is known of one person. Bodies are in the world of `camera`, with any up."""

    def __init__(
        self,
        estimate: Estimate,
        observation: Observation,
        outline: Outline,
        camera: Camera,
        gravity: Gravity,
        settings: FitSettings,
    ) -> None:
        self.estimate, self.observation, self.outline = estimate, observation, outline
        self.camera, self.gravity, self.settings = camera, gravity, settings

    def whole(self, prior: PosePrior, height: float | None = None) -> tuple[Body, Vector]:
        """The body's pose, shape and place, and the way up."""
        estimate, settings = self.estimate, self.settings
        starts = [hypotheses.body_of(estimate, g) for g in range(len(estimate.rotations))]
        pixel = hypotheses.pixel_size(starts[0], estimate)
        shape = settings.shape_believed * estimate.shape
        shared = together(
            self.sightings(pixel),
            anatomy.joint_limits,
            anatomy.clearance_term(starts[0]),
            lambda body: [solver.shape_prior(body, shape, settings.shape**0.5)],
            *([] if height is None else [anatomy.stature_term(height)]),
        )
        free = solver.unknowns(LIMBS, solver.SHAPE, solver.TRANSLATION)
        up, (hidden, sigmas) = self.gravity.up, _doubts(estimate, pixel)
        handicaps = -2 * np.log(estimate.chances + 1e-3)
        # The median of hidden legs lies between standing and sitting, and so has no lead.
        median = np.interp(hidden[_SHINS].min(), [0, 1], [-settings.median_lead, handicaps.max()])
        handicaps = np.append(median, handicaps)
        trials = []
        for hypothesis, start in enumerate(starts):
            terms = together(shared, hypotheses.axis_term(estimate, hypothesis, settings))
            body, cost = solver.solve(start, terms, settings.trial_steps, free, _DAMPING)
            cost += prior.cost(body, up, np.full_like(sigmas, _TRIAL_SIGMA))
            trials.append((cost + handicaps[hypothesis], hypothesis, body, terms))
        _, hypothesis, body, terms = min(trials)
        stiffness = np.array([[settings.hidden_arms], [settings.hidden_legs]]) * hidden
        likeliest = prior.term(body, up, settings.prior_reach * sigmas, stiffness)
        knees = bent_knees(starts[hypothesis], settings.knees * (1 - hidden[_SHINS]))
        body = self._refined(body, together(terms, likeliest, knees), free, settings.stance)
        return self._with_fingers(body), Stance(body, self.gravity, settings.stance).up(body)

    def rigid(self, body: Body) -> tuple[Body, Vector]:
        """The given pose and shape, turned and moved to where the photo shows them."""
        estimate = self.estimate
        shares = estimate.point_sigmas[:, 0] ** -2
        ours, theirs = (
            estimate.probes.linearise(one)[0] for one in (body, hypotheses.body_of(estimate, 0))
        )
        centred = (points - np.average(points, 0, shares) for points in (theirs, ours))
        turn = Rotation.align_vectors(*centred, shares)[0].as_matrix()
        body = hypotheses.placed(body.moved(turn, np.zeros(3)), estimate)
        terms = self.sightings(hypotheses.pixel_size(body, estimate))
        body = self._refined(body, terms, solver.unknowns([JOINT["Hips"]], solver.TRANSLATION), 0.0)
        return body, Stance(body, self.gravity, self.settings.stance).up(body)

    def sightings(self, pixel: float) -> Residuals:
        """The terms of the estimated points and of the landmarks."""
        seen, settings, estimate = self.observation, self.settings, self.estimate
        terms = [
            hypotheses.point_term(estimate, pixel, settings),
            landmarks.keypoint_term(
                seen.keypoints, self.camera, estimate, pixel, settings.keypoints
            ),
            *self._hands(pixel, fingers=False),
        ]
        if seen.face is not None:
            terms.append(
                landmarks.face_term(seen.face, self.camera, estimate.crop, pixel, settings.face)
            )
        return together(*terms)

    def _hands(self, pixel: float, fingers: bool) -> Iterator[Residuals]:
        crop, weight = self.estimate.crop, self.settings.hands
        for side, hand in self.observation.hands.items():
            yield landmarks.hand_term(side, hand, self.camera, crop, pixel, weight, fingers)

    def _refined(
        self, body: Body, terms: Residuals, free: Bool[np.ndarray, " unknowns"], stance: float
    ) -> Body:
        settings = self.settings
        for _ in range(settings.rounds):
            pixel = hypotheses.pixel_size(body, self.estimate)
            outline = self.outline.term(body, pixel, settings.outline)
            everything = together(terms, outline, Stance(body, self.gravity, stance))
            body, _ = solver.solve(body, everything, settings.round_steps, free, _DAMPING)
        return body

    def _with_fingers(self, body: Body) -> Body:
        """Only the hands move, so a hand that was misread cannot pull an arm away."""
        sides = tuple(f"{side.title()}Hand" for side in self.observation.hands)
        if not sides:
            return body
        usual = body.rotations
        stiffness = np.full((len(JOINTS), 1), _WRIST_STIFFNESS)
        stiffness[_FINGERS] = _FINGER_STIFFNESS

        def at_ease(body: Body) -> Iterator[Term]:
            yield solver.pose_prior(body, usual, stiffness)

        hands = self._hands(hypotheses.pixel_size(body, self.estimate), fingers=True)
        terms = together(*hands, at_ease, anatomy.joint_limits)
        free = solver.unknowns([index for name, index in JOINT.items() if name.startswith(sides)])
        return solver.solve(body, terms, self.settings.finger_steps, free, damping=0.1)[0]


def _doubts(estimate: Estimate, pixel: float) -> tuple[Spreads, Spreads]:
    """For each of the prior's bones: 1 if its end is hidden, and the sigma of its direction."""
    starts, ends = (np.searchsorted(LIMBS, joints) for joints in (STARTS, ENDS))
    hidden = np.interp(pixel * estimate.point_sigmas[ends, 0], _SEEN_TO_UNSEEN, [0, 1])
    hidden[:, :2] = 0  # The trunk gives the prior its frame.
    return hidden, estimate.axis_sigmas[starts, [[0], [1]]]
