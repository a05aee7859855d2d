from dataclasses import replace

import numpy as np
import pytest
import torch
from texture.portraits import portrait

from oahuman.texture.consistency import groupings
from oahuman.texture.renderer import Condition, Renderer, RendererConfig
from oahuman.texture.sheet import (
    HEIGHT,
    WIDTH,
    origins,
    tile,
)


@pytest.fixture(scope="module")
def sheet():
    return portrait().sheet


@pytest.fixture(scope="module")
def given(sheet):
    return Condition.of({name: torch.tensor(part[None]) for name, part in vars(sheet).items()})


@pytest.fixture(scope="module")
def renderer():
    torch.manual_seed(0)
    network = Renderer(RendererConfig((8, 8, 8, 8), 8))
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    return network


def sampled(renderer, given, seed=0, aligned=True):
    return renderer.sample(given, 1, torch.Generator().manual_seed(seed), aligned)


def test_the_photo_is_known_from_the_front_and_not_from_behind(sheet):
    front, _, back, _, _ = np.hsplit(sheet.known, 5)
    assert (front > 200).sum() > 0.55 * (sheet.labels[:, :WIDTH] > 0).sum()
    assert (back > 50).mean() < 0.002
    agreeing = np.abs(sheet.photo.astype(int) - sheet.fill).max(axis=2) < 10
    assert agreeing[sheet.known > 200].mean() > 0.93


def test_a_narrowed_sheet_keeps_every_pixel_of_the_person_beside_its_place(sheet):
    narrow, kept = sheet.narrowed()
    assert narrow.fill.shape[1] == kept.sum() < 0.9 * len(kept)
    np.testing.assert_array_equal(narrow.fill[narrow.labels > 0], sheet.fill[sheet.labels > 0])
    on_person = (it.canonical[it.labels[::2, ::2] > 0] for it in (narrow, sheet))
    np.testing.assert_array_equal(*on_person)


def test_origins_are_where_the_views_are_tiled():
    heights = [HEIGHT] * 3 + [HEIGHT // 2] * 2
    tiled = tile([np.full((height, WIDTH), index) for index, height in enumerate(heights)])
    corners = [np.argwhere(tiled == index)[0, ::-1] for index in range(5)]
    np.testing.assert_array_equal(origins(5), corners)


def test_group_means_match_a_loop():
    torch.manual_seed(0)
    canonical = torch.rand(2, 3, 6, 5) * 0.2
    covered, known = (torch.rand(2, 1, 6, 5) > 0.2).float(), torch.rand(2, 1, 6, 5)
    features = torch.randn(60, 4)
    for grouping in groupings(canonical, covered, known):
        means = grouping.means(features)
        assert not set(grouping.group[:30].tolist()) & set(grouping.group[30:].tolist())
        for pixel in range(60):
            weights = grouping.weight * (grouping.group == grouping.group[pixel])[:, None]
            expected = (weights * features).sum(0) / (weights.sum() + 0.3)
            torch.testing.assert_close(means[pixel], expected)


def test_views_hear_of_each_other_only_through_the_consistency_module(renderer, given):
    photo = given.photo.clone()
    photo[..., :WIDTH] = 1 - photo[..., :WIDTH]
    changed, behind = replace(given, photo=photo), np.s_[..., 2 * WIDTH + 64 : 3 * WIDTH]
    for aligned in (True, False):
        before, after = (
            sampled(renderer, one, aligned=aligned)[behind] for one in (given, changed)
        )
        assert torch.equal(before, after) != aligned


def test_the_seed_and_the_reference_both_shape_the_sample(renderer, given):
    first = sampled(renderer, given)
    assert torch.equal(first, sampled(renderer, given))
    assert not torch.equal(first, sampled(renderer, given, seed=1))
    assert not torch.equal(first, sampled(renderer, replace(given, reference=1 - given.reference)))


def test_the_reference_is_blind_outside_the_mask(renderer, given):
    repainted = given.reference + given.reference_labels[:, :1]
    before, after = (
        renderer.reference_net(picture, given.reference_labels)
        for picture in (given.reference, repainted)
    )
    assert torch.equal(before, after)
