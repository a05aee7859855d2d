import json
from importlib.metadata import distribution

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from scipy import ndimage
from skimage.metrics import structural_similarity

from oahuman.errors import InputError
from oahuman.evaluation import coco
from oahuman.evaluation.metrics.pictures import fine_detail, passes_for, psnr, ssim


def on_white(seed, size=128):
    picture = np.full((size, size, 3), 255, np.uint8)
    noise = np.random.default_rng(seed).random((size * 3 // 4, size // 4, 3))
    patch = ndimage.gaussian_filter(noise, (1, 1, 0))
    picture[size // 8 : size * 7 // 8, size * 3 // 8 : size * 5 // 8] = 255 * patch
    return picture


def test_psnr_of_a_tenth_of_the_range_is_20():
    assert psnr(np.zeros((4, 4, 3)), np.full((4, 4, 3), 25.5)) == pytest.approx(20)
    assert psnr(on_white(0), on_white(0)) == 100


def test_ssim_on_a_crop_is_that_of_the_whole_picture():
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
    whole = structural_similarity(on_white(0), on_white(1), **options)
    assert ssim(on_white(0), on_white(1)) == pytest.approx(whole, abs=1e-4)
    assert ssim(on_white(0), on_white(0)) == pytest.approx(1)


def test_fine_detail_is_in_the_stripes_and_not_in_the_outline():
    where = np.zeros((64, 64), bool)
    where[8:56, 8:56] = True
    picture = np.where(where[..., None], 100, 255).repeat(3, axis=2)
    assert fine_detail(picture, where).max() < 1e-10
    picture[8:56:2, 8:56] += 51
    assert fine_detail(picture, where).mean() == pytest.approx(0.1**2, rel=0.05)


def test_a_shade_of_skin_passes_for_skin_and_denim_does_not():
    colours = np.array([[205, 155, 125], [60, 80, 130]])
    assert passes_for(colours, np.array([200, 150, 120])).tolist() == [True, False]


@pytest.mark.filterwarnings("ignore::UserWarning")  # the oracle uses torchvision's old arguments
def test_lpips_agrees_with_its_authors_package(data):
    import lpips

    from oahuman.evaluation.metrics.perceptual import Lpips
    from oahuman.networks import hub, lpips_vgg

    oracle = lpips.LPIPS(net="vgg", pretrained=False, pnet_rand=True, verbose=False)
    trunk = load_file(hub.fetch(lpips_vgg.TRUNK) / "model.safetensors")
    weights = {name: trunk["features." + name.split(".", 1)[1]] for name in oracle.net.state_dict()}
    oracle.net.load_state_dict(weights)
    path = distribution("lpips").locate_file(lpips_vgg.LPIPS_FILE)
    oracle.load_state_dict(torch.load(path, "cpu", weights_only=False), strict=False)
    pictures = on_white(0, 256), on_white(1, 256)
    with torch.no_grad():
        wanted = oracle(*(torch.tensor(p).permute(2, 0, 1)[None] / 127.5 - 1 for p in pictures))
    assert Lpips()(pictures, pictures[1]) == pytest.approx([float(wanted), 0], rel=0.02, abs=1e-6)


def annotated(folder, **changes):
    Image.new("RGB", (100, 240)).save(folder / "a.png")
    person = {
        "id": 7,
        "image_id": 1,
        "bbox": [20, 10, 40, 200],
        "keypoints": [40, 100, 2] * 16 + [0, 0, 0],
        "segmentation": [[20, 10, 60, 10, 60, 210, 20, 210]],
    }
    document = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": [person | changes]}
    (folder / coco.ANNOTATIONS).write_text(json.dumps(document))
    return coco.read_people(folder)


def test_pck_counts_labelled_keypoints_within_a_twentieth_of_the_box(tmp_path):
    (person,) = annotated(tmp_path)
    found = np.tile([40.0, 109.0], (17, 1))
    found[:4, 1] = 111
    assert person.pck(found) == 12 / 16 and not person.unoccluded


def test_masks_and_their_overlap(tmp_path):
    mask = annotated(tmp_path)[0].mask(100, 240)
    assert mask.sum() == 40 * 200 and mask[10:210, 20:60].all()
    assert coco.overlap(np.roll(mask, 20, axis=1), mask) == pytest.approx((1 / 2, 1 / 3))
    assert coco.innermost(mask)[0] == pytest.approx(40, abs=0.5)


def test_small_people_are_left_out_and_bad_labels_are_named(tmp_path):
    assert annotated(tmp_path, bbox=[20, 10, 40, 149]) == []
    with pytest.raises(InputError, match="not in COCO's format"):
        annotated(tmp_path, keypoints=[1, 2, 3])
