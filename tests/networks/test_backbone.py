import pytest
import torch
from skimage.data import astronaut
from transformers import Dinov2Model

from oahuman.networks import backbone, hub
from oahuman.networks.backbone import WIDTH, Adapter, Backbone
from oahuman.networks.blocks import imagenet_standardised

PICTURE = torch.tensor(astronaut()[:336:3, :420:3]).permute(2, 0, 1)[None] / 255


@pytest.fixture(scope="module")
def dino():
    return Backbone()


def test_it_is_the_hubs_network(dino):
    model = Dinov2Model.from_pretrained(hub.fetch(backbone.NAME)).requires_grad_(False)
    states = model(imagenet_standardised(PICTURE), output_hidden_states=True).hidden_states
    wanted = torch.cat([torch.nn.functional.layer_norm(states[n], [WIDTH]) for n in (4, 12)], 2)
    torch.testing.assert_close(dino.tokens(PICTURE, (4, 12)).float(), wanted, atol=1e-2, rtol=1e-2)


def test_the_carried_copy_is_nearly_the_same(dino, tmp_path):
    backbone.write_carried(tmp_path)
    assert (tmp_path / backbone.CARRIED_FILE).stat().st_size < 24e6
    carried = Backbone(backbone.read_carried(tmp_path / backbone.CARRIED_FILE))
    assert (carried(PICTURE) - dino(PICTURE)).float().square().mean() < 0.01


def test_adapters_start_at_zero_and_change_only_their_own_blocks(dino):
    adapters = [Adapter(4), Adapter(4)]
    features = dino(PICTURE, (10, 12), adapters)
    assert torch.equal(features, dino(PICTURE, (10, 12)))
    features[..., -1].float().sum().backward()
    assert all(layer.weight.grad.any() for adapter in adapters for layer in adapter.up)
    torch.nn.init.normal_(adapters[0].up[1].weight)
    changed = (dino(PICTURE, (10, 12), adapters) != features).flatten(0, 1).any(dim=0)
    assert not changed[:WIDTH].any() and changed[WIDTH:].all()


def test_merging_plain_patches_hardly_changes_the_persons_features(dino):
    picture = torch.tensor(astronaut()[:448:2, :448:2]).permute(2, 0, 1)[None] / 255
    visible = torch.zeros(1, 1, 224, 224)
    visible[..., 14:210, 84:140] = 1
    picture, counts = backbone.on_grey(picture, visible), []
    whole = dino(picture).float()
    hook = dino.blocks[0].register_forward_pre_hook(lambda _, it: counts.append(it[0].shape[1]))
    merged = dino.on_person(picture, visible).float()
    hook.remove()
    on_person = visible[0, 0, ::14, ::14].flatten() > 0
    assert counts[0] < 0.55 * whole.shape[1]
    assert torch.cosine_similarity(merged, whole, dim=2)[0, on_person].mean() > 0.99
    everywhere = dino.on_person(picture, torch.ones_like(visible)).float()
    torch.testing.assert_close(everywhere, whole, atol=1e-2, rtol=1e-2)
