from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from outfits import cell_places, outfit
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree
from surface import people

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.errors import InputError, ReconstructionError
from oahuman.export import Character, render
from oahuman.export.unposing import unposed
from oahuman.mannequin import JOINT, JOINTS, Body, Mannequin, Part
from oahuman.mannequin.influences import shares_of
from oahuman.mannequin.rigged import Rigged
from oahuman.records import Label, Model, Textures
from oahuman.surface import SurfaceSettings, build_mesh, build_surface, coarsen, places

STANDING = people.body_in(people.POSES["standing"])
SKIRT = people.frustum(0.5, 1.0, (0.27, 0.2), (0.18, 0.13))
HAT = people.frustum(1.67, 1.7, (0.16, 0.18), (0.16, 0.18), centre=(0, 0.05))


@cache
def built(pose):
    body = people.body_in(people.POSES[pose])
    field = people.field_of(people.dressed(body), body)
    return field, body, build_surface(field, body, outfit())


@cache
def in_skirt_and_hat():
    field = people.field_of(people.union(people.dressed(STANDING), SKIRT, HAT), STANDING)
    return build_surface(field, STANDING, outfit(legwear=Label.SKIRT, hem=0.5))


def assert_sound(vertices, faces):
    assert mesh.is_closed(faces)
    assert mesh.components(faces, len(vertices)).max() == 0
    assert len(np.unique(vertices, axis=0)) == len(vertices)
    assert np.linalg.det(vertices[faces] - vertices.mean(axis=0)).sum() > 0


def seen(camera, vertices, faces):
    return mesh.rasterize(camera.project(vertices), faces, camera.width, camera.height)


def uv_areas(surface):
    sides = surface.uv[surface.uv_faces[:, 1:]].astype(float) - surface.uv[surface.uv_faces[:, :1]]
    return -np.linalg.det(sides) / 2


@pytest.mark.parametrize("pose", people.POSES)
def test_is_one_closed_piece_with_the_outline_of_the_field(pose):
    field, body, surface = built(pose)
    assert_sound(surface.vertices, surface.faces)
    assert len(surface.faces) == 40_000
    camera = field.frame.resized(512).camera
    ours = seen(camera, surface.vertices, surface.faces).mask
    true = seen(camera, *people.dressed(body)).mask
    assert (ours & true).sum() / (ours | true).sum() > 0.96


@pytest.mark.parametrize("pose", people.POSES)
def test_touching_limbs_come_apart_without_stretching(pose):
    _, body, surface = built(pose)
    for other in (Body.t_pose(), people.walking()):
        ratios, _ = people.stretch(surface, body, other)
        assert (ratios < 2).mean() > 0.995
    ends = surface.canonical[mesh.edges(surface.faces)]
    assert np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).max() < 0.1


def test_crossed_arms_leave_no_lump_and_no_dent():
    _, body, surface = built("crossed arms")
    _, ours = people.stretch(surface, body, Body.t_pose())
    true, faces = people.dressed(Body.t_pose())
    true = mesh.subdivide(faces, len(true))[0] @ true
    assert KDTree(true).query(ours)[0].max() < 0.045
    assert np.quantile(KDTree(ours).query(true)[0], 0.99) < 0.03


def test_face_and_hands_are_the_bodys_own_and_fingers_are_rigged():
    _, body, surface = built("hands in pockets")
    own = Mannequin.load().pose(body).vertices
    for region in (places.face_vertices(), places.hand_vertices()):
        assert region[surface.anchors].sum() > 600
        assert np.quantile(KDTree(surface.vertices).query(own[region])[0], 0.95) < 0.012
    np.testing.assert_allclose(surface.skin_weights.sum(axis=1), 1, atol=1e-5)
    assert surface.skin_weights.min() >= 0
    fingers = {index for index, name in enumerate(JOINTS) if "Hand" in name}
    assert fingers <= set(surface.skin_joints[surface.skin_weights > 0.4].tolist())


def test_a_skirt_stays_whole_in_a_walk_and_a_hat_is_kept():
    surface = in_skirt_and_hat()
    assert_sound(surface.vertices, surface.faces)
    assert np.ptp(surface.vertices[surface.vertices[:, 1] > 1.65, 0]) > 0.3
    ratios, moved = people.stretch(surface, STANDING, people.walking())
    assert (ratios < 2).mean() > 0.99
    camera = Camera.orbiting(moved, 0, 256, 256)
    mask = seen(camera, moved, surface.faces).mask
    for height, runs in ((0.7, 1), (0.3, 2)):
        row = int(camera.project(np.array([0.0, height, 0.0]))[1])
        assert np.count_nonzero(np.diff(mask[row].astype(int)) == 1) == runs


def test_floaters_cavities_webs_and_a_misplaced_body_leave_no_trace():
    body = people.body_in({"Arm": (0, 0, -55)})
    floater = people.frustum(0.4, 0.5, (0.05, 0.05), (0.05, 0.05), centre=(0.35, 0.0))
    web = people.frustum(1.0, 1.25, (0.4, 0.005), (0.28, 0.005))
    cavity = people.frustum(1.1, 1.2, (0.04, 0.04), (0.04, 0.04))
    field = people.field_of(people.union(people.dressed(body), floater, web), body)
    hollow = people.field_of(cavity, body).coefficients
    field = replace(field, coefficients=field.coefficients - hollow)
    vertices, faces = build_mesh(
        field, body.moved(np.eye(3), np.array([0.01, 0.005, -0.012])), outfit()
    )
    assert_sound(vertices, faces)
    assert KDTree(people.dressed(body)[0]).query(vertices)[0].max() < 0.04


def test_folds_in_the_normals_become_folds_in_the_surface():
    field, body, plain = built("standing")
    camera = field.frame.resized(512).camera
    waves = np.sin(np.arange(512) * 2 * np.pi / 16)[:, None] * np.ones(512)
    normals = (
        field.front_normals + 0.4 * waves[..., None] * [0, 1, 0] * field.front_normals[..., 2:]
    )
    folded = build_mesh(replace(field, front_normals=mesh.unit(normals)), body, outfit())
    amplitudes = []
    for vertices, faces in ((plain.vertices, plain.faces), folded):
        fragments = seen(camera, vertices, faces)
        upward = camera.to_view(fragments.interpolate(mesh.vertex_normals(vertices, faces), faces))
        amplitudes.append(2 * np.mean((upward[..., 1] * waves)[field.front_normals[..., 2] > 0.8]))
    assert abs(amplitudes[0]) < 0.04 and amplitudes[1] > 0.2


@pytest.mark.parametrize("faces", [20_000, 150_000])
def test_has_the_faces_asked_for(faces):
    field, body, _ = built("seated")
    surface = build_surface(field, body, outfit(), SurfaceSettings(faces=faces))
    assert len(surface.faces) == faces
    assert_sound(surface.vertices, surface.faces)
    assert uv_areas(surface).min() > 0 and uv_areas(surface).sum() > 0.55


def test_the_same_input_gives_the_same_mesh_with_or_without_the_atlas():
    field, body, surface = built("standing")
    vertices, faces = build_mesh(field, body, outfit())
    assert np.array_equal(vertices, surface.vertices) and np.array_equal(faces, surface.faces)


@pytest.mark.parametrize("surface", [lambda: built("crossed arms")[2], in_skirt_and_hat])
def test_the_atlas_is_full_and_padded_and_no_texel_is_used_twice(surface):
    surface, size = surface(), 1024
    areas = uv_areas(surface)
    charts = mesh.components(surface.uv_faces, len(surface.uv))[surface.uv_faces[:, 0]]
    assert areas.min() > 0 and areas.sum() > 0.55
    assert surface.uv.min() > 0 and surface.uv.max() < 1
    assert np.sort(np.bincount(charts, areas))[-37:].sum() > 0.97 * areas.sum()

    texels = mesh.rasterize_uv(surface.uv, surface.uv_faces, size)
    assert texels.mask.mean() == pytest.approx(areas.sum(), abs=3e-4)
    owner = np.where(texels.mask, charts[texels.face], -1)
    for a, b in ((owner[2:], owner[:-2]), (owner[:, 2:], owner[:, :-2])):
        assert not ((a >= 0) & (b >= 0) & (a != b)).any()


def test_the_face_is_one_chart_of_finer_texels_and_the_rest_is_even():
    surface = built("standing")[2]
    areas = mesh.face_areas(surface.vertices, surface.faces)
    density = np.sqrt(uv_areas(surface) / areas)
    face = (places.beyond_face(surface.canonical) < 0)[surface.faces].all(axis=1)
    rest = Mannequin.load().parts[surface.anchors[surface.faces[:, 0]]] > Part.NECK
    charts = mesh.components(surface.uv_faces, len(surface.uv))[surface.uv_faces[:, 0]]
    assert len(np.unique(charts[face])) == 1
    usual = np.median(density[rest])
    assert 2.3 < np.median(density[face]) / usual < 3.3
    assert np.average(np.abs(density[rest] / usual - 1) < 0.25, weights=areas[rest]) > 0.93


def test_charts_are_upright_and_in_the_same_places_for_everybody():
    eye, chin, chest, navel = (0.03, 1.62, 0.14), (0, 1.53, 0.14), (0, 1.3, 0.12), (0, 1.05, 0.11)
    elbow, wrist, shin, ankle = (
        (0.44, 1.38, 0.06),
        (0.62, 1.38, 0.05),
        (0.11, 0.35, 0.06),
        (0.11, 0.16, 0.04),
    )
    found = []
    for surface in (built("standing")[2], built("seated")[2], in_skirt_and_hat()):
        centres = KDTree(surface.canonical[surface.faces].mean(axis=1))
        _, faces = centres.query([eye, chin, chest, navel, elbow, wrist, shin, ankle])
        found.append(surface.uv[surface.uv_faces[faces]].mean(axis=1))
        across, down = (found[-1][1::2] - found[-1][::2]).T
        assert (down > 2 * np.abs(across)).all() and across[0] < 0
    apart = np.ptp(found, axis=0).max(axis=1)
    assert apart[:2].max() < 0.01 and apart.max() < 0.05


def test_legs_stay_inside_a_skirt_in_a_walk():
    surface, body = in_skirt_and_hat(), people.walking()
    _, moved = people.stretch(surface, STANDING, body)
    x, y, _ = Mannequin.load().canonical.T
    thighs = Mannequin.load().pose(body).vertices[(np.abs(x) < 0.3) & (y > 0.55) & (y < 0.85)]
    nearest = KDTree(moved).query(thighs)[1]
    outside = ((thighs - moved[nearest]) * mesh.vertex_normals(moved, surface.faces)[nearest]).sum(
        1
    )
    assert outside.max() < 0.005


def test_long_hair_and_a_beard_follow_the_head_and_not_the_arms():
    field, body, short = built("standing")

    def grown(places):
        x, y, z = np.moveaxis(places, -1, 0)
        return (y > 1.3) & (np.abs(x) < 0.17) & ((z < 0) | ((y < 1.53) & (np.abs(x) < 0.05)))

    labels = outfit().labels.copy()
    labels[grown(cell_places())] = np.eye(len(Label))[Label.HAIR]
    long = build_surface(field, body, replace(outfit(), labels=labels))
    hair, high = long.labels[:, Label.HAIR] > 0.95, long.canonical[:, 1] > 1.45
    arms = [joint for joint, name in enumerate(JOINTS) if name.endswith(("Shoulder", "Arm"))]
    shares = [shares_of(it.skin_joints, it.skin_weights, len(JOINTS)) for it in (short, long)]
    shares[0] = shares[0][KDTree(short.vertices).query(long.vertices)[1]]
    before, after = (it[hair][:, arms].sum(axis=1).max() for it in shares)
    assert before > 0.5 and after < 0.15
    before, after = (it[hair & high, JOINT["Head"]].min() for it in shares)
    assert before < 0.1 and after > 0.6


def test_a_flare_to_one_side_falls_back_in_the_t_pose():
    surface, posed = in_skirt_and_hat(), Mannequin.load().pose(STANDING)
    x, y, _ = surface.vertices.T
    blown = surface.vertices + np.outer(
        2 * (x - 0.19).clip(0) * (y < 0.8) * (np.abs(x) < 0.3), [1, 0, 0]
    )
    skin = surface.faces, surface.skin_joints, surface.skin_weights, posed.joints, posed.rotations
    even, fallen = (unposed(Rigged(it, *skin)).vertices for it in (surface.vertices, blown))
    hem = (y > 0.5) & (y < 0.6)
    assert blown[hem, 0].max() > 0.38 and np.abs(even - fallen)[hem].max() < 0.05
    assert np.ptp(even[hem, 0]) > np.ptp(x[hem]) - 0.01


@pytest.mark.parametrize(("faces", "degrees"), [(1_500, 4), (6_000, 2)])
def test_a_crowd_model_looks_like_the_fine_one_all_round(faces, degrees):
    _, body, surface = built("crossed arms")
    texels = mesh.rasterize_uv(surface.uv, surface.uv_faces, 512)
    nearest = tuple(distance_transform_edt(~texels.mask, return_indices=True)[1])
    colour = 128 + 120 * np.sin(8 * texels.interpolate(surface.canonical, surface.faces)[nearest])
    flat = np.full((512, 512, 3), (128, 128, 255), np.uint8)
    labels = texels.interpolate(surface.labels, surface.faces)[nearest].argmax(axis=2).astype("u1")
    fine = Model(surface, Textures(colour.astype("u1"), flat, 0 * labels, labels), body)
    coarse = coarsen(fine, faces)
    it = coarse.surface
    assert len(it.faces) == faces and uv_areas(it).min() > 0 and uv_areas(it).sum() > 0.45
    assert_sound(it.vertices, it.faces)
    column, row = (512 * it.uv[it.uv_faces].mean(axis=1)).astype(int).T
    agreed = coarse.textures.labels[row, column] == it.labels[it.faces].sum(axis=1).argmax(axis=1)
    assert agreed.mean() > 0.9
    parts = Mannequin.load().parts[it.anchors]
    assert (parts == Part.HEAD).sum() > np.isin(parts, places.HANDS).sum()
    for yaw, (look, most) in product((0, 180), (("colour", 8), ("normals", 2.2 * degrees))):
        camera = Camera.orbiting(surface.vertices, yaw, 128, 256)
        a, b = (render(Character.of(one), camera, look).astype(float) for one in (fine, coarse))
        assert np.linalg.norm((a - b)[a[..., 3] * b[..., 3] > 0], axis=1).mean() < most


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_an_empty_or_broken_field_is_refused(value):
    field, body, _ = built("standing")
    with pytest.raises(ReconstructionError, match="predicted shape"):
        build_surface(
            replace(field, coefficients=np.full_like(field.coefficients, value)), body, outfit()
        )


@pytest.mark.parametrize("faces", [1_499, 300_001])
def test_a_face_count_out_of_range_is_refused(faces):
    with pytest.raises(InputError, match="faces"):
        SurfaceSettings(faces=faces)


def test_a_field_without_legs_is_refused_rather_than_left_bare():
    field, body, _ = built("standing")
    coefficients = field.coefficients.copy()
    coefficients[:, 124:] = 0
    with pytest.raises(ReconstructionError, match="fills only"):
        build_surface(replace(field, coefficients=coefficients), body, outfit())


def test_slender_arms_that_the_field_lost_keep_their_hands():
    mannequin = Mannequin.load()
    arms = np.isin(mannequin.parts, [Part.LEFT_FOREARM, Part.RIGHT_FOREARM])
    normals = mesh.vertex_normals(mannequin.template, mannequin.faces)
    thinning = -np.einsum("svc,vc->s", mannequin.shape_basis[:, arms], normals[arms])
    body = replace(STANDING, shape=3 * thinning / np.linalg.norm(thinning))
    vertices, faces = people.dressed(body)
    trunk = faces[(np.abs(mannequin.canonical[faces, 0]) < 0.42).all(axis=1)]
    made, made_faces = build_mesh(
        people.field_of(mesh.cap_holes(vertices, trunk), body), body, outfit()
    )
    fingertips = mannequin.pose(body).vertices[np.abs(mannequin.canonical[:, 0]) > 0.82]
    assert mesh.is_closed(made_faces) and KDTree(made).query(fingertips)[0].max() < 0.03


def test_a_hidden_skirt_hangs_about_both_legs_and_is_labelled_down_to_its_hem():
    field, body, trousered = built("standing")
    skirted = build_surface(field, body, outfit(seen=False, legwear=Label.SKIRT, hem=0.5))
    assert_sound(skirted.vertices, skirted.faces)

    def behind_the_gap(surface):
        x, y, z = surface.vertices.T
        return (np.abs(x) < 0.01) & (y > 0.52) & (y < 0.7) & (z < -0.06)

    assert not behind_the_gap(trousered).any() and behind_the_gap(skirted).sum() > 5
    assert (skirted.labels[behind_the_gap(skirted)].argmax(axis=1) == Label.SKIRT).all()
