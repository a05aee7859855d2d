import numpy as np
import pytest
import torch
from body.witnesses import MANNEQUIN, SEATED, STANDING, Sitting, body_in
from outfits import COLOURS, labels_on

from oahuman import mesh
from oahuman.body.estimator import Estimator
from oahuman.body.network import CROP, GRID, BodyConfig, BodyInputs, BodyNetwork
from oahuman.mannequin import KEYPOINTS

WAVING = STANDING | {"LeftArm": (0, 0, 25), "LeftForeArm": (0, 0, 60)}


@pytest.fixture(scope="module")
def shipped():
    return Estimator()


def dressed(sitting):
    """A shaded picture, since an outline alone does not tell the front from the back."""
    camera, faces = sitting.camera, MANNEQUIN.faces
    vertices = MANNEQUIN.pose(sitting.body).vertices
    light = 0.6 + 0.4 * camera.to_view(mesh.vertex_normals(vertices, faces)) @ [0.3, 0.6, 0.74]
    colours = COLOURS[labels_on(MANNEQUIN.canonical)] * light[:, None]
    drawn = mesh.rasterize(camera.project(vertices), faces, camera.width, camera.height)
    return drawn.interpolate(colours, faces).astype(np.uint8)


def errors(estimator, sitting):
    """Of the points, in the crop's pixels, and of the limbs' axes. No keypoint helps."""
    seen = sitting.observation
    made = estimator(dressed(sitting), seen.mask, 0 * seen.keypoints, sitting.camera, True)
    true = sitting.estimate()
    places = np.linalg.norm((made.points[: len(true.points)] - true.points)[:, :2], axis=1)
    return places.mean(), np.linalg.norm(made.rotations[0] - true.rotations[0], axis=1).mean()


@pytest.mark.parametrize(
    "sitting",
    [
        Sitting.of(body_in(WAVING)),
        Sitting.of(body_in(SEATED), eye=(2.2, 1.3, 2.0)),
        Sitting.of(body_in(STANDING), hidden_from_row=230),
    ],
    ids=["waving", "seated", "half hidden"],
)
def test_the_shipped_weights_read_a_pose(shipped, sitting):
    places, axes = errors(shipped, sitting)
    assert places < 10 and axes < 0.25


def test_an_untrained_network_is_far_from_those_floors(tmp_path):
    torch.manual_seed(0)
    BodyNetwork(BodyConfig(width=32, picture_layers=1, skeleton_layers=1)).save(tmp_path)
    places, axes = errors(Estimator(tmp_path), Sitting.of(body_in(WAVING)))
    assert places > 50 and axes > 0.4


@torch.no_grad()
def test_merging_plain_patches_hardly_moves_the_points(shipped):
    visible = torch.zeros(2, 1, CROP, CROP)
    visible[0, :, 30:300, 140:200] = visible[1, :, 100:250, 60:280] = 1
    picture = (0.5 - 0.3 * visible).expand(-1, 3, -1, -1)
    keypoints, lens = torch.zeros(2, len(KEYPOINTS), 3), torch.tensor([[0.3, 0, 0, 1, 0]] * 2)
    seen = BodyInputs(picture, visible, torch.ones_like(visible), keypoints, lens)
    features, counts = shipped.backbone(picture), []
    whole = shipped.network(features, seen, merged=False)
    layer = shipped.network.picture_layers[0]
    with layer.register_forward_pre_hook(lambda _, it: counts.append(it[0].shape[1])):
        merged = shipped.network(features, seen, mapped=1)
    assert len(set(counts)) == 2 and max(counts) < GRID**2 / 2
    moves = (merged.points - whole.points)[..., :2].norm(dim=2) / whole.point_sigmas[..., 0]
    assert moves.mean() < 0.2 and len(merged.label_logits) == 1


def test_adapters_count_once_they_have_learned():
    network = BodyNetwork(BodyConfig(width=32, picture_layers=1, adapted_blocks=2, rank=2))
    assert not network.learned_adapters()
    torch.nn.init.normal_(network.adapters[1].up[2].weight)
    assert len(network.learned_adapters()) == 2
