"""Our DETR and SAM against those of transformers."""

import pytest
import skimage.data
import torch

from oahuman.evaluation.speed import stock
from oahuman.networks import hub
from oahuman.perception.detr import Detr
from oahuman.perception.hiera import Hiera
from oahuman.perception.mask_decoder import BOTTOM_RIGHT, OFF, ON, TOP_LEFT, MaskDecoder

CPU, SIZE = torch.device("cpu"), 256
PICTURE = hub.imagenet_input(skimage.data.astronaut()[::2, ::2])
BOXES = torch.tensor([[10.0, 8, 182, 255], [140, 170, 255, 255], [0, 0, 40, 30]])


@pytest.fixture(scope="module")
def sam():
    """Theirs with its features, and ours with ours."""
    theirs, pyramid = stock.sam(SIZE), Hiera(CPU, torch.float32)(PICTURE)
    return theirs, theirs.get_image_embeddings(PICTURE), MaskDecoder(CPU), pyramid


def test_detr_agrees_with_transformers():
    picture = PICTURE[..., :200]
    theirs = stock.detr()(picture)
    logits, boxes = Detr(CPU, torch.float32)(picture)
    torch.testing.assert_close(logits, theirs.logits[0], atol=2e-3, rtol=0)
    torch.testing.assert_close(boxes, theirs.pred_boxes[0], atol=2e-4, rtol=0)


def test_sams_features_agree_with_transformers(sam):
    _, features, _, pyramid = sam
    for ours, theirs in zip(pyramid, features, strict=True):
        torch.testing.assert_close(ours, theirs[0].permute(1, 2, 0), atol=1e-4, rtol=0)


def test_sams_masks_of_boxes_agree_with_transformers(sam):
    theirs, features, decoder, pyramid = sam
    expected = theirs(image_embeddings=features, input_boxes=BOXES[None], multimask_output=False)
    corners = (BOXES.view(-1, 2, 2) + 0.5) / SIZE
    masks = decoder(pyramid, corners, torch.tensor([TOP_LEFT, BOTTOM_RIGHT]))
    torch.testing.assert_close(masks, expected.pred_masks[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("several", [False, True])
def test_sams_masks_of_points_and_a_prior_agree_with_transformers(sam, several):
    theirs, features, decoder, pyramid = sam
    points, kinds = torch.tensor([[[100.0, 150], [220, 220]]]), torch.tensor([ON, OFF])
    prior = 4 * PICTURE[0, 0, ::4, ::4]
    expected = theirs(
        image_embeddings=features,
        input_points=points[None],
        input_labels=kinds[None, None],
        input_masks=prior[None, None],
        multimask_output=several,
    )
    ranked = expected.pred_masks[0, 0][expected.iou_scores[0, 0].argsort(descending=True)]
    masks = decoder(pyramid, (points + 0.5) / SIZE, kinds, prior, several)
    torch.testing.assert_close(masks[0], ranked, atol=1e-3, rtol=0)


def test_in_bfloat16_the_person_is_found_and_cut_out_the_same(sam):
    _, _, decoder, pyramid = sam
    picture = PICTURE[..., ::2, ::2]
    (logits, boxes), (rough_logits, rough_boxes) = (
        Detr(CPU, it)(picture.to(it)) for it in (torch.float32, torch.bfloat16)
    )
    person = logits[:, 1].argmax()
    assert rough_logits[person].argmax() == 1
    torch.testing.assert_close(rough_boxes[person], boxes[person], atol=0.03, rtol=0)

    rough = Hiera(CPU, torch.bfloat16)(PICTURE.bfloat16())
    prompt = BOXES[:1].view(1, 2, 2) / SIZE, torch.tensor([TOP_LEFT, BOTTOM_RIGHT])
    assert ((decoder(rough, *prompt) > 0) == (decoder(pyramid, *prompt) > 0)).float().mean() > 0.98
