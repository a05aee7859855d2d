from dataclasses import replace

import numpy as np
import pytest
from outfits import cell_places, outfit
from surface import people

from oahuman import mesh
from oahuman.camera import FieldFrame
from oahuman.easing import ramp
from oahuman.mannequin import Body, Mannequin
from oahuman.records import ClothedField, Label
from oahuman.surface.draft import Draft
from oahuman.surface.hair import even_hair
from oahuman.surface.spread import SpreadBody


@pytest.mark.parametrize("exact", [False, True])
def test_a_bulge_toward_the_camera_goes_and_the_outline_stays(exact):
    body, faces = Body.t_pose(), Mannequin.load().faces
    vertices, eye = people.dressed(body, 0)[0], np.array([2.0, 1.65, 2.0])
    spread = SpreadBody.of(body, vertices, None, False)
    normals, scalp = mesh.vertex_normals(vertices, faces), ramp(vertices[:, 1], 1.63, 1.66)
    facing = (normals * mesh.unit(eye - vertices)).sum(axis=1)
    hair = (scalp * (0.02 + 0.015 * ramp(facing, 0.3, 0.8)))[:, None] * normals
    draft = Draft.of(vertices + hair, spread.draft.spread + hair, faces)
    labels = outfit().labels.copy()
    labels[cell_places()[..., 1] > 1.63] = np.eye(len(Label))[Label.HAIR]
    frame = FieldFrame.around(vertices, eye, 256)
    field = ClothedField(frame, None, None, None, np.ones((8, 8), np.uint8), exact)

    worn = replace(outfit(), labels=labels)
    after = even_hair(draft, field, worn, spread, np.ones(len(vertices)))
    moves = ((after.posed - draft.posed) * normals).sum(axis=1)
    assert (moves[(scalp == 1) & (facing > 0.8)].mean() < -0.008) != exact
    assert np.abs(moves[(scalp == 1) & (np.abs(facing) < 0.1)]).mean() < 0.004
    assert not moves[vertices[:, 1] < 1.5].any()
