"""Finds the mannequin's pose and shape from a mesh of a body, or of a person in clothes."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.errors import InputError
from oahuman.mannequin import extremities
from oahuman.mannequin.model import Body, Mannequin
from oahuman.mannequin.skeleton import JOINT, JOINTS, SHAPES
from oahuman.mannequin.solver import Probes
from oahuman.mannequin.surface_fit import Target, fit_surface, priors, spread_vertices
from oahuman.mesh import Faces, Vertices

_FEWEST_FACES = 200
_GOOD_ENOUGH = 0.004  # metres; a body that faces backward can come within 0.007
_FINALISTS = 2


def register(
    vertices: Vertices, faces: Faces, initial: Iterable[Body] = (), clothed: bool = False
) -> tuple[Body, float]:
    """The body that fits a mesh in metres, and the mean distance between the two surfaces.

    The mesh may have any topology, pose and orientation. `initial` bodies are tried first; they
    are needed where limbs have fused with the trunk, as they do in scans. In a `clothed` mesh the
    body is fitted under the surface. The distance is infinite if no likely pose was found.
    """
    if len(faces) < _FEWEST_FACES or not np.isfinite(vertices).all():
        raise InputError(f"a body mesh needs {_FEWEST_FACES} faces or more, and finite vertices")
    mannequin = Mannequin.load()
    if len(vertices) == len(mannequin.template) and np.array_equal(faces, mannequin.faces):
        body = _of_own_mesh(vertices)
        return body, _mean_distance(body, vertices, faces)

    vertices, faces, _ = mesh.weld(vertices, faces)
    if len(faces) < _FEWEST_FACES:
        raise InputError("the body mesh has no area")
    faces = outward(vertices, faces)
    target = Target.on(vertices, faces)
    best = (Body.t_pose(), np.inf)
    for starts in (initial, extremities.guesses(vertices, faces)):
        rough = [fit_surface(body, target, 6, clothed, probes=300, reach=0.06) for body in starts]
        for body in sorted(filter(_knees_bend_back, rough), key=partial(_misfit, target))[
            :_FINALISTS
        ]:
            body = fit_surface(body, target, 8, clothed, reach=0.04)
            loose = partial(priors, strength=1.0 if clothed else 0.2)
            body = fit_surface(body, target, 8, clothed, others=loose)
            error = _mean_distance(body, vertices, faces)
            best = min(best, (body, error), key=lambda fit: fit[1])
            if error < _GOOD_ENOUGH:
                return best
    return best


def outward(vertices: Vertices, faces: Faces) -> Faces:
    """The faces, turned over if they enclose a negative volume."""
    volume = np.linalg.det((vertices - vertices.mean(axis=0))[faces]).sum()
    return faces if volume >= 0 else np.ascontiguousarray(faces[:, ::-1])


def _of_own_mesh(vertices: Vertices) -> Body:
    """With every vertex's match known, each joint starts turned as its own vertices are."""
    mannequin, chosen = Mannequin.load(), spread_vertices(700)
    owned = (
        mannequin.skin_joints == np.arange(len(JOINTS))[:, None, None]
    ) * mannequin.skin_weights
    nearest = np.argsort(-owned.sum(axis=2), axis=1, kind="stable")[:, :30]
    turns = np.array([extremities.best_turn(mannequin.template[n], vertices[n]) for n in nearest])
    rotations = mannequin.localise(turns @ mannequin.to_t_pose.transpose(0, 2, 1))
    body = Body(np.zeros(SHAPES), rotations, vertices[nearest[0]].mean(axis=0))
    for strength in (1.0, 0.005):
        body = extremities.fit_points(body, Probes.vertices(chosen), vertices[chosen], 8, strength)
    return body


def _knees_bend_back(body: Body) -> bool:
    """A body that faces the wrong way can fit a seated mesh closely, but only with broken knees."""
    joints, rotations, _ = Mannequin.load().skeleton(body)
    for side in ("Left", "Right"):
        hip, knee, ankle = (JOINT[side + name] for name in ("UpLeg", "Leg", "Foot"))
        if mesh.unit(joints[ankle] - joints[knee]) @ rotations[hip][:, 2] > 0.35:
            return False
    return True


def _misfit(target: Target, body: Body) -> float:
    """A quick measure of both ways, in which a limb that went astray counts for much."""
    vertices = Mannequin.load().pose(body).vertices
    to_body = KDTree(vertices[::3]).query(target.points[::20])[0]
    to_target = KDTree(target.points[::4]).query(vertices[spread_vertices(700)])[0]
    return float((to_body**2).mean() + (to_target**2).mean())


def _mean_distance(body: Body, vertices: Vertices, faces: Faces) -> float:
    mannequin = Mannequin.load()
    ours, theirs = (mannequin.pose(body).vertices, mannequin.faces), (vertices, faces)
    return float(np.mean([*map(_distances, (ours, theirs), (theirs, ours))]))


def _distances(
    source: tuple[Vertices, Faces], goal: tuple[Vertices, Faces]
) -> Float[np.ndarray, " samples"]:
    areas = mesh.face_areas(*source).astype(np.float64)
    chosen = np.searchsorted(areas.cumsum(), (np.arange(2000) + 0.5) / 2000 * areas.sum())
    points = source[0][source[1][chosen]].mean(axis=1, dtype=np.float64)
    return mesh.closest_points(points, *goal)[0]
