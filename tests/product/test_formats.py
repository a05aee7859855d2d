import io

import numpy as np
import pytest
import trimesh
from PIL import Image
from product import doubles, mixamo_rig
from product.glb_reading import Glb, validate

from oahuman import mesh
from oahuman.export import companions, model_files
from oahuman.export.encoding import png
from oahuman.mannequin import JOINT, JOINTS, Body, Mannequin
from oahuman.records import Label


def one():
    return {"human": doubles.character().grounded()}


def resting():
    return {"human": doubles.character().moved(np.ones(3), 1.1).at_rest}


def two():
    return {"person-0": doubles.character(), "person-1": doubles.character().moved(np.ones(3), 0.9)}


def written(characters, path):
    for at, contents in model_files(characters, path, "oahuman 0").items():
        at.write_bytes(contents)
    return path


@pytest.mark.parametrize("make", [one, resting, two])
def test_the_skeleton_is_bound_where_the_vertices_are_stored(make, tmp_path):
    glb = Glb(written(make(), tmp_path / "a.glb").read_bytes())
    for index, character in enumerate(make().values()):
        stored = glb.attribute("POSITION", index)
        assert np.array_equal(stored, character.surface.vertices[character.uv_vertices])
        assert np.abs(glb.skinned(index) - stored).max() < 1e-5
        assert np.abs(glb.joint_matrices(index)[:, :3, 3] - character.rigged.joints).max() < 1e-5


@pytest.mark.parametrize("make", [one, resting])
def test_bones_have_mixamos_names_and_each_limb_lies_along_its_y(make, tmp_path):
    glb = Glb(written(make(), tmp_path / "a.glb").read_bytes())
    bones = [glb.json["nodes"][joint] for joint in glb.json["skins"][0]["joints"]]
    assert [bone["name"] for bone in bones] == [f"mixamorig:{name}" for name in JOINTS]
    for _, child in mixamo_rig.LIMBS:
        along = mesh.unit(np.array(bones[JOINT[child]]["translation"]))
        assert np.degrees(np.arccos(along[1])) < 6, child


def test_the_rest_pose_is_the_t_pose_on_mixamos_axes(tmp_path):
    glb = Glb(written(resting(), tmp_path / "a.glb").read_bytes())
    assert np.abs(glb.joint_matrices()[:, :3, :3] - mixamo_rig.AXES).max() < 0.11
    truth = 1.1 * Mannequin.load().pose(Body.t_pose(doubles.striding().shape)).vertices
    errors = np.linalg.norm(resting()["human"].surface.vertices - truth, axis=1)
    assert errors.mean() < 0.001 and errors.max() < 0.04


def test_the_material_is_matte_and_holds_both_maps(tmp_path):
    glb = Glb(written(one(), tmp_path / "a.glb").read_bytes())
    (material,) = glb.json["materials"]
    base = material["pbrMetallicRoughness"]
    assert base["metallicFactor"] == 0
    maps = doubles.textures()
    for use, pixels in (
        (base["baseColorTexture"], maps.colour),
        (material["normalTexture"], maps.normal),
    ):
        image = glb.json["images"][glb.json["textures"][use["index"]]["source"]]
        decoded = np.asarray(Image.open(io.BytesIO(glb.view(image["bufferView"]))), float)
        assert np.abs(decoded - pixels).mean() < 1


def test_skin_hair_shoes_and_cloth_differ_in_roughness(tmp_path):
    glb = Glb(written(one(), tmp_path / "a.glb").read_bytes())
    use = glb.json["materials"][0]["pbrMetallicRoughness"]["metallicRoughnessTexture"]
    image = glb.json["images"][glb.json["textures"][use["index"]]["source"]]
    green = np.asarray(Image.open(io.BytesIO(glb.view(image["bufferView"]))).convert("RGB"))[..., 1]
    worn = Label.SHOES, Label.SKIN, Label.HAIR, Label.TOP
    found = [np.median(green[doubles.textures().labels == label]) / 255 for label in worn]
    assert found == pytest.approx([0.45, 0.55, 0.62, 0.8], abs=0.01)


def test_the_maps_are_the_textures_without_loss(fake):
    maps, it = fake(doubles.photo()).maps(), doubles.textures()
    truth = {"colour": it.colour, "normal": it.normal, "garments": it.labels, "seen": it.observed}
    assert list(maps) == list(truth)
    for name, picture in maps.items():
        assert np.array_equal(Image.open(io.BytesIO(png(picture, "oahuman 0"))), truth[name])
    assert len(maps["garments"].convert("RGB").getcolors()) == len(np.unique(it.labels))


@pytest.mark.parametrize("suffix", ["glb", "obj", "ply"])
def test_another_reader_finds_one_closed_surface_in_a_shirt_and_trousers(suffix, tmp_path):
    found = trimesh.load_mesh(written(one(), tmp_path / f"a name é.{suffix}"), process=False)
    vertices, faces, _ = mesh.weld(np.array(found.vertices), np.array(found.faces), 1e-6)
    assert mesh.is_closed(faces) and mesh.components(faces, len(vertices)).max() == 0
    assert found.volume > 0.03 and abs(found.bounds[0, 1]) < 1e-6
    colours = (found.visual if suffix == "ply" else found.visual.to_color()).vertex_colors[:, :3]
    for (low, high), worn in (((0.2, 0.6), doubles.TROUSERS), ((1.36, 1.42), doubles.SHIRT)):
        band = (found.vertices[:, 1] > low) & (found.vertices[:, 1] < high)
        assert np.abs(np.median(colours[band], axis=0) - worn).max() < 4


@pytest.mark.parametrize("suffix", ["obj", "ply"])
def test_a_scene_holds_everybody(suffix, tmp_path):
    path = written(two(), tmp_path / f"a.{suffix}")
    assert set(tmp_path.iterdir()) == {path, *companions(path, two())}
    alone = trimesh.Trimesh(doubles.character().surface.vertices, doubles.character().surface.faces)
    assert trimesh.load_mesh(path).area == pytest.approx(alone.area * (1 + 0.9**2), rel=1e-3)


@pytest.mark.validator
@pytest.mark.parametrize("make", [one, resting, two])
def test_the_khronos_validator_finds_nothing(make, tmp_path):
    assert validate(written(make(), tmp_path / "a.glb")) == []
