"""Fits one shape to all the photos, with a pose for each.

A photo in the first one's pose is tied to it joint by joint. Each then settles the other's depths
and hidden limbs, and a limb that did move breaks its tie.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.transform import Rotation

from oahuman.body import anatomy, hypotheses
from oahuman.body.fit import Fit
from oahuman.body.fitter import with_details
from oahuman.body.outline import Outline
from oahuman.body.settings import FitSettings
from oahuman.body.stance import Gravity, Stance
from oahuman.body.terms import Residuals, together
from oahuman.body.world import level_camera, upright
from oahuman.camera import UP
from oahuman.fusion.capture import Capture
from oahuman.fusion.gravity import common_up, up_term
from oahuman.mannequin import JOINT, JOINTS, LIMBS, Body, Mannequin, solver
from oahuman.mannequin.face import PLACEMENT
from oahuman.mannequin.solver import SHAPE, TRANSLATION, TURNS, UNKNOWNS, Term
from oahuman.records import FittedBody

TIE_SIGMA = 0.015
"""Radians by which a joint differs between two photos of one pose."""
TIE_OUTLIER = 10.0
"""Sigmas from which a tie pulls less and less."""
SURELY_SAME, LIKELY_SAME, PERHAPS_SAME = 75.0, 100.0, 200.0
"""The most that one pose may add to the cost of two photos: if a third is in another pose, if
there is no third, and if a third agrees."""
LOOSE, HELD = 0.5, 10.0
"""The stiffness, for each radian, that keeps a tied and an untied pose near the photo's own."""
DEPTHS_IN_TRIAL, DEPTHS_IN_FIT = 0.3, 0.15
"""The share of their weight that the estimator's depths and turns keep among several photos: while
two poses are compared, and while all are fitted."""
OUTLINES = 1.8
"""The factor on the outlines' weight, as each is another photo's depth."""
CLEARER_FACE = 1.6
"""How many times larger another photo must show the face, to give its shape."""
ROUNDS, STEPS = 4, 2

_TIED = LIMBS[1:]
_TURN_COLUMNS = np.arange(UNKNOWNS)[TURNS].reshape(-1, 3)
_OWN = np.r_[_TURN_COLUMNS[LIMBS].ravel(), TRANSLATION]
_WELL_SEEN = 0.05  # metres of expected error
_DAMPING = 1e-3


@dataclass(frozen=True)
class Given:
    """What the user said of the first photo."""

    height: float | None = None
    body: bool = False
    camera: bool = False


def fit_together(
    captures: Sequence[Capture], settings: FitSettings, given: Given
) -> tuple[list[FittedBody], list[bool]]:
    """Each photo's body and camera; and for each further one, whether it has the first's pose."""
    if len(captures) == 1:
        return [captures[0].fitted], []
    givens = [given, *[Given()] * (len(captures) - 1)]
    trial = _doubting_depths(settings, DEPTHS_IN_TRIAL)
    first, *others = (_Member(it, trial, known) for it, known in zip(captures, givens, strict=True))
    same = _in_the_first_pose(first, others)
    tied = [any(same), *same]
    joint = replace(
        _doubting_depths(settings, DEPTHS_IN_FIT),
        outline=OUTLINES * settings.outline,
        # The photos' errors partly cancel, so less of the average adult is mixed in.
        shape_believed=1 - (1 - settings.shape_believed) / len(captures),
    )
    members = [
        _Member(_doubting_hidden_points(it), joint, known)
        for it, known in zip(captures, givens, strict=True)
    ]
    bodies = _of_one_shape(members)
    for index in range(ROUNDS):
        terms = list(map(_Member.terms, members, bodies, tied))
        if any(same):
            still = np.flatnonzero(tied)
            up = common_up([bodies[it] for it in still], [members[it].fit.gravity for it in still])
            for it in still:
                terms[it] = together(terms[it], up_term(up, members[it].fit.gravity))
        # The ties hold fast at first, so that a hidden limb comes over from however far away.
        ties = _Ties(np.flatnonzero(same) + 1, TIE_OUTLIER if index else 100.0)
        bodies, _ = _solve(bodies, terms, ties, given.body, STEPS)
    fitted = [it.fitted(body) for it, body in zip(members, bodies, strict=True)]
    if not given.body:
        fitted[0] = replace(fitted[0], body=_with_clearest_face(fitted))
    return fitted, same


def _doubting_depths(settings: FitSettings, share: float) -> FitSettings:
    return replace(settings, depths=share * settings.depths, axes=share * settings.axes)


def _doubting_hidden_points(capture: Capture) -> Capture:
    """A hidden limb's points all err together, and would tilt a body that other photos pose."""
    estimate = capture.estimate
    sigmas = estimate.point_sigmas * np.hypot(1, _point_errors(capture) / _WELL_SEEN)[:, None]
    return replace(capture, estimate=replace(estimate, point_sigmas=sigmas))


def _point_errors(capture: Capture) -> Float[np.ndarray, " points"]:
    """The metres by which each of the estimator's points is expected to be off in the picture."""
    fitted, estimate = capture.fitted, capture.estimate
    distance = np.linalg.norm(fitted.camera.eye - fitted.body.translation)
    return estimate.point_sigmas[:, 0] * distance / estimate.crop.focal


def _with_clearest_face(fitted: Sequence[FittedBody]) -> Body:
    """The first body, with the face of a photo that shows it much larger, in its own place."""
    scales = np.zeros(len(fitted))
    for index, it in enumerate(fitted):
        head = Mannequin.load().skeleton(it.body)[0][JOINT["Head"]]
        scales[index] = it.face_placed * it.camera.focal / np.linalg.norm(head - it.camera.eye)
    scales[0] *= CLEARER_FACE
    body, clearest = fitted[0].body, fitted[int(scales.argmax())].body
    if clearest is body or clearest.face is None:
        return body
    face = clearest.face.copy()
    face[PLACEMENT] = 0 if body.face is None else body.face[PLACEMENT]
    return replace(body, face=face)


class _Member:
    """One photo's part in the fit, in the world that its estimate was made in."""

    def __init__(self, capture: Capture, settings: FitSettings, given: Given) -> None:
        self.own, self.given, estimate = capture.fitted, given, capture.estimate
        camera = self.own.camera if given.camera else level_camera(capture.crop)
        gravity = (
            Gravity.known(UP) if given.camera else Gravity.estimated(estimate.up, camera, settings)
        )
        outline = Outline(self.own.labels, camera, estimate)
        self.fit = Fit(estimate, capture.observation, outline, camera, gravity, settings)
        move = np.linalg.inv(camera.world_to_camera) @ self.own.camera.world_to_camera
        self.start = start = self.own.body.moved(move[:3, :3], move[:3, 3])
        pixel = hypotheses.pixel_size(start, estimate)
        # A close-up says little of the build.
        self.shown = max(float(np.mean(_point_errors(capture) < _WELL_SEEN)), 0.05)
        shape = settings.shape_believed * estimate.shape
        stiffness = (settings.shape * self.shown) ** 0.5
        axes = (hypotheses.axis_term(estimate, n, settings) for n in range(len(estimate.rotations)))
        self._lasting = together(
            self.fit.sightings(pixel),
            min(axes, key=lambda term: np.square(_stacked(term(start))[0]).sum()),
            anatomy.joint_limits,
            anatomy.clearance_term(start),
            lambda body: [solver.shape_prior(body, shape, stiffness)],
            *([] if given.height is None else [anatomy.stature_term(given.height)]),
        )

    def terms(self, near: Body, tied: bool) -> Residuals:
        """They hold for a few steps from `near`."""
        fit, stiffness = self.fit, np.full((len(JOINTS), 1), LOOSE if tied else HELD)
        pixel = hypotheses.pixel_size(near, fit.estimate)
        return together(
            self._lasting,
            fit.outline.term(near, pixel, fit.settings.outline),
            Stance(near, fit.gravity, fit.settings.stance),
            lambda body: [solver.pose_prior(body, self.start.rotations, stiffness)],
        )

    def fitted(self, body: Body) -> FittedBody:
        fit, camera = self.fit, self.fit.camera
        if self.given.body:
            return self.own
        body = with_details(body, camera, fit.observation, self.own.labels)
        if not self.given.camera:
            up = Stance(body, fit.gravity, fit.settings.stance).up(body)
            body, camera = upright(body, camera, up)
        placed = self.own.face_placed or body.face is not None
        return replace(self.own, body=body, camera=camera, face_placed=placed)


def _of_one_shape(members: Sequence[_Member]) -> list[Body]:
    shape = np.average([it.start.shape for it in members], 0, [it.shown for it in members])
    shape = members[0].start.shape if members[0].given.body else shape
    return [replace(it.start, shape=shape) for it in members]


def _in_the_first_pose(first: _Member, others: Sequence[_Member]) -> list[bool]:
    """Many poses fit a first photo that hides much, so a doubtful one needs a third to agree."""
    costs = {other: _cost_of_one_pose(first, other) for other in others}
    likely = [it for it in others if costs[it] < PERHAPS_SAME]
    same = {it for it in likely if costs[it] < (SURELY_SAME if others[1:] else LIKELY_SAME)}
    for pair in combinations(likely, 2):
        if not same.issuperset(pair) and _cost_of_one_pose(*pair) < PERHAPS_SAME:
            same.update(pair)
    return [it in same for it in others]


def _cost_of_one_pose(first: _Member, other: _Member) -> float:
    """How much worse two photos are fitted with one pose than with two."""
    pair = first, other
    terms = [it.terms(it.start, True) for it in pair]
    untied, tied = (_Ties(np.array(photos, int), 100.0) for photos in ([], [1]))
    bodies, apart = _solve(_of_one_shape(pair), terms, untied, first.given.body, 3)
    return _solve(bodies, terms, tied, first.given.body, 4)[1] - apart


def _stacked(terms: Iterable[Term]) -> Term:
    values, jacobians = zip(*terms, strict=True)
    return (
        np.concatenate([value.ravel() for value in values], dtype=np.float64),
        np.concatenate([jacobian.reshape(-1, UNKNOWNS) for jacobian in jacobians]),
    )


@dataclass(frozen=True, eq=False)
class _Ties:
    photos: Int[np.ndarray, " tied"]
    outlier: float

    def add(
        self,
        bodies: Sequence[Body],
        columns: Int[np.ndarray, "photos unknowns"],
        gradient: Float[np.ndarray, " all"],
        hessian: Float[np.ndarray, "all all"],
    ) -> float:
        """Adds Cauchy's loss on each joint's difference, in place, and gives its value."""
        cost = 0.0
        for photo in self.photos:
            between = bodies[0].rotations[_TIED].swapaxes(1, 2) @ bodies[photo].rotations[_TIED]
            turns = Rotation.from_matrix(between).as_rotvec()
            squares = np.square(turns / (TIE_SIGMA * self.outlier)).sum(axis=1)
            cost += self.outlier**2 * np.log1p(squares).sum()
            weights = (TIE_SIGMA**-2 / (1 + squares)).repeat(3)
            ours, theirs = columns[[0, photo]][:, _TURN_COLUMNS[_TIED].ravel()]
            for one, other, sign in ((ours, theirs, -1), (theirs, ours, 1)):
                gradient[one] += sign * weights * turns.ravel()
                hessian[one, one] += weights
                hessian[one, other] -= weights
        return cost


def _solve(
    bodies: list[Body], terms: Sequence[Residuals], ties: _Ties, first_fixed: bool, steps: int
) -> tuple[list[Body], float]:
    """Levenberg–Marquardt over all the bodies, which have one shape and keep one."""
    used = np.r_[_OWN, SHAPE]
    columns = np.zeros((len(bodies), UNKNOWNS), int)  # column 0 takes all that does not move
    columns[:, SHAPE] = shared = 1 + np.arange(SHAPE.stop - SHAPE.start)
    columns[:, _OWN] = 1 + shared[-1] + np.arange(len(bodies) * len(_OWN)).reshape(len(bodies), -1)
    size = columns.max() + 1
    free = np.setdiff1d(np.arange(size), columns[0] if first_fixed else [0])

    def measure(candidates: list[Body]) -> tuple[float, np.ndarray, np.ndarray]:
        gradient, hessian = np.zeros(size), np.zeros((size, size))
        cost = ties.add(candidates, columns, gradient, hessian)
        for body, residuals, at in zip(candidates, terms, columns[:, used], strict=True):
            values, rows = _stacked(residuals(body))
            rows = rows[:, used].astype(np.float64)
            cost += values @ values
            gradient[at] += rows.T @ values
            hessian[np.ix_(at, at)] += rows.T @ rows
        return cost, gradient[free], hessian[np.ix_(free, free)]

    damping, (cost, gradient, hessian) = _DAMPING, measure(bodies)
    for _ in range(steps):
        step = np.zeros(size)
        damped = hessian + np.diag(damping * hessian.diagonal() + 1e-6)
        step[free] = -cho_solve(cho_factor(damped), gradient)
        stepped = [solver.stepped(it, step[at]) for it, at in zip(bodies, columns, strict=True)]
        trial = measure(stepped)
        if trial[0] < cost:
            bodies, (cost, gradient, hessian), damping = stepped, trial, damping / 3
        else:
            damping *= 10
    return bodies, cost
