import numpy as np
import pytest
import torch
from mannequin.bodies import random_body
from scipy.ndimage import binary_dilation
from scipy.spatial import KDTree

from oahuman import fof, mesh
from oahuman.camera import Camera, FieldFrame
from oahuman.geometry import rays
from oahuman.geometry.inputs import SIZE, Window, body_input, mirrored, photo_input
from oahuman.geometry.moulding import CONTROLS
from oahuman.geometry.reconstruction import ShapePredictor
from oahuman.mannequin import Body, Mannequin
from oahuman.records import Covering, FittedBody

MANNEQUIN = Mannequin.load()
BODY = Body(np.zeros(16), random_body(0, radians=0.15).rotations, np.zeros(3))
VERTICES = MANNEQUIN.pose(BODY).vertices
EYE, FLIP = np.array([0.6, 0.4, 2.5]), np.array([-1, 1, 1], np.float32)


def described(vertices, eye, columns):
    window = Window(
        FieldFrame(Camera.looking_at(eye, np.zeros(3), 280.0, SIZE, SIZE), 2, 3.2), columns
    )
    return {name: torch.tensor(part)[None] for name, part in window.describe(vertices).items()}


def test_the_mould_at_rest_is_nearly_the_body():
    batch = described(VERTICES, EYE, slice(0, SIZE))
    body = body_input(batch, torch.ones(1))
    made = rays.sides(body.mould(torch.zeros(1, CONTROLS, SIZE, SIZE)), body.lens)
    true = rays.outer_sides(batch["body"] / 32767, body.lens)
    both = (made.mask * true.mask)[0, 0] > 0
    assert both.sum() > 0.85 * torch.maximum(made.mask, true.mask).sum()
    assert 0.6 * (made.z - true.z)[0][:, both].abs().median() < 0.01


def test_mirroring_a_batch_is_the_same_as_mirroring_the_world():
    flipped = mirrored(described(VERTICES, EYE, slice(16, 224)))
    other = described(VERTICES[MANNEQUIN.mirror] * FLIP, EYE * FLIP, slice(SIZE - 224, SIZE - 16))
    torch.testing.assert_close(flipped["lens"], other["lens"])
    ours, theirs = (body_input(batch, torch.ones(1)).maps for batch in (flipped, other))
    assert (
        (ours - theirs).abs().mean(dim=(0, 2, 3)) < 0.02 * theirs.abs().mean(dim=(0, 2, 3))
    ).all()


def test_nothing_outside_the_mask_reaches_the_networks():
    torch.manual_seed(0)
    visible, in_frame = torch.rand(1, 32, 32) < 0.5, torch.ones(1, 16, 16, dtype=torch.uint8)
    picture, other = torch.randint(256, (2, 1, 32, 32, 3), dtype=torch.uint8)
    redecorated = torch.where(visible[..., None], picture, other)
    first, second, third = (
        photo_input(one, visible, in_frame, in_frame) for one in (picture, redecorated, other)
    )
    assert torch.equal(first, second) and not torch.equal(first, third)


@pytest.fixture(scope="module")
def shape_predictor():
    return ShapePredictor()


@pytest.fixture(scope="module")
def fitted():
    """Hidden from the hips down."""
    camera = Camera.framing(VERTICES, EYE, 400, 480)
    mask = mesh.rasterize(camera.project(VERTICES), MANNEQUIN.faces, 400, 480).mask
    mask[240:] = False
    return FittedBody(BODY, camera, mask * np.uint8(Covering.TOP), exact=True)


def photo(fitted, background):
    """Resampling mixes neighbouring pixels, so the person's colour runs a little past the mask."""
    person = binary_dilation(fitted.labels, iterations=3)
    return np.where(person[..., None], (90, 120, 160), background).astype(np.uint8)


@pytest.mark.parametrize("mirrored_too", [False, True])
def test_half_a_picture_gives_clothes_all_round_the_body(shape_predictor, fitted, mirrored_too):
    field = shape_predictor(photo(fitted, 128), fitted, mirrored_too)
    surface = field.frame.from_cube(fof.decode(field.coefficients)[0])
    assert KDTree(VERTICES).query(surface[::20])[0].mean() < 0.035
    assert np.quantile(KDTree(surface).query(VERTICES[MANNEQUIN.markers])[0], 0.9) < 0.05
    covered = field.front_normals.any(axis=2)
    assert (
        field.front_normals[covered, 2].mean() > 0.5 > -0.5 > field.back_normals[covered, 2].mean()
    )


def test_the_background_does_not_change_the_result(shape_predictor, fitted):
    on_black, on_white = (shape_predictor(photo(fitted, grey), fitted) for grey in (0, 255))
    np.testing.assert_array_equal(on_black.coefficients, on_white.coefficients)
    np.testing.assert_array_equal(on_black.front_normals, on_white.front_normals)
