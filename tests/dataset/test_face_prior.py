from types import SimpleNamespace

import numpy as np
import pytest

from oahuman.dataset.sources.face_landmarks import Sighting, landmark_arrays
from oahuman.dataset.sources.face_prior import face_prior
from oahuman.dataset.sources.head_registration import register_head
from oahuman.mannequin import SHAPES, Mannequin
from oahuman.mannequin.face import COEFFICIENTS, IDENTITY, FaceModel
from oahuman.records import Covering

FIELD = IDENTITY.start + 1


@pytest.fixture(scope="module")
def basis():
    model = FaceModel.load()
    basis = np.zeros((COEFFICIENTS, *Mannequin.load().template.shape), np.float32)
    basis[:, model.vertices] = model.basis
    return basis


def person(source, offsets, label=Covering.SKIN):
    mannequin = Mannequin.load()
    return SimpleNamespace(
        source=source,
        shape=np.zeros(SHAPES),
        vertices=mannequin.template + offsets,
        faces=mannequin.faces,
        anchors=np.arange(len(mannequin.template)),
        labels=np.full(len(mannequin.faces), label),
    )


def test_a_head_is_registered_unless_it_is_covered(basis):
    fields = basis[: IDENTITY.stop]
    assert register_head(person("a", 0, Covering.HAIR), fields) is None
    found = register_head(person("a", basis[FIELD]), fields)
    assert 0.8 < found[FIELD] < 1.1 and np.abs(np.delete(found, FIELD)).max() < 0.3


def test_each_source_counts_the_same_in_the_prior(basis):
    people = [person("a", 0), person("a", 0), person("b", basis[FIELD])]
    prior = face_prior([*people, person("b", 0, Covering.HAIR)], basis)
    assert len(prior.people) == 3
    assert prior.mean[FIELD] == pytest.approx(prior.people[2][1][FIELD] / 2, abs=0.01)
    assert np.diag(prior.covariance)[IDENTITY].argmax() + IDENTITY.start == FIELD


def test_an_error_that_the_landmarks_share_becomes_the_first_mode():
    head, model, rng = Mannequin.load().template, FaceModel.load(), np.random.default_rng(0)
    true = model.at_landmarks(head[model.vertices])
    widening = 0.02 * true * [1, 0, 0]
    seen = [
        Sighting(np.array([x, 0, np.sqrt(1 - x * x)]), true + rng.normal() * widening, head, True)
        for x in np.linspace(-0.6, 0.6, 60)
    ]
    first, second = landmark_arrays(seen, model.vertices)["landmark_modes"][:2]
    assert abs(np.corrcoef(first[:, 0], widening[:, 0])[0, 1]) > 0.95
    assert np.linalg.norm(second) < 0.01 * np.linalg.norm(first)
