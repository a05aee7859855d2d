"""The rows of the tables, by name."""

from oahuman.evaluation.cases import OWN_POSE
from oahuman.evaluation.trial import Trial

ALL = "all"
OCCLUDED = "20-80% hidden"
TOUCHING = "limbs touching"
REAL, ARTIST_MADE = "real scans", "held-out people"


def hidden_row(percent: int) -> str:
    return f"{percent}% hidden"


def groups_of(trial: Trial) -> list[str]:
    case = trial.case
    people, hidden = REAL if case.real else ARTIST_MADE, hidden_row(case.hidden)
    kinds = [people, f"source: {case.source}"]
    kinds += ["loose garments"] * trial.loose + ["scans in their own pose"] * (
        case.legs == OWN_POSE
    )
    groups = [ALL, hidden, *kinds, f"{people}, {hidden}"]
    if case.occluded:
        groups += [OCCLUDED, *(f"{kind}, {OCCLUDED}" for kind in kinds)]
    return groups
