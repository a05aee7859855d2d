"""What the fit's terms share. Their residuals are in standard deviations."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields

import numpy as np
from jaxtyping import Float

from oahuman.camera import Camera
from oahuman.mannequin import Body
from oahuman.mannequin.solver import UNKNOWNS, Probes, Term

Residuals = Callable[[Body], Iterable[Term]]

_NEAREST = 0.15  # metres; what strays closer to the lens is projected as if from here


def together(*terms: Residuals) -> Residuals:
    return lambda body: (term for residuals in terms for term in residuals(body))


def joined(*probes: Probes) -> Probes:
    return Probes(
        *(np.concatenate([getattr(p, field.name) for p in probes]) for field in fields(Probes))
    )


def taken(probes: Probes, rows: np.ndarray | list[int]) -> Probes:
    return Probes(*(getattr(probes, field.name)[rows] for field in fields(Probes)))


def projected(probes: Probes, body: Body, camera: Camera) -> Term:
    """`Camera.project` of the probes (n, 3), and its Jacobian."""
    points, jacobian = probes.linearise(body)
    seen = camera.to_camera(points)
    depth = np.maximum(seen[:, 2:], _NEAREST)
    slopes = seen[:, :2] / depth
    rows = np.tile(camera.rotation, (len(seen), 1, 1))
    rows[:, :2] -= slopes[..., None] * camera.rotation[2]
    rows[:, :2] *= camera.focal / depth[..., None]
    pixels = camera.focal * slopes + camera.intrinsics[:2, 2]
    return np.column_stack([pixels, seen[:, 2]]), rows.astype(np.float32) @ jacobian


def robust(
    errors: Float[np.ndarray, "n k"],
    jacobian: Float[np.ndarray, "n k unknowns"],
    sigmas: Float[np.ndarray, " n"],
    weight: float | Float[np.ndarray, " n"],
    outlier: float | Float[np.ndarray, " n"],
) -> Iterator[Term]:
    """Cauchy's loss on each row's length: past `outlier` sigmas, a row pulls less and less."""
    squares = np.square(errors).sum(axis=1) / (outlier * sigmas) ** 2
    scale = np.sqrt(weight / (1 + squares)) / sigmas
    yield errors * scale[:, None], jacobian * scale[:, None, None].astype(np.float32)
    # Reweighting gives the loss's gradient but not its value, by which steps are judged.
    missing = weight * outlier**2 * (np.log1p(squares) - squares / (1 + squares))
    yield np.sqrt([max(missing.sum(), 0.0)]), np.zeros((1, UNKNOWNS), np.float32)


def relative(
    errors: Float[np.ndarray, " n"],
    jacobian: Float[np.ndarray, "n unknowns"],
    sigmas: Float[np.ndarray, " n"],
) -> Term:
    """Errors (n, 1) of depths that have no origin, less their weighted mean."""
    shares = (sigmas**-2 / (sigmas**-2).sum()).astype(np.float32)
    return (errors - shares @ errors)[:, None], (jacobian - shares @ jacobian)[:, None]
