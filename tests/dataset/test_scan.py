import pickle

import numpy as np
import pytest
import trimesh
from dressed_mannequin import agreement, bent, dressed, in_own_pose, standing, unwrapped
from PIL import Image
from scipy.spatial import KDTree

from oahuman.dataset.sources.avatar import Detail
from oahuman.dataset.sources.scan import read_scan
from oahuman.dataset.sources.scan_frame import find_up
from oahuman.dataset.sources.scan_layouts import find_scans, metres_per_unit
from oahuman.errors import InputError
from oahuman.mannequin import Mannequin

SMALL = Detail(faces=12_000, texture_size=256)
Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def write(path, vertices, colours=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    faces = Mannequin.load().faces
    trimesh.Trimesh(vertices, faces, vertex_colors=colours, process=False).export(path)
    return path


def assert_stands_as(item, body):
    truth, found = dressed(body)[0], in_own_pose(item)
    assert found[:, 1].min() == pytest.approx(0, abs=1e-4)
    middles = [(points.min(axis=0) + points.max(axis=0)) / 2 for points in (truth, found)]
    assert KDTree(truth - middles[0]).query(found - middles[1])[0].mean() < 0.004
    assert min(agreement(item)) > 0.88


def test_millimetres_and_z_up_are_found_in_a_coloured_ply(tmp_path):
    vertices, colours = dressed(standing())
    path = write(tmp_path / "00012.ply", 1000 * vertices @ Z_UP.T + 300, colours)
    assert_stands_as(read_scan(path, "2k2k", detail=SMALL), standing())


def test_thuman_gives_the_scale_and_the_pose(tmp_path):
    mannequin = Mannequin.load()
    body = bent(
        LeftArm=(0, 0, -75), RightArm=(0, 60, 20), LeftUpLeg=(-40, 0, 0), LeftLeg=(50, 0, 0)
    )
    vertices, _, texture = unwrapped(body)
    visual = trimesh.visual.TextureVisuals(
        mannequin.uv * [1, -1] + [0, 1], image=Image.fromarray(texture)
    )
    (folder := tmp_path / "THuman2.0_Release/0007").mkdir(parents=True)
    scan = trimesh.Trimesh(0.53 * vertices, mannequin.uv_faces, visual=visual, process=False)
    scan.export(folder / "0007.obj")
    fit = write(
        tmp_path / "THuman2.0_smplx/0007/mesh_smplx.obj", 0.53 * mannequin.pose(body).vertices
    )
    fit.with_name("smplx_param.pkl").write_bytes(pickle.dumps({"scale": np.array([0.53])}))
    (files,) = find_scans(tmp_path)
    assert (files.name, files.body) == ("0007", fit)
    assert_stands_as(read_scan(files, "thuman", detail=SMALL), body)


def test_layouts_pair_each_scan_with_its_body(tmp_path):
    for size, name in enumerate(
        [
            "mesh/0003_00005/mesh-f00101.obj",
            "mesh/0004_00005/mesh-f00101.obj",
            "smplx/0003_00005/mesh-f00101_smpl.obj",
            "train/100K/00012/00012.ply",
            "train/1M/00012/00012.ply",
            "ann/scan.glb",
            "ann/scan_smpl.obj",
            "bob/scan.glb",
        ]
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(size))
    found = {files.name: files for files in find_scans(tmp_path)}
    assert {name: files.body and files.body.name for name, files in found.items()} == {
        "0003_00005_mesh-f00101": "mesh-f00101_smpl.obj",
        "0004_00005_mesh-f00101": None,
        "00012": None,
        "ann_scan": "scan_smpl.obj",
        "bob_scan": None,
    }
    assert "100K" in found["00012"].mesh.parts


@pytest.mark.parametrize(
    ("height", "options", "asked"),
    [
        (0.8, {}, "--units"),
        (2.0, {}, "--units"),
        (1.75, {"units": "cm"}, "--units"),
        (1.75, {"units": "furlongs"}, "--units"),
        (1.75, {"up": "north"}, "--up"),
    ],
)
def test_what_cannot_be_known_is_asked_for(tmp_path, height, options, asked):
    vertices = dressed(standing())[0]
    path = write(tmp_path / "ann.ply", vertices * height / np.ptp(vertices[:, 1]))
    with pytest.raises(InputError, match=f"ann.ply: .*{asked}"):
        read_scan(path, "tests", **options)


def test_up_is_asked_for_when_the_person_leans_between_two_axes():
    with pytest.raises(InputError, match="--up"):
        find_up(bent(Hips=(45, 0, 0)))


def test_a_body_that_lies_elsewhere_is_refused(tmp_path):
    write(tmp_path / "ann.ply", *dressed(standing()))
    write(tmp_path / "ann_smpl.obj", Mannequin.load().pose(standing()).vertices + 0.2)
    with pytest.raises(InputError, match="does not lie inside"):
        read_scan(find_scans(tmp_path)[0], "tests", detail=SMALL)


@pytest.mark.parametrize("name", ["bad.ply", "bad.obj", "bad.glb"])
def test_a_broken_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("not a mesh")
    with pytest.raises(InputError, match=name):
        read_scan(tmp_path / name, "tests")


def test_a_pickle_of_anything_but_arrays_is_not_loaded(tmp_path):
    (path := tmp_path / "smplx_param.pkl").write_bytes(pickle.dumps({"scale": tmp_path}))
    with pytest.raises(InputError, match="pathlib"):
        metres_per_unit(path)
