from types import SimpleNamespace

import numpy as np

from oahuman.dataset.sources.mean_face import identity_of, mean_face
from oahuman.mannequin import SHAPES, Mannequin
from oahuman.mannequin.face import COEFFICIENTS, IDENTITY, FaceModel
from oahuman.records import Covering


def test_each_source_counts_the_same_and_a_covered_head_not_at_all():
    mannequin, model = Mannequin.load(), FaceModel.load()
    basis = np.zeros((COEFFICIENTS, *mannequin.template.shape), np.float32)
    basis[:, model.vertices] = model.basis

    def person(source, amount, label=Covering.SKIN):
        return SimpleNamespace(
            source=source,
            shape=np.zeros(SHAPES),
            vertices=mannequin.template + amount * basis[IDENTITY.start + 1],
            faces=mannequin.faces,
            anchors=np.arange(len(mannequin.template)),
            labels=np.full(len(mannequin.faces), label),
        )

    masked = person("b", -2, Covering.HAIR)
    assert identity_of(masked, basis) is None
    mean = mean_face([person("a", 0), person("a", 0), person("b", 1.0), masked], basis)[IDENTITY]
    assert 0.4 < mean[1] < 0.55 and np.abs(np.delete(mean, 1)).max() < 0.15
