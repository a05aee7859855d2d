"""Moves the first photo's surface to where the other photos show it.

The rig carries the surface into each photo's pose, where each vertex finds its height below that
photo's field. Heights are the same in any pose, so they can be averaged.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.fusion.capture import Shaped
from oahuman.fusion.patches import Patches
from oahuman.mannequin import Body, Mannequin, skin
from oahuman.records import ClothedField, Label, Outfit, Surface
from oahuman.surface import places
from oahuman.surface.build import DEFAULTS, separate_coincident
from oahuman.surface.detail import follow_normals
from oahuman.surface.draft import Draft
from oahuman.surface.occupancy import Occupancy
from oahuman.surface.visibility import Visibility
from oahuman.texture.head import head_share

Scalars = Float[np.ndarray, " v"]

OUTLINE, NEAR_SIDE, FAR_SIDE, HIDDEN = 1.0, 0.3, 0.15, 0.02
"""The confidence in a field, by where a point lies in its photo."""
SPACING = 0.04
"""Metres between the patches over which heights are smoothed."""
PASSES = 2

_HEIGHTS = np.array([-9, -6.5, -4.5, -3, -2, -1, 0, 1, 2, 3, 4.5, 6.5, 9, 12, 15], np.float32) / 100
_OTHER_LIMB = 0.15  # metres across the canonical body
_BY_HAND = 0.025, 0.08
_SOLES = 0.06, 0.14  # the canonical heights between which the legs take over from the feet


def merge_shapes(
    surface: Surface, first: Shaped, others: Sequence[Shaped]
) -> tuple[Surface, list[Surface]]:
    """The merged surface; and the same in each other photo's pose, moved to fit that photo."""
    if not others:
        return surface, []
    patches, freedom = Patches(surface, SPACING), _freedom(surface, first.dressed.outfit)
    normals = _smooth_normals(surface)
    own, shown = _confidence(surface.vertices, normals, surface.faces, first.field)
    views = [_View.of(_reposed(surface, first.dressed.body, it.dressed.body), it) for it in others]

    merged = np.zeros(len(normals), np.float32)
    for _ in range(PASSES):
        found = [view.measure(merged) for view in views]
        weights = own + sum(it.confidence for it in found)
        mean = sum(it.heights * it.confidence for it in found) / weights
        merged = freedom * patches.smoothed(mean[:, None], weights, 1e-3)[:, 0]

    fitting, folds = [], np.zeros_like(merged)
    for view, (heights, confidence, facing) in zip(views, found, strict=True):
        left = freedom * patches.smoothed((heights - merged)[:, None], confidence, 0.05)[:, 0]
        points = view.raised(merged + left)
        draft = Draft.of(points, points, surface.faces)
        seen = Visibility.of(points, surface.faces, view.field)
        folded = follow_normals(draft, view.field, seen, freedom, DEFAULTS.normal_steps).posed
        # Folds change with the pose, so each place takes those of one photo.
        share = mesh.smooth(ramp(facing - shown, 0.0, 0.2), surface.faces, 3)
        folds += share * (np.einsum("vc,vc->v", folded - points, view.normals) - folds)
        shown = np.maximum(shown, facing)
        fitting.append(moved(surface, folded))
    vertices = surface.vertices + (merged + folds)[:, None] * normals
    separate_coincident(vertices)
    return moved(surface, vertices), fitting


class _Measurement(NamedTuple):
    heights: Scalars
    confidence: Scalars
    facing: Scalars
    """The cosine at which the photo shows each vertex; 0 if it does not."""


class _View(NamedTuple):
    """A further photo's field, and the surface in its pose."""

    field: ClothedField
    occupancy: Occupancy
    surface: Surface
    normals: mesh.Vertices
    clear: Scalars

    @classmethod
    def of(cls, posed: Surface, shaped: Shaped) -> "_View":
        occupancy = Occupancy.of(shaped.field)
        return cls(shaped.field, occupancy, posed, _smooth_normals(posed), _clear_of_hands(posed))

    def raised(self, heights: Scalars) -> mesh.Vertices:
        return self.surface.vertices + heights[:, None] * self.normals

    def measure(self, near: Scalars) -> _Measurement:
        points = self.raised(near)
        heights, sound = _heights(points, self.normals, self.surface.canonical, self.occupancy)
        confidence, facing = _confidence(points, self.normals, self.surface.faces, self.field)
        return _Measurement(near + heights, confidence * sound * self.clear, facing)


def moved(surface: Surface, vertices: mesh.Vertices) -> Surface:
    vertices = np.ascontiguousarray(vertices, np.float32)
    return replace(surface, vertices=vertices, normals=mesh.vertex_normals(vertices, surface.faces))


def _reposed(surface: Surface, body: Body, other: Body) -> Surface:
    """With the face that was fitted to the other photo, so that its features land on it."""
    mannequin, rig = Mannequin.load(), (surface.skin_joints, surface.skin_weights)
    posed = mannequin.pose(other)
    moves = posed.transforms @ np.linalg.inv(mannequin.skeleton(body)[2])
    face = posed.vertices - mannequin.pose(replace(other, face=body.face)).vertices
    face = mesh.smooth(face[surface.anchors], surface.faces, 2)
    return moved(surface, skin(surface.vertices, *rig, moves) + face)


def _smooth_normals(surface: Surface) -> mesh.Vertices:
    """Along rough ones, vertices that move far would cross."""
    return mesh.unit(mesh.smooth(surface.normals, surface.faces, 12))


def _freedom(surface: Surface, outfit: Outfit) -> Scalars:
    """Bare parts of the head, a brim, the hands and the feet are finer than any field."""
    bare = surface.labels[:, Label.SKIN] * head_share(surface)
    moulded = surface.labels[:, [Label.SHOES] + [Label.HAT] * bool(outfit.brim)].sum(axis=1)
    fine = np.max([places.face_vertices()[surface.anchors], bare, moulded], axis=0)
    free = ramp(mesh.smooth(fine, surface.faces, 12), 0.5, 0.0) * _clear_of_hands(surface)
    return free * ramp(surface.canonical[:, 1], *_SOLES)


def _clear_of_hands(surface: Surface) -> Scalars:
    """In a field a hand is one lump with the thigh that it lies on, which would swell over it."""
    hands = surface.vertices[places.hand_vertices()[surface.anchors]][::8]
    distances = KDTree(hands).query(surface.vertices, distance_upper_bound=_BY_HAND[1])[0]
    return ramp(distances, *_BY_HAND).astype(np.float32)


def _heights(
    points: mesh.Vertices, normals: mesh.Vertices, canonical: mesh.Vertices, occupancy: Occupancy
) -> tuple[Scalars, Scalars]:
    """How far along each normal the field ends, and 1 where that end is this limb's."""
    start = occupancy.frame.to_cube(points)
    heading = (occupancy.frame.to_cube(points + 0.05 * normals) - start) / 0.05
    values = occupancy.in_cube(start[:, None] + _HEIGHTS[:, None] * heading[:, None]) - 0.5
    leaving = (values[:, :-1] > 0) & (values[:, 1:] <= 0)
    remoteness = np.where(leaving, np.abs(_HEIGHTS[:-1] + _HEIGHTS[1:]), np.inf)
    rows, step = np.arange(len(points)), remoteness.argmin(axis=1)
    inner, outer, sound = values[rows, step], values[rows, step + 1], leaving[rows, step]
    share = inner / np.where(sound, inner - outer, np.inf)
    heights = sound * (_HEIGHTS[step] + share * np.diff(_HEIGHTS)[step])
    far = np.flatnonzero(np.abs(heights) > 0.015)
    ends = points[far] + heights[far, None] * normals[far]
    nearest = 4 * KDTree(points[::4], balanced_tree=False).query(ends, eps=0.2)[1]
    sound[far] &= np.linalg.norm(canonical[nearest] - canonical[far], axis=1) < _OTHER_LIMB
    return heights, sound.astype(np.float32)


def _confidence(
    points: mesh.Vertices, normals: mesh.Vertices, faces: mesh.Faces, field: ClothedField
) -> tuple[Scalars, Scalars]:
    """In the field about each point; and the cosine at which the photo shows it, or 0."""
    assert field.labels is not None
    size = len(field.labels)
    camera = field.frame.resized(size).camera
    screen = camera.project(points)
    pixel, depth = screen[:, :2], np.minimum(mesh.rasterize(screen, faces, size, size).depth, 1e4)
    facing = np.einsum("vc,vc->v", normals, mesh.unit(camera.eye - points))
    # Looked up a little inside, as a point on the outline may be just off the mask.
    shown = mesh.sample(field.labels > 0, camera.project(points - 0.03 * normals)[:, :2])
    in_sight = ramp(screen[:, 2] - mesh.sample(depth, pixel), 0.04, 0.02) * (facing > 0)
    beyond = mesh.sample(depth, camera.project(points + 0.025 * normals)[:, :2])
    outline = ramp(np.abs(facing), 0.6, 0.25) * (beyond > 1e3)
    confidence = np.maximum(OUTLINE * outline, FAR_SIDE + (NEAR_SIDE - FAR_SIDE) * in_sight)
    return HIDDEN + shown * confidence, shown * in_sight * facing
