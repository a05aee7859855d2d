"""Stands a rigged mesh up in the T-pose."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, JOINTS
from oahuman.mannequin.rigged import Joints, Rigged, forward_kinematics

_LEAST_VOLUME = 0.35
"""Where a sharp bend leaves less of the volume than this, inverting it is damped."""
_BAND = 0.02
_SIDEWAYS, _FORWARD = (0, 0.07, 0.015), (2, 0.1, 0.06)
"""An axis, the radius of a leg along it, and how uneven a skirt may be along it, in metres."""


def unposed(rigged: Rigged) -> Rigged:
    """Facing +Z, with the hips over the origin and the lowest point at y = 0."""
    straight = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    _, joints = forward_kinematics(straight, np.zeros(3), rigged.offsets)
    vertices = _hanging(_unskinned(rigged, joints), joints, rigged.shares)
    lift = np.array([0, -vertices[:, 1].min(), 0], np.float32)
    return replace(rigged, vertices=vertices + lift, joints=joints + lift, rotations=straight)


def _unskinned(it: Rigged, rest_joints: Joints) -> mesh.Vertices:
    """Skinning backward thins bent knees, and inverting the skinning swells the armpits.

    Halfway between the two, limbs keep their volume.
    """
    weights = it.shares
    turns = (weights @ it.rotations.reshape(-1, 9)).reshape(-1, 3, 3)
    back = rest_joints - np.einsum("jab,ja->jb", it.rotations, it.joints)
    guess = np.einsum("vab,va->vb", turns, it.vertices) + weights @ back
    forth = it.joints - np.einsum("jab,jb->ja", it.rotations, rest_joints)
    miss = it.vertices - np.einsum("vab,vb->va", turns, guess) - weights @ forth
    damping = np.maximum(_LEAST_VOLUME - np.linalg.det(turns), 0)[:, None, None] * np.eye(3)
    transposed = turns.transpose(0, 2, 1)
    step = np.linalg.solve(transposed @ turns + damping, transposed @ miss[..., None])
    return (guess + step[..., 0] / 2).astype(np.float32)


def _hanging(
    vertices: mesh.Vertices, joints: Joints, shares: Float[np.ndarray, "v joints"]
) -> mesh.Vertices:
    """Lets a skirt or coat fall back where a step or the wind had thrown it to one side."""
    chain = [JOINT[f"Left{name}"] for name in ("Foot", "Leg", "UpLeg")]
    feet = [JOINT[side + name] for side in ("Left", "Right") for name in ("Foot", "ToeBase")]
    below = np.flatnonzero((vertices[:, 1] < 0) & (shares[:, feet].sum(axis=1) < 0.5))
    vertices, heights = vertices.copy(), vertices[below, 1]
    levels = (heights - heights.min()) / _BAND
    freedom = ramp(heights, 0.0, -0.15) * ramp(shares[below][:, feet].sum(axis=1), 0.5, 0.1)
    for axis, radius, allowed in (_SIDEWAYS, _FORWARD):
        leg = np.interp(heights, joints[chain, 1], joints[chain, axis])
        across = vertices[below, axis] - (leg if axis else 0)
        beyond = (np.abs(across) - radius - (0 if axis else leg)).clip(0)
        side, reach = (across > 0).astype(int), np.zeros((2, int(levels.max()) + 2))
        np.maximum.at(reach, (side, levels.round().astype(int)), beyond)
        # Widened first, so that a hem is drawn in as far as the cloth above it.
        reach = ndimage.gaussian_filter1d(ndimage.maximum_filter1d(reach, 7), 1.5)
        excess = (reach - reach[::-1] - allowed).clip(0) / (reach + 1e-6)
        drawn_in = ndimage.map_coordinates(excess, [side, levels], order=1)
        vertices[below, axis] -= np.sign(across) * beyond * drawn_in * freedom
    return vertices
