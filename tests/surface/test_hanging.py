from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from outfits import labels_on, outfit
from surface import people

from oahuman import mesh
from oahuman.mannequin import Body, Mannequin
from oahuman.records import Label
from oahuman.surface import build_surface
from oahuman.texture.creases import fold_shading

STANDING = people.body_in(people.POSES["standing"] | {"Arm": (0, 0, -55)})
FLARED = people.frustum(0.45, 1.0, (0.34, 0.3), (0.16, 0.12))


def photographed(body, predicted, true, label, wall=-1.0, **cut):
    """The field of the `predicted` solid, with the labels of a photo of the `true` garment."""
    field = people.field_of(predicted, body, eye=(0.0, 1.4, 3.5))
    camera, solid = field.frame.resized(512).camera, people.dressed(body)
    person, cloth = (mesh.rasterize(camera.project(v), f, 512, 512) for v, f in (solid, true))
    labels = labels_on(person.interpolate(Mannequin.load().canonical, solid[1]), **cut)
    labels = np.where(cloth.depth < person.depth, np.uint8(label), labels * person.mask)
    labels[int(camera.project(np.array([0.0, wall, 0.0]))[1]) :] = 0
    return replace(field, labels=labels, garments=labels)


def section(vertices, height):
    """The width and the depth below the hands."""
    return np.ptp(vertices[np.abs(vertices[:, 1] - height) < 0.012], axis=0)[::2]


def is_one_closed_piece(surface):
    pieces = mesh.components(surface.faces, len(surface.vertices))
    return mesh.is_closed(surface.faces) and pieces.max() == 0


@cache
def in_flared_skirt():
    """Predicted as a board that turns under, and given a hem that is too low, as by parallax."""
    board = people.frustum(0.53, 1.0, (0.3, 0.11), (0.16, 0.11))
    curl = people.frustum(0.42, 0.53, (0.17, 0.08), (0.3, 0.11))
    cut = {"legwear": Label.SKIRT, "hem": 0.41}
    predicted = people.union(people.dressed(STANDING), board, curl)
    field = photographed(STANDING, predicted, FLARED, Label.SKIRT, **cut)
    return build_surface(field, STANDING, outfit(**cut))


def test_a_flat_skirt_becomes_round_within_the_photos_outline():
    surface = in_flared_skirt()
    width, depth = section(surface.vertices, 0.55)
    assert is_one_closed_piece(surface)
    assert width == pytest.approx(0.615, abs=0.04) and 0.72 < depth / width < 0.95


def test_a_hem_is_widest_at_its_edge_and_bare_legs_come_out_under_it():
    surface = in_flared_skirt()
    edge, above, below = (section(surface.vertices, y) for y in (0.485, 0.6, 0.41))
    assert (edge > above).all() and (below < [0.36, 0.16]).all()
    legs = np.abs(surface.vertices[:, 1] - 0.41) < 0.01
    assert (surface.labels[legs].argmax(axis=1) == Label.SKIN).mean() > 0.9


def test_the_unseen_side_is_fluted_and_its_valleys_are_the_dark_lines():
    surface = in_flared_skirt()
    x, y, z = surface.vertices.T

    def ripples(side):
        ring = (np.abs(y - 0.54) < 0.03) & (side * z > 0.12)
        bearing, radius = np.arctan2(x, side * z)[ring], np.hypot(x, z)[ring]
        trend = np.column_stack([np.vander(bearing, 5), y[ring]])
        return ring, radius - trend @ np.linalg.lstsq(trend, radius)[0]

    (_, front), (ring, back) = ripples(1), ripples(-1)
    assert back.std() > 0.003 > front.std()
    assert np.corrcoef(back, fold_shading(surface)[ring])[0, 1] > 0.7


def test_a_half_hidden_skirt_goes_on_with_the_flare_that_shows():
    cut, widths = {"legwear": Label.SKIRT, "hem": 0.45}, []
    worn = outfit(**cut)
    worn.seen[:70] = False
    for true in (FLARED, people.frustum(0.45, 1.0, (0.2, 0.14), (0.17, 0.12))):
        field = photographed(STANDING, people.dressed(STANDING), true, Label.SKIRT, 0.7, **cut)
        widths.append(section(build_surface(field, STANDING, worn).vertices, 0.5)[0])
    assert widths == pytest.approx([0.65, 0.4], abs=0.07)


def test_a_gown_keeps_its_volume_when_the_legs_that_were_guessed_in_it_close():
    body = people.body_in({"Arm": (0, 0, -55), "UpLeg": (0, 0, 15)})
    gown, cut = people.frustum(0.0, 1.0, (0.48, 0.42), (0.16, 0.12)), {"legwear": Label.DRESS}
    field = photographed(body, people.dressed(body), gown, Label.DRESS, hem=0.0, **cut)
    surface = build_surface(field, body, outfit(seen=False, hem=0.0, **cut))
    assert is_one_closed_piece(surface)
    assert (surface.labels[surface.vertices[:, 1] < 0.5].argmax(axis=1) == Label.DRESS).all()
    for pose in (Body.t_pose(), people.walking()):
        ratios, moved = people.stretch(surface, body, pose)
        assert (ratios < 2).mean() > 0.995 and (section(moved, 0.2) > [0.7, 0.6]).all()


def test_a_coat_is_one_piece_behind_and_open_in_front():
    cut = {"coat": 0.5}
    worn, field = outfit(seen=False, **cut), people.field_of(people.dressed(STANDING), STANDING)
    labels = worn.labels.copy()
    labels[50:100, 9:15] = np.eye(len(Label))[Label.TROUSERS]
    surface = build_surface(field, STANDING, replace(worn, labels=labels))
    x, y, z = surface.vertices.T
    middle, thighs = np.abs(x) < 0.015, np.abs(y - 0.6) < 0.04
    assert z[middle & thighs].min() < -0.08 and z[middle & thighs].max() < 0.08
    kinds = surface.labels.argmax(axis=1)
    assert (kinds[thighs & (z < -0.05)] == Label.OUTER).all()
    assert (kinds[thighs & (z > 0.07) & (np.abs(x) < 0.1)] == Label.TROUSERS).mean() > 0.8


@pytest.mark.parametrize("hem", [0.0, 0.45])
def test_a_seated_skirt_spans_the_lap_and_stands_up_sound(hem):
    body = people.body_in(people.POSES["seated"])
    field = people.field_of(people.dressed(body), body)
    surface = build_surface(field, body, outfit(seen=False, legwear=Label.SKIRT, hem=hem))
    ratios, moved = people.stretch(surface, body, Body.t_pose())
    assert is_one_closed_piece(surface) and (ratios < 2).mean() > 0.99
    assert ((np.abs(moved[:, 0]) < 0.01) & (np.abs(moved[:, 1] - 0.6) < 0.03)).any()


@pytest.mark.parametrize(("radius", "straight"), [(0.1, True), (0.045, False)])
def test_wide_trousers_are_two_legs_and_gathered_only_if_the_photo_says_so(radius, straight):
    def legs(low, high, *radii):
        cones = (people.frustum(low, high, *radii, (x, 0.0)) for x in (-0.09, 0.09))
        return people.union(*cones)

    wide, ankle = (0.1, 0.1), (0.045, 0.045)
    thighs = legs(0.3, 0.8, wide, wide)
    predicted = people.union(people.dressed(STANDING), thighs, legs(0.2, 0.3, ankle, wide))
    true = people.union(thighs, legs(0.2, 0.3, (radius, radius), wide))
    field = photographed(STANDING, predicted, true, Label.TROUSERS, hem=0.2)
    surface = build_surface(field, STANDING, outfit(hem=0.2))
    assert (section(surface.vertices, 0.215)[1] > 0.17) == straight
    ends = surface.canonical[mesh.edges(surface.faces)]
    assert not ((ends[..., 0].prod(axis=1) < 0) & (ends[..., 1].max(axis=1) < 0.65)).any()
