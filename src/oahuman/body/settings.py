"""How much the fit believes each of its witnesses, and how long it works."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitSettings:
    """Weights multiply squared errors in spreads. Most are below 1, since the errors of
    neighbouring points are nearly the same error."""

    places: float = 0.25
    """The estimator's points, across the picture."""
    depths: float = 0.15
    """The same points, along the line of sight."""
    axes: float = 0.6
    """The estimator's turns of the limbs."""
    shape: float = 2.0
    """The estimator's shape, for each standard deviation of adults."""
    keypoints: float = 1.0
    face: float = 0.4
    hands: float = 0.4
    outline: float = 15.0
    """For each metre of the mask's outline."""
    stance: float = 1.0
    """Balance and level feet, for those who stand."""
    pitch_spread: float = 4.0
    """Degrees by which the estimator misjudges the camera's pitch."""
    roll_spread: float = 1.5
    """Degrees by which photographers tilt the horizon."""
    trial_steps: int = 3
    """Steps from each of the estimator's guesses, before the best is chosen."""
    rounds: int = 4
    """How often the outlines are matched anew."""
    round_steps: int = 2
    finger_steps: int = 6
    both_ways: bool = False
    """Whether the estimator also looks at the mirrored picture."""


QUALITIES = {
    "fast": FitSettings(),
    "high": FitSettings(trial_steps=6, rounds=8, round_steps=3, finger_steps=12, both_ways=True),
}
