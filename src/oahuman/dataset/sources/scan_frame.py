"""Works out a scan's units and which way is up, or asks for them."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import UP
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.mesh import Faces, Vertices

UNITS = {"m": 1.0, "dm": 0.1, "in": 0.0254, "cm": 0.01, "mm": 0.001}
AXES = {
    sign + name: float(f"{sign}1") * axis
    for sign in ("", "-")
    for name, axis in zip("xyz", np.eye(3), strict=True)
}
_AREAS = (1.2, 4.5)  # square metres of a dressed adult; no two `UNITS` both fall within
_UPRIGHT = np.cos(np.radians(30))
_ARM_DROPS = (78, 50, 10)  # degrees below the T-pose


def find_units(vertices: Vertices, faces: Faces, given: str | float | None) -> float:
    """Metres per unit. `given` is one of `UNITS` or that number; it is checked all the same."""
    area = float(mesh.face_areas(vertices, faces).sum())
    ask = f"pass --units as {', '.join(UNITS)} or a number of metres per unit"
    if given is None:
        extent = float(np.ptp(vertices, axis=0).max())
        if min(abs(extent - 1), abs(extent - 2)) < 1e-3:
            raise InputError(f"it was scaled to fill a box of {extent:.0f}; {ask}")
        for scale in UNITS.values():
            if _AREAS[0] < area * scale**2 < _AREAS[1]:
                return scale
        raise InputError(f"it is {extent:.3g} long, which is an adult in no usual unit; {ask}")
    try:
        scale = UNITS[given] if given in UNITS else float(given)
    except ValueError as error:
        raise InputError(f"{given!r} is no unit; {ask}") from error
    if scale <= 0 or not _AREAS[0] < area * scale**2 < _AREAS[1]:
        length = np.ptp(vertices, axis=0).max() * scale
        raise InputError(f"in those units it is {length:.3g} m long, unlike any adult; {ask}")
    return scale


def named_axis(name: str) -> Float[np.ndarray, "3"]:
    if (axis := AXES.get(name.lower().removeprefix("+"))) is None:
        raise InputError(f"{name!r} is no axis; pass --up as one of {', '.join(AXES)}")
    return axis


def find_up(body: Body) -> Float[np.ndarray, "3"]:
    """The axis along which both the trunk and the whole body stand."""
    joints = Mannequin.load().skeleton(body)[0]
    feet = joints[[JOINT["LeftFoot"], JOINT["RightFoot"]]].mean(axis=0)
    rising = mesh.unit(joints[JOINT["Neck"]] - np.array([joints[JOINT["Hips"]], feet]))
    for axis in AXES.values():
        if (rising @ axis).min() > _UPRIGHT:
            return axis
    raise InputError("the person stands along none of the axes; pass --up as x, y, z, -x, -y or -z")


def to_y_up(up: Float[np.ndarray, "3"]) -> Float[np.ndarray, "3 3"]:
    return Rotation.align_vectors(UP, up)[0].as_matrix()


def standing_bodies(vertices: Vertices, up: Float[np.ndarray, "3"] | None) -> Iterator[Body]:
    """People who stand where the scan does, facing each way, with their arms at a few heights."""
    ups = [up] if up is not None else list(AXES.values())
    longest = max(np.ptp(vertices @ axis) for axis in ups)
    # In a T-pose the span of the arms rivals the height.
    for axis in (axis for axis in ups if np.ptp(vertices @ axis) > 0.85 * longest):
        level = to_y_up(axis)
        upright = vertices @ level.T
        floor, top = upright[:, 1].min(), upright[:, 1].max()
        middle = upright[np.abs(upright[:, 1] - (floor + top) / 2) < 0.3 * (top - floor)]
        spot = np.array([np.median(middle[:, 0]), floor, np.median(middle[:, 2])])
        widest = np.linalg.eigh(np.cov(middle[:, ::2].T))[1][:, 1]
        for yaw in np.arctan2(-widest[1], widest[0]) + np.array([0, np.pi]):
            turn = level.T @ Rotation.from_euler("y", yaw).as_matrix()
            for drop in _ARM_DROPS:
                yield _with_arms_at(drop).moved(turn, level.T @ spot)


def _with_arms_at(drop: float) -> Body:
    body = Body.t_pose()
    for name, sign in (("LeftArm", -1), ("RightArm", 1)):
        body.rotations[JOINT[name]] = Rotation.from_euler("z", sign * drop, True).as_matrix()
    return body
