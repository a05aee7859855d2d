import numpy as np
import pytest
from sewing import MANNEQUIN, second_skin, write_garment, write_material, write_wardrobe

from oahuman import mesh
from oahuman.dataset.garments.skin import skin_layout
from oahuman.dataset.items import Kind
from oahuman.dataset.sources.makehuman import read_asset
from oahuman.dataset.sources.wardrobe import find_wearables, read_wearable
from oahuman.errors import InputError
from oahuman.mannequin import Part
from oahuman.records import Covering


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wardrobe")
    write_wardrobe(folder)
    write_garment(folder / "eyebrows/thin/thin", *second_skin(0.67, 0.69, 0.001))
    return {path.stem: read_wearable(path, "sewn") for path in find_wearables(folder)}


def test_kinds_come_from_where_things_lie(items):
    assert {name: (item.kind, item.loose) for name, item in items.items()} == {
        "suit": (Kind.OUTFIT, False),
        "vest": (Kind.TOP, False),
        "skirt": (Kind.BOTTOM, True),
        "shoes": (Kind.SHOES, False),
        "crop": (Kind.HAIR, False),
        "adult": (Kind.SKIN, False),
    }


def test_a_suit_is_labelled_by_garment(items):
    suit = items["suit"]
    heights = suit.vertices[suit.faces, 1].mean(axis=1)
    assert (suit.labels[heights > 0.1] == Covering.TOP).all()
    assert (suit.labels[heights < -0.1] == Covering.BOTTOM).all()


def test_a_cropped_vest_is_lengthened_and_leaves_the_arms_bare(items):
    vest = items["vest"]
    covers = np.unpackbits(vest.extras["covers"][0], count=len(MANNEQUIN.template)).astype(bool)
    waist = (np.abs(MANNEQUIN.template[:, 1] - 0.1) < 0.05) & (MANNEQUIN.parts == Part.HIPS)
    assert covers[waist].all()
    assert not covers[MANNEQUIN.parts == Part.LEFT_FOREARM].any()


def test_hair_is_one_closed_surface(items):
    hair = items["crop"]
    assert len(mesh.boundary_edges(hair.faces)) == 0
    assert mesh.components(hair.faces, len(hair.vertices)).max() == 0


def test_skins_are_given_eyes(items):
    uv, texture = skin_layout()[0], items["adult"].texture
    on_eyes = mesh.sample(texture, uv[len(MANNEQUIN.uv) :] * len(texture))
    assert on_eyes[:, 2].min() < 40 and on_eyes[:, 2].max() > 150


def test_vertices_are_fitted_by_index_or_by_scaled_blend(tmp_path):
    path = write_garment(tmp_path / "patch", np.eye(3), np.array([[0, 1, 2]]))
    base = MANNEQUIN.source_vertices
    span = abs(base[5399, 0] - base[11998, 0])
    path.write_text(
        f"obj_file patch.obj\nmaterial patch.mhmat\nx_scale 5399 11998 {span / 2}\nverts 0\n"
        "7\n1 2 3 0.5 0.25 0.25 0 0 0\n4 4 4 1 0 0 1 1 0\n"
    )
    expected = [base[7], base[1] / 2 + (base[2] + base[3]) / 4, base[4] + [2, 0.1, 0]]
    np.testing.assert_allclose(read_asset(path).vertices, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".mhclo", "verts 0\n1\n", "no obj_file"),
        (".mhclo", "obj_file gone.obj\n1\n", "gone.obj"),
        (".mhclo", "obj_file vest.obj\nmaterial vest.mhmat\n999999\n", "base mesh"),
        (".mhclo", "obj_file vest.obj\nmaterial vest.mhmat\n1\n", "more vertices"),
        (".mhmat", "name plain\n", "no diffuse texture"),
        (".png", "not a picture", "cannot read its texture"),
    ],
)
def test_a_broken_file_is_named(tmp_path, suffix, text, cause):
    path = write_garment(tmp_path / "vest", *second_skin(0, 0.45, 0.008))
    path.with_suffix(suffix).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_wearable(path, "sewn")


def test_underwear_sheer_cloth_and_children_are_refused(tmp_path):
    refused = {
        "street clothes": write_garment(tmp_path / "band", *second_skin(0.24, 0.4, 0.004)),
        "transparent": write_garment(
            tmp_path / "veil", *second_skin(0, 0.45, 0.008), colour=(0, 0, 0, 0)
        ),
        "adult": write_material(tmp_path / "child_skin"),
    }
    for cause, path in refused.items():
        with pytest.raises(InputError, match=cause):
            read_wearable(path, "sewn")


def test_real_clothes(data):
    names = {"Coat": (Kind.COAT, True), "male_worksuit01": (Kind.OUTFIT, False)}
    paths = [path for path in find_wearables(data / "wardrobe") if path.stem in names]
    items = [read_wearable(path, "wardrobe") for path in paths]
    assert {item.name: (item.kind, item.loose) for item in items} == names
