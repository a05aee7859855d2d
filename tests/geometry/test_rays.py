import numpy as np
import pytest
import torch
import trimesh

from oahuman import fof, mesh
from oahuman.camera import Camera, FieldFrame
from oahuman.geometry import rays
from oahuman.geometry.inputs import Window

BALL = trimesh.creation.icosphere(5, radius=0.25)


def test_coefficients_match_the_closed_form():
    ring = trimesh.creation.torus(0.5, 0.2)
    vertices, faces = np.array(ring.vertices[:, [2, 0, 1]]), np.array(ring.faces)
    intervals = fof.intervals(vertices, faces, 32, 3)
    assert (intervals[..., 1, 1] > -1).any()
    volume = rays.occupancy(torch.tensor(intervals)[None])
    thickness = np.diff(intervals).sum(axis=(2, 3))
    np.testing.assert_allclose(volume[0].sum(dim=2) * 2 / rays.STEPS, thickness, atol=1e-5)
    field = rays.coefficients(volume)[0].permute(2, 0, 1)
    errors = np.abs(field.numpy() - fof.encode(vertices, faces, 32, rays.TERMS))
    assert errors[:8].max() < 2e-3 and errors.max() < 0.02  # the steps blur the last terms


@pytest.fixture(scope="module")
def ball():
    """Off the axis of a close camera, where an orthographic reading of slopes is far off."""
    camera = Camera.looking_at(np.array([0, 0, 0.8]), np.array([0.15, 0.1, 0]), 75.0, 96, 96)
    window = Window(FieldFrame(camera, 0.4, 1.2), slice(4, 76))
    camera, vertices, faces = window.camera(), np.array(BALL.vertices), np.array(BALL.faces)
    hits = [
        mesh.rasterize(camera.project(vertices), faces, 72, 96, farthest=back)
        for back in (False, True)
    ]
    normals = np.stack([camera.to_view(hit.interpolate(4 * vertices, faces)) for hit in hits])
    intervals = torch.tensor(window.intervals(vertices, faces) / 32767, dtype=torch.float32)
    lens = torch.tensor([[75 / 96, camera.intrinsics[0, 2] / 96, 0.4, 1.2]], dtype=torch.float32)
    return intervals[None], lens, normals


def degrees_off(sides, normals):
    """The mean for the front and for the back."""
    made = sides.normals[0].unflatten(0, (2, 3)).permute(0, 2, 3, 1).numpy()
    cosines = (made * mesh.unit(normals)).sum(axis=3)[:, sides.mask[0, 0].numpy() > 0]
    return np.degrees(np.arccos(cosines.clip(-1, 1))).mean(axis=1)


def test_a_balls_normals_are_right_in_perspective(ball):
    intervals, lens, normals = ball
    sides = rays.outer_sides(intervals, lens)
    assert sides.mask.sum() > 1500 and degrees_off(sides, normals).max() < 1.5


def test_logits_give_their_surfaces_between_the_steps(ball):
    intervals, lens, normals = ball
    back, front = intervals[..., 0, :].chunk(2, dim=3)
    depths = torch.tensor(rays.DEPTHS, dtype=torch.float32)
    sides = rays.sides(100 * torch.minimum(front - depths, depths - back), lens)
    exact = rays.outer_sides(intervals, lens)
    assert (sides.mask != exact.mask).sum() < 5
    assert ((sides.z - exact.z) * sides.mask).abs().mean() < 1e-4
    assert degrees_off(sides, normals).max() < 1.5
