from dataclasses import replace

import numpy as np
import pytest
from dataset.dolls import COLOURS, doll

from oahuman.camera import Camera
from oahuman.dataset.garments.dressing import outfit_of
from oahuman.dataset.rendering.folds import Folds
from oahuman.dataset.rendering.lighting import Lighting
from oahuman.dataset.rendering.looks import Dye, Look
from oahuman.dataset.rendering.palettes import TO_LINEAR, to_srgb
from oahuman.dataset.rendering.patterns import Pattern
from oahuman.dataset.rendering.prints import SIZE
from oahuman.dataset.rendering.scenes import Scene
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.mesh import sample
from oahuman.records import Covering
from oahuman.wear.creasing import Fabric

FABRIC = Fabric(0.8, 0.04, 0.7, 0.4, 0.07, seed=1)


@pytest.fixture(scope="module")
def outfit():
    return outfit_of(doll())


@pytest.fixture(scope="module")
def plain(outfit):
    return Scene.plain(outfit.wear(Body.t_pose()))


def seen(scene, yaw=0, size=192, **options):
    return scene.render(Camera.orbiting(scene.figure.vertices, yaw, size, size), **options)


def test_srgb_levels_survive_linear_light():
    np.testing.assert_array_equal(to_srgb(TO_LINEAR), np.arange(256))


def test_a_plain_scene_shows_the_texture(plain):
    rendering = seen(plain)
    for label, colour in COLOURS.items():
        assert np.abs(rendering.albedo[rendering.labels == label] - np.array(colour)).max() <= 1
    assert not rendering.colour[~rendering.mask].any()
    np.testing.assert_array_equal(rendering.anchors >= 0, rendering.mask)


def test_each_pixel_knows_its_place_on_the_body(plain):
    rendering = seen(plain)
    places = Mannequin.load().canonical[rendering.anchors[rendering.mask]]
    assert np.linalg.norm(places - rendering.canonical[rendering.mask], axis=1).mean() < 0.015


def test_first_normals_face_the_viewer_and_last_ones_away(plain):
    scene = replace(plain, fabric=FABRIC)
    front, back = seen(scene), seen(scene, farthest=True)
    assert np.linalg.norm(front.normals[front.mask], axis=1) == pytest.approx(1, abs=1e-3)
    assert (
        front.normals[front.mask][:, 2].mean() > 0.6 > -0.6 > back.normals[back.mask][:, 2].mean()
    )


def test_a_dye_changes_its_own_label_alone(plain):
    red = Dye(np.array([0.5, 0.0, 0.0]))
    before, after = seen(plain), seen(replace(plain, look=Look({Covering.TOP: red})))
    top = before.labels == Covering.TOP
    assert np.median(after.albedo[top], axis=0) == pytest.approx([188, 0, 0], abs=2)
    np.testing.assert_array_equal(after.albedo[~top], before.albedo[~top])


def test_stripes_have_their_size_and_go_round_the_back(plain):
    stripes = Dye(np.zeros(3), 0.0, Pattern("stripes", 1, 0.1, 0.0), np.ones((2, 3)))
    scene = replace(plain, look=Look({Covering.TOP: stripes}))
    front, back = seen(scene, 0), seen(scene, 180)
    rows = (front.labels[:, 96] == Covering.TOP) & (back.labels[:, 96] == Covering.TOP)
    columns = [view.albedo[rows, 96, 0].astype(float) for view in (front, back)]
    assert np.corrcoef(*columns)[0, 1] > 0.95
    cycles = np.abs(np.fft.rfft(columns[0] - columns[0].mean())).argmax()
    metres = rows.sum() * front.depth[rows, 96].mean() / front.camera.focal
    assert cycles == pytest.approx(metres / 0.1, abs=1)


def test_prints_stay_on_the_front(plain):
    front = np.zeros((SIZE, SIZE, 4), np.uint8)
    front[40:90, 60:100] = 255
    scene = replace(plain, look=Look({Covering.TOP: Dye(np.zeros(3))}, front))
    white = [(seen(scene, yaw).albedo.min(axis=2) > 240).sum() for yaw in (0, 180)]
    assert white[0] > 200
    assert white[1] == 0


def test_folds_are_in_normals_and_shading_but_not_in_albedo(plain):
    smooth, folded = seen(plain), seen(replace(plain, fabric=FABRIC))
    cloth = np.isin(smooth.labels, (Covering.TOP, Covering.BOTTOM))
    assert np.abs(folded.normals - smooth.normals)[cloth].mean() > 0.02
    assert (folded.colour != smooth.colour)[cloth].mean() > 0.3
    np.testing.assert_array_equal(folded.normals[~cloth], smooth.normals[~cloth])
    np.testing.assert_array_equal(folded.albedo, smooth.albedo)


def test_folds_are_the_same_from_every_view(plain):
    scene = replace(plain, fabric=FABRIC)
    first, second = seen(scene, 0, 384), seen(scene, 25, 384)
    facing = first.mask & (seen(plain, 0, 384).normals[..., 2] > 0.8)
    points = first.fragments.interpolate(scene.figure.vertices, scene.figure.faces)[facing]
    there = sample(second.camera.from_view(second.normals), second.camera.project(points)[:, :2])
    here = first.camera.from_view(first.normals)[facing]
    assert np.median(np.linalg.norm(here - there, axis=1)) < 0.03


def test_a_bent_knee_creases(outfit):
    mannequin, fabric = Mannequin.load(), replace(FABRIC, gather_depth=0.0)
    rest = mannequin.bind_pose(outfit.shape)
    rotations = rest.rotations.copy()
    rotations[JOINT["LeftLeg"]] = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    straight, bent = outfit.wear(rest), outfit.wear(replace(rest, rotations=rotations))
    from_knee = np.linalg.norm(bent.rest - mannequin.joint_template[JOINT["LeftLeg"]], axis=1)
    creases = np.linalg.norm(Folds(bent, fabric).creasing.creases, axis=1)
    assert np.abs(Folds(straight, fabric).creasing.creases).max() < 0.01
    assert creases[from_knee < 0.1].mean() > 0.2
    assert creases[bent.rest[:, 1] > 0.1].max() < 0.01


def test_one_leg_shades_the_other_from_a_lamp_at_the_side(plain):
    dark, lamps = np.zeros(3), np.array([[1.0, 1, 1], [0, 0, 0]])
    lighting = Lighting(dark, dark, np.array([[1.0, 0, 0]] * 2), lamps, 192, np.zeros(6))
    rendering = seen(replace(plain, lighting=lighting))
    toward = (rendering.labels == Covering.BOTTOM) & (rendering.normals[..., 0] > 0.5)
    near = rendering.canonical[..., 0] > 0
    assert rendering.colour[toward & near, 1].mean() > 100
    assert rendering.colour[toward & ~near, 1].mean() < 25
