"""A Gaussian over heads, from a set's people. Other makers' heads differ from MakeHuman's alike."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.dataset.items import Item
from oahuman.dataset.sources.head_registration import Fields, register_head, smooth_fields
from oahuman.mannequin import Mannequin
from oahuman.mannequin.face import COEFFICIENTS, DETAIL, EXPRESSION, IDENTITY, PLACEMENT, Face

OWN_VARIANCE = 0.1
"""Of the targets' own, which is added so that a face unlike all these people's can be reached."""

_EXPRESSION_SIGMA = 0.2
_OFF_THE_FACE = 0.15  # the weight of the skull and the neck in the principal components


class FacePrior(NamedTuple):
    detail: Fields
    """The principal components of what the identity fields miss."""
    mean: Face
    covariance: Float[np.ndarray, "coefficients coefficients"]
    people: list[tuple[Item, Face]]
    """Those with enough bare skin to be registered."""


def face_prior(people: list[Item], basis: Fields) -> FacePrior:
    """`basis` has the placement and identity fields first. Each source counts the same."""
    bumps = smooth_fields()
    fields = np.concatenate([basis[: IDENTITY.stop], bumps], dtype=np.float32)
    found = [(it, amounts) for it in people if (amounts := register_head(it, fields)) is not None]
    sources = [person.source for person, _ in found]
    known, rest = np.split(np.array([amounts for _, amounts in found]), [IDENTITY.stop], axis=1)
    counts = Counter(sources)
    weights = np.array([1 / (len(counts) * counts[source]) for source in sources])
    axes, scores = _components(rest, weights, bumps)

    faces = np.zeros((len(sources), COEFFICIENTS))
    faces[:, : IDENTITY.stop], faces[:, DETAIL] = known, scores
    mean = weights @ faces
    variances = np.full(COEFFICIENTS, OWN_VARIANCE)
    variances[PLACEMENT], variances[EXPRESSION] = 1, _EXPRESSION_SIGMA**2
    covariance = (weights * (faces - mean).T) @ (faces - mean) + np.diag(variances)
    registered = [(person, face) for (person, _), face in zip(found, faces, strict=True)]
    return FacePrior(np.tensordot(axes, bumps, 1), mean, covariance, registered)


def _components(
    amounts: Float[np.ndarray, "people bumps"], weights: Float[np.ndarray, " people"], bumps: Fields
) -> tuple[Float[np.ndarray, "detail bumps"], Float[np.ndarray, "people detail"]]:
    """About zero, so that the mean is among them. The scores have a mean square of 1."""
    mannequin = Mannequin.load()
    areas = mesh.face_areas(mannequin.template, mannequin.faces).repeat(3)
    areas = np.bincount(mannequin.faces.ravel(), areas)
    areas *= np.where(mannequin.canonical[:, 2] > 0.09, 1, _OFF_THE_FACE)
    flat = (bumps * np.sqrt(areas, dtype=np.float32)[:, None]).reshape(len(bumps), -1)
    roots, count = np.sqrt(weights)[:, None], DETAIL.stop - DETAIL.start
    weighted = roots * amounts
    vectors = np.linalg.eigh(weighted @ (flat @ flat.T) @ weighted.T)[1][:, ::-1][:, :count]
    vectors = np.pad(vectors, ((0, 0), (0, count - vectors.shape[1])))
    return vectors.T @ weighted, vectors / roots
