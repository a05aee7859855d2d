from dataclasses import replace

import numpy as np
import pytest
from fusion.captures import shaped
from texture.portraits import portrait, within

from oahuman import fof, mesh
from oahuman.fusion.shapes import merge_shapes
from oahuman.mannequin import Mannequin

CANONICAL = Mannequin.load().canonical
BELLY = 0.05 * np.exp(-np.square((CANONICAL - [0, 1.08, 0.13]) / 0.13).sum(axis=1))
ARMS_UP = (("LeftArm", (0, 0, 30)), ("RightArm", (0, 0, -30)), ("LeftUpLeg", (-20, 0, 0)))


def with_field(photo, bulge=0.0, shown=True):
    it, frame = photo.surface, photo.field.frame
    vertices = it.vertices + np.reshape(bulge, (-1, 1)) * it.normals
    coefficients = fof.encode(frame.to_cube(vertices), it.faces, 256, 64, closed=True)
    mask = mesh.rasterize(frame.camera.project(vertices), it.faces, 256, 256).mask
    labels = (mask & shown).astype(np.uint8)
    return shaped(photo, replace(photo.field, coefficients=coefficients, labels=labels))


@pytest.mark.parametrize(("shown", "share"), [(True, (0.5, 1.1)), (False, (-0.1, 0.15))])
def test_a_side_in_another_pose_gives_the_belly_if_it_shows_it(shown, share):
    front, side = portrait(), portrait(90, ARMS_UP)
    merged, (posed,) = merge_shapes(
        front.surface, with_field(front), [with_field(side, BELLY, shown)]
    )
    heights = ((merged.vertices - front.surface.vertices) * front.surface.normals).sum(axis=1)
    assert share[0] < heights[BELLY.argmax()] / BELLY.max() < share[1]
    assert np.abs(heights[BELLY < 0.001]).mean() < 0.002
    assert not heights[within(CANONICAL, 1.2, 2, (0.75, 1))].round(4).any()
    assert np.median(np.linalg.norm(posed.vertices - side.surface.vertices, axis=1)) < 0.003


def test_one_photo_keeps_its_surface():
    front = portrait()
    assert merge_shapes(front.surface, shaped(front), [])[0] is front.surface
