from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from outfits import cell_places, outfit
from surface import people

from oahuman import mesh
from oahuman.export import Character
from oahuman.mannequin import Mannequin
from oahuman.records import Brim, Label, Model
from oahuman.surface import build_surface

POSE = people.HANGING | {"Foot": (20, 10, 0)}
BODY = people.body_in(POSE, people.HANGING | {"UpLeg": (-20, 0, 0), "Leg": (25, 0, 0)})
BRIM = Brim(height=0.02, pitch=0.0, roll=0.0, ease=0.012, crown=0.1, front=0.07, around=0.07)


@cache
def at_rest(shod):
    """From a field with a thick neck and thick feet. With shoes goes a hat."""
    mannequin = Mannequin.load()
    vertices, faces = people.dressed(BODY)
    height = mannequin.canonical[:, 1]
    neck = mesh.smooth(((height > 1.44) & (height < 1.55)).astype("f4"), faces, 3)
    normals = mesh.unit(mesh.smooth(mesh.vertex_normals(vertices, faces), faces, 10))
    field = people.field_of((vertices + 0.012 * neck[:, None] * normals, faces), BODY)
    worn = replace(outfit(), brim=BRIM if shod else None)
    if not shod:
        labels = worn.labels.copy()
        labels[cell_places()[..., 1] < 0.12] = np.eye(len(Label))[Label.SKIN]
        worn = replace(worn, labels=labels)
    return Character.of(Model(build_surface(field, BODY, worn), None, BODY)).at_rest.surface


def off_the_body(surface, where):
    mannequin = Mannequin.load()
    lift = np.median((surface.vertices - surface.canonical)[surface.canonical[:, 0] > 0.75, 1])
    points = surface.vertices[where] - [0, lift, 0]
    return mesh.closest_points(points, mannequin.canonical, mannequin.faces)[0]


@pytest.mark.parametrize("side", [1, -1])
def test_each_shoe_stands_on_its_heel_and_its_ball_with_an_arch_between(side):
    x, y, z = at_rest(True).vertices.T
    tread = np.column_stack([np.full(3, 0.115 * side), np.full(3, -1), [-0.02, 0.05, 0.14]])
    up = np.tile([0.0, 1, 0], (3, 1))
    heel, arch, ball = (
        mesh.first_hits(tread, up, at_rest(True).vertices, at_rest(True).faces)[0] - 1
    )
    assert max(heel, ball) < 0.002 and arch > 0.008
    assert y[(side * x > 0) & (y < 0.2) & (z > 0.17)].max() > 0.05


def test_bare_feet_and_a_bare_neck_are_the_bodys_own():
    surface = at_rest(False)
    _, y, z = surface.canonical.T
    assert np.median(off_the_body(surface, y < 0.05)) < 0.002
    assert np.median(off_the_body(surface, (y > 1.5) & (y < 1.53) & (z < 0.08))) < 0.004


def test_a_brim_is_thin_goes_all_round_and_is_the_hats():
    surface = at_rest(True)
    assert mesh.is_closed(surface.faces)
    x, y, z = surface.vertices.T
    brim = (y > 1.6) & (np.hypot(x / 0.12, (z - 0.047) / 0.145) > 1)
    assert np.ptp(x[brim]) > 0.3 and np.ptp(z[brim]) > 0.34 and np.ptp(y[brim]) < 0.025
    assert (surface.labels[brim].argmax(axis=1) == Label.HAT).all()
    assert np.ptp(at_rest(False).vertices[at_rest(False).vertices[:, 1] > 1.6, 0]) < 0.2
