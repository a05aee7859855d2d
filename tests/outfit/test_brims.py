import numpy as np
import pytest
from surface import people

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.mannequin import Body, Mannequin
from oahuman.outfit.brims import fit_brim
from oahuman.records import Label

CROWN = people.frustum(1.66, 1.75, (0.088, 0.112), (0.065, 0.085), centre=(0, 0.047))
BRIM = people.frustum(1.655, 1.668, (0.16, 0.185), (0.16, 0.185), centre=(0, 0.047))
PEAK = people.frustum(1.655, 1.668, (0.07, 0.09), (0.07, 0.09), centre=(0, 0.14))


def fitted(*parts):
    mannequin, head = Mannequin.load(), np.array([0, 1.62, 0.05])
    camera = Camera.looking_at(head + [2, -0.3, 2], head, 1200, 300, 300)
    vertices, faces = people.union((mannequin.canonical, mannequin.faces), *parts)
    drawn = mesh.rasterize(camera.project(vertices), faces, 300, 300)
    labels = np.where(drawn.face < len(mannequin.faces), Label.SKIN, Label.HAT) * drawn.mask
    return fit_brim(Body.t_pose(), camera, labels.astype(np.uint8))


def test_a_hat_has_a_brim_all_round():
    brim = fitted(CROWN, BRIM)
    assert brim.around == brim.front and brim.ease + brim.around == pytest.approx(0.085, abs=0.02)
    assert abs(brim.pitch) < 0.15 and abs(brim.roll) < 0.15


def test_a_cap_has_a_peak():
    brim = fitted(CROWN, PEAK)
    assert brim.around == 0 and brim.front > 0.05


def test_a_beanie_and_a_bare_head_have_neither():
    assert fitted(CROWN) is None and fitted() is None
