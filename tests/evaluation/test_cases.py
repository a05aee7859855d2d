from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from dataset.dolls import doll, doll_set

from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.splits import split_of
from oahuman.evaluation.cases import OWN_POSE, cases_for, read_manifest
from oahuman.evaluation.metrics.surfaces import CM
from oahuman.evaluation.schedule import SECTIONS, views_for
from oahuman.evaluation.sections.ablations import astray, inpainted
from oahuman.evaluation.sections.baselines import bare
from oahuman.evaluation.trial import HIDDEN_TOLERANCE, Trial
from oahuman.records import Covering


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return Assets(doll_set(tmp_path_factory.mktemp("set")), Split.TEST)


def trial_of(assets, hidden):
    return Trial.of(replace(cases_for(assets.items, Split.TEST)[0], hidden=hidden), assets)


@pytest.mark.parametrize("split", [Split.TEST, Split.VALIDATION])
def test_a_manifest_holds_its_own_splits_people_at_every_share(split):
    cases = read_manifest(split)
    assert len({case.name for case in cases}) >= 200
    assert {case.hidden for case in cases} == set(range(0, 81, 10))
    assert {split_of(case.person, case.source) for case in cases if case.person} == {split}


def test_both_scans_are_tested_in_their_own_and_other_poses():
    scans = [case for case in read_manifest(Split.TEST) if case.real]
    assert len({(case.person, case.legs == OWN_POSE) for case in scans}) == 4


def test_the_photo_only_views_are_balanced():
    section = SECTIONS["photo"]
    views = views_for(section, read_manifest(Split.TEST), [])[: section.full]
    assert set(Counter((case.real, case.hidden) for case in views).values()) == {12}
    assert all(case.everyday for case in views)


def test_a_users_scans_are_all_used_as_they_were_scanned():
    people = [replace(doll(), name=f"scan-{index}", source="mine") for index in range(40)]
    cases = cases_for(people, Split.TEST)
    assert {case.person for case in cases} == {person.name for person in people}
    assert all(case.legs == OWN_POSE and not case.varied for case in cases)


@pytest.mark.parametrize("hidden", [0, 30, 60])
def test_a_view_is_as_hidden_as_its_case_says_and_the_same_each_time(assets, hidden):
    trial = trial_of(assets, hidden)
    assert trial.shot.hidden == pytest.approx(hidden / 100, abs=HIDDEN_TOLERANCE)
    assert np.array_equal(trial.view.picture, trial_of(assets, hidden).view.picture)
    assert np.array_equal(trial.fitted.labels > 0, trial.view.visible)
    seen = trial.seen(trial.truth.surface.samples).mean()
    assert 0.25 < seen / (1 - hidden / 100) < 0.6


def test_a_portrait_shows_the_face_and_no_legs(assets):
    view = trial_of(assets, 60).portrait().view
    assert set(view.truth.labels[view.visible]) == {Covering.HAIR, Covering.SKIN, Covering.TOP}


def test_inpainting_fills_the_whole_silhouette(assets):
    trial = trial_of(assets, 60).in_booth()
    pixels, fitted = inpainted(trial)
    whole = trial.shot.scene.render(fitted.camera).mask
    assert (fitted.labels[whole] > 0).all() and pixels[whole].any(axis=1).mean() > 0.99


def test_a_body_is_put_astray_by_the_asked_distance(assets):
    body = trial_of(assets, 0).body
    gaps = np.linalg.norm(bare(astray(body, 0.03, 0)).vertices - bare(body).vertices, axis=1)
    assert CM * gaps.mean() == pytest.approx(3, abs=0.05)
