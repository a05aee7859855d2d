"""How much the fit believes each of its terms, and how long it works."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitSettings:
    """Weights multiply squared errors in sigmas. The estimator's points weigh little, since
    the errors of neighbours are nearly the same error."""

    places: float = 0.45
    """The estimator's points, across the picture."""
    depths: float = 0.07
    """The same points, along the line of sight."""
    axes: float = 1.5
    """The estimator's turns of the limbs."""
    knees: float = 25.0
    """The stiffness, for each radian, of its bends of the knees, which trouser legs disguise."""
    shape: float = 8.0
    """The estimator's shape, for each standard deviation of adults."""
    shape_believed: float = 0.65
    """The share of the estimated shape that is kept: bulky clothes pass for a heavy build."""
    keypoints: float = 4.5
    face: float = 0.6
    hands: float = 0.4
    outline: float = 25.0
    """For each metre of the mask's outline."""
    stance: float = 1.0
    """Balance and level feet, for those who stand."""
    hidden_arms: float = 10.0
    hidden_legs: float = 15.0
    """The stiffness, for each radian, of a hidden limb toward the pose prior's likeliest."""
    prior_reach: float = 0.7
    """How far the prior may look from the estimate, in the estimator's expected errors."""
    pitch_sigma: float = 2.5
    """Degrees by which the estimator misjudges the camera's pitch."""
    roll_sigma: float = 1.5
    """Degrees by which photographers tilt the horizon."""
    median_lead: float = 10.0
    """How much better another hypothesis must fit than the median, which errs least in depth."""
    trial_steps: int = 3
    """Steps from each of the estimator's hypotheses, before the best is chosen."""
    rounds: int = 5
    """How often the outlines are matched anew."""
    round_steps: int = 2
    finger_steps: int = 6
    details: bool = True
    """Whether the face is fitted, and hands go into pockets."""


QUALITIES = {
    "fast": FitSettings(),
    "high": FitSettings(trial_steps=6, rounds=8, round_steps=3, finger_steps=12),
    "rough": FitSettings(rounds=2, details=False),  # the start of a fit to several photos
}
