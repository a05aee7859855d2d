"""The shipped networks should read shape from shading, and not from paint."""

from dataclasses import replace

import numpy as np
import pytest
from dataset.dolls import doll
from scipy import ndimage
from surface import people

from oahuman.camera import Camera
from oahuman.dataset.garments.dressing import outfit_of
from oahuman.dataset.rendering.looks import Dye, Look
from oahuman.dataset.rendering.patterns import Pattern
from oahuman.dataset.rendering.scenes import Scene
from oahuman.geometry.reconstruction import ShapePredictor
from oahuman.records import Covering, FittedBody
from oahuman.wear.creasing import Fabric

STRIPES = Dye(np.full(3, 0.04), 0.0, Pattern("stripes", 1, 0.06, 0.0), np.full((2, 3), 0.7))
FOLDS = Fabric(1.1, 0.04, 1.0, 0.6, 0.07, 0)


@pytest.fixture(scope="module")
def smooth():
    figure = outfit_of(doll()).wear(people.body_in(people.POSES["standing"]))
    return Scene.plain(figure)


@pytest.fixture(scope="module")
def shape_predictor():
    return ShapePredictor()


@pytest.fixture(scope="module")
def relief(shape_predictor):
    """The fine part of the predicted normals on the top, and of the true ones."""

    def measure(scene):
        camera = Camera.framing(scene.figure.vertices, np.array([0.3, 1.3, 4.0]), 400, 700)
        photo = scene.render(camera)
        field = shape_predictor(
            photo.colour, FittedBody(scene.figure.body, camera, photo.labels, True)
        )
        truth = scene.render(field.frame.resized(512).camera)
        # Where an arm meets the trunk, a pixel's shift turns the normal right round.
        whole = np.abs(ndimage.laplace(np.where(truth.mask, truth.depth, 0))) < 0.01
        top = ndimage.binary_erosion((truth.labels == Covering.TOP) & whole, iterations=5)
        return [
            (normals - ndimage.gaussian_filter(normals, (3, 3, 0)))[top][:, :2].ravel()
            for normals in (field.front_normals, truth.normals)
        ]

    return measure


@pytest.fixture(scope="module")
def plain(smooth, relief):
    return np.array(relief(smooth))


@pytest.fixture(scope="module")
def folds(smooth, relief, plain):
    return relief(replace(smooth, fabric=FOLDS)) - plain


def test_folds_appear_where_they_are(folds):
    made, true = folds
    assert np.corrcoef(made, true)[0, 1] > 0.4 and made.std() > 0.3 * true.std()


def test_stripes_do_not_appear(smooth, relief, plain, folds):
    stripes = relief(replace(smooth, look=Look({Covering.TOP: STRIPES}))) - plain
    assert stripes[0].std() < 0.35 * folds[0].std()


def test_stripes_would_appear_if_left_on(
    smooth, shape_predictor, relief, plain, folds, monkeypatch
):
    monkeypatch.setattr(shape_predictor.prints, "remove", lambda picture, *_: picture)
    stripes = relief(replace(smooth, look=Look({Covering.TOP: STRIPES}))) - plain
    assert stripes[0].std() > 0.5 * folds[0].std()
