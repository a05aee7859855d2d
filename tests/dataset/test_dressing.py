from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from sewing import MANNEQUIN, skirt, write_wardrobe

from oahuman import fof, mesh
from oahuman.camera import Camera
from oahuman.dataset.garments import anatomy, binding
from oahuman.dataset.garments.buckling import Buckling
from oahuman.dataset.garments.dressing import Costume, choose_outfit, outfit_of
from oahuman.dataset.garments.hull import AXIS, Hull
from oahuman.dataset.garments.pieces import piece_of, separates
from oahuman.dataset.garments.refining import LONGEST_EDGE, refine
from oahuman.dataset.garments.tailoring import Cut, Tailor
from oahuman.dataset.items import Kind
from oahuman.dataset.sources.wardrobe import find_wearables, read_wearable
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, SHAPES, Body, Part, skin
from oahuman.records import Covering

MEAN = np.zeros(SHAPES)


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wardrobe")
    write_wardrobe(folder)
    return {path.stem: read_wearable(path, "sewn") for path in find_wearables(folder)}


@pytest.fixture(scope="module")
def person(items):
    return replace(items["suit"], kind=Kind.PERSON, source="avatars", extras={})


def seated(shape):
    body = Body.t_pose(shape)
    for joints, angle in zip(anatomy.LEGS[:, :2].T, (-85, 85), strict=True):
        body.rotations[joints] = Rotation.from_euler("x", angle, degrees=True).as_matrix()
    return body


def dressed(items, *layers):
    fitted = Tailor(MEAN).fit([(piece_of(item, False), cut) for item, cut in layers])
    return Costume(MEAN, fitted, items["adult"], np.random.default_rng(0))


def seen_faces(figure, yaw):
    camera = Camera.orbiting(figure.vertices, yaw, 200, 200)
    fragments = mesh.rasterize(camera.project(figure.vertices), figure.faces, 200, 200)
    return fragments.face[fragments.mask]


@pytest.mark.parametrize("seed", range(8))
def test_mannequins_are_dressed_closed_and_untorn(items, seed):
    outfit = choose_outfit(list(items.values()), np.random.default_rng(seed))
    figure = outfit.wear(seated(outfit.shape))
    assert {Covering.TOP, Covering.BOTTOM, Covering.SHOES, Covering.SKIN} <= set(figure.labels)
    assert len(mesh.boundary_edges(figure.solid_faces)) == 0
    ends = mesh.edges(figure.faces).T
    before, after = (
        np.linalg.norm(points[ends[0]] - points[ends[1]], axis=1)
        for points in (figure.rest, figure.vertices)
    )
    assert (after - before).max() < 0.09
    for yaw in (0, 90, 180):
        seen = seen_faces(figure, yaw)
        bare = figure.anchors[figure.faces[seen[figure.labels[seen] == Covering.SKIN], 0]]
        assert (MANNEQUIN.parts[bare] == Part.HIPS).sum() == 0


def test_a_seed_gives_one_figure(items):
    outfits = [choose_outfit(list(items.values()), np.random.default_rng(3)) for _ in range(2)]
    first, second = (outfit.wear(seated(outfit.shape)).vertices for outfit in outfits)
    np.testing.assert_array_equal(first, second)


def test_any_kinds_that_dress_somebody_will_do(items, person):
    rng = np.random.default_rng(0)
    assert choose_outfit([person, items["vest"]], rng).items == (person,)
    assert choose_outfit([items["vest"], items["skirt"], items["adult"]], rng).loose
    with pytest.raises(InputError, match="no people"):
        choose_outfit([items["vest"], items["adult"]], rng)


def test_an_outfit_fits_one_shape(person):
    with pytest.raises(ValueError, match="shape"):
        outfit_of(person).wear(Body.t_pose(MEAN + 1))


def test_scans_are_only_skinned(person):
    scan, body = replace(person, source="scans", loose=True), seated(MEAN)
    figure = outfit_of(scan, np.random.default_rng(0)).wear(body)
    weights = binding.skin_weights(scan.anchors, scan.faces)
    expected = skin(scan.vertices, *weights, figure.posed.transforms)
    np.testing.assert_allclose(figure.vertices, expected, atol=1e-6)
    np.testing.assert_array_equal(figure.faces, scan.faces)


def test_people_vary_in_build_and_stay_on_their_bodies(person):
    waists = []
    for seed in range(6):
        outfit = outfit_of(person, np.random.default_rng(seed))
        figure = outfit.wear(MANNEQUIN.bind_pose(outfit.shape))
        gaps = np.linalg.norm(figure.vertices - figure.posed.vertices[figure.anchors], axis=1)
        assert np.median(gaps) < 0.035
        waists.append(np.ptp(figure.posed.vertices[MANNEQUIN.parts == Part.HIPS, 2]))
    assert np.ptp(waists) > 0.02


def test_cut_sleeves_and_legs_bare_the_skin(items):
    top, bottom = separates(items["suit"])
    figure = dressed(items, (bottom, Cut(leg=0.9)), (top, Cut(sleeve=0.6))).wear(Body.t_pose())
    seen = seen_faces(figure, 0)
    parts = MANNEQUIN.parts[figure.anchors[figure.faces[seen, 0]]]
    for part in (Part.LEFT_SHIN, Part.RIGHT_FOREARM):
        assert set(figure.labels[seen[parts == part]]) == {Covering.SKIN}
    assert (figure.labels[seen[parts == Part.LEFT_THIGH]] == Covering.BOTTOM).mean() > 0.7


def test_a_hanging_top_fills_the_waist(items):
    def waist(hang):
        points = Tailor(MEAN).fit([(piece_of(items["vest"], False), Cut(hang=hang))])[0].vertices
        return np.ptp(points[np.abs(points[:, 1] - 0.14) < 0.02, 0])

    assert waist(1) > waist(0) + 0.015


def test_a_skirt_lies_on_the_lap_and_falls_from_the_knees(items):
    figure = dressed(items, (items["skirt"], Cut(hem=1.6))).wear(seated(MEAN))
    cloth, knee = figure.vertices[figure.hanging], figure.posed.joints[JOINT["LeftLeg"]]
    lap = cloth[(np.abs(cloth[:, 0]) < 0.02) & (np.abs(cloth[:, 2] - 0.7 * knee[2]) < 0.03)]
    assert knee[1] < lap[:, 1].max() < knee[1] + 0.13
    assert cloth[cloth[:, 2] > knee[2], 1].min() < knee[1] - 0.1


def test_a_lined_skirt_is_solid_down_to_the_hem(items):
    plain = items["skirt"]
    lining = AXIS + (plain.vertices - AXIS) * [0.97, 1, 0.97]
    # Sewn together at the hem and the waist, the two sides enclose only the cloth itself.
    start, end = mesh.boundary_edges(plain.faces).T
    count = len(lining)
    seams = np.column_stack([end, start, start + count, end, start + count, end + count])
    seams = seams.reshape(-1, 3).astype(np.int32)
    faces = np.concatenate([plain.faces, plain.faces[:, ::-1] + count, seams])
    lined = replace(
        plain,
        vertices=np.concatenate([plain.vertices, lining], dtype=np.float32),
        faces=faces,
        uv_faces=np.zeros_like(faces),
        labels=np.resize(plain.labels, len(faces)),
        anchors=np.tile(plain.anchors, 2),
    )

    def thickness(item):
        figure = outfit_of(item).wear(MANNEQUIN.bind_pose(item.shape))
        assert len(mesh.boundary_edges(figure.solid_faces)) == 0
        return fof.encode(figure.solid_vertices, figure.solid_faces, 64, 1, closed=True, clip=True)

    below_hips = np.s_[0, 36:]
    expected = thickness(plain)[below_hips]
    assert np.abs(thickness(lined)[below_hips] - expected).sum() < 0.05 * expected.sum()


def test_folds_grow_with_compression(items):
    piece = piece_of(separates(items["suit"])[1], False)
    fitted = Tailor(MEAN).fit([(piece, Cut())])[0]
    buckling, rest = Buckling.of(fitted, np.random.default_rng(0)), fitted.vertices
    relaxed, squeezed, narrowed = (
        np.abs(buckling.rise(rest, rest * np.float32(scale), piece.fine.faces)).mean()
        for scale in ((1, 1, 1), (1, 0.7, 1), (0.7, 1, 0.7))
    )
    assert squeezed > 2 * max(relaxed, narrowed)


def test_refining_splits_cloth_alone_and_opens_no_crack():
    vertices, faces = mesh.cap_holes(*skirt())
    cloth = np.arange(len(faces)) < 400
    fine = refine(vertices, faces, vertices[:, :2], faces, cloth)
    assert mesh.is_closed(fine.faces)
    sides = np.diff(fine.vertices[mesh.edges(fine.faces[cloth[fine.coarse_faces]])], axis=1)
    assert np.linalg.norm(sides, axis=2).max() < 1.1 * LONGEST_EDGE
    assert (fine.coarse_faces == 900).sum() == 1
    np.testing.assert_allclose(
        fine.uv[fine.uv_faces], (fine.lift @ vertices)[fine.faces, :2], atol=1e-6
    )


def test_the_hull_is_the_convex_outline():
    rng = np.random.default_rng(0)
    points = AXIS + rng.uniform(-0.2, 0.2, (60, 3)) * [1, 0, 0.6]
    planes = ConvexHull((points - AXIS)[:, ::2]).equations
    directions = mesh.unit((points - AXIS)[:, ::2])
    expected = 1 / (directions @ planes[:, :2].T / -planes[:, 2]).max(axis=1)
    np.testing.assert_allclose(Hull.around(points, taper=0).radius(points), expected, rtol=0.12)
