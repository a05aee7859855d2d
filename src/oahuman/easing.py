"""Soft steps, for weights that must not change abruptly."""

import numpy as np
from jaxtyping import Float


def ramp(values: Float[np.ndarray, "*n"], zero: float, one: float) -> Float[np.ndarray, "*n"]:
    """Rises smoothly from 0 to 1 between the two values, which may be in either order."""
    share = np.clip((values - np.float32(zero)) / np.float32(one - zero), 0, 1)
    return share * share * (3 - 2 * share)


def linear_ramp(
    values: Float[np.ndarray, "*any"], low: float, high: float
) -> Float[np.ndarray, "*any"]:
    """0 up to `low`, 1 from `high` on, and linear between."""
    return np.clip((values - low) / (high - low), 0, 1)
