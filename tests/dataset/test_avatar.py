import numpy as np
import pytest
from dressed_mannequin import agreement, dressed, in_own_pose, standing, write_rigged
from PIL import Image
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.dataset.sources import islands
from oahuman.dataset.sources.avatar import FULL, Detail, read_avatar
from oahuman.errors import InputError
from oahuman.mannequin import Body, Mannequin
from oahuman.records import Covering


def test_a_t_posed_avatar_comes_out_closed_thinned_and_labelled(tmp_path):
    item = read_avatar(write_rigged(tmp_path / "ann.glb", Body.t_pose()), "tests")
    assert len(item.faces) < 1.1 * Detail().faces
    assert len(mesh.boundary_edges(item.faces)) == 0
    assert min(agreement(item)) > 0.93
    body = Mannequin.load().bind(item.shape)[0]
    assert np.linalg.norm(item.vertices - body[item.anchors], axis=1).mean() < 0.015
    assert not item.loose
    assert item.own_pose is None


def test_its_own_pose_gives_the_surface_back(tmp_path):
    item = read_avatar(write_rigged(tmp_path / "ann.glb", standing()), "tests", FULL)
    assert KDTree(dressed(standing())[0]).query(in_own_pose(item))[0].max() < 1e-4


def test_a_preview_colours_both_sides_and_its_print_stays_in_front(tmp_path):
    vertices, colours = dressed(standing())
    x, y, z = Mannequin.load().canonical.T
    colours[(np.abs(x) < 0.05) & (np.abs(y - 1.25) < 0.06) & (z > 0.05)] = 255, 0, 0
    colours = np.minimum(colours, 225)
    faces = Mannequin.load().faces
    camera = Camera.framing(vertices, np.array([1.9, 1.4, 4.2]), 600, 560)
    seen = mesh.rasterize(camera.project(vertices), faces, 600, 560)
    picture = np.where(seen.mask[..., None], seen.interpolate(colours, faces), 255)
    (tmp_path / "previews").mkdir()
    Image.fromarray(picture.astype(np.uint8)).save(tmp_path / "previews/ann.jpg", quality=95)

    item = read_avatar(write_rigged(tmp_path / "ann.glb", standing(), textured=False), "tests")
    assert min(agreement(item)) > 0.85
    painted = mesh.sample(item.texture, item.uv[item.uv_faces].mean(axis=1) * len(item.texture))
    printed = (painted[:, 0] > painted[:, 1] + 120) & (item.labels == Covering.TOP)
    assert printed.any()
    assert (item.vertices[item.faces[printed], 2] > 0.03).all()


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("ann", {"shirt": False}, "bare torso"),
        ("Male_Child_01", {}, "adults only"),
        ("ann", {"scale": 0.7}, "a child"),
        ("ann", {"scale": 100}, "not in metres"),
        ("ann", {"bones": [f"bone{n}" for n in range(52)]}, "no bone is named"),
    ],
)
def test_unfit_avatars_are_refused_with_the_reason(tmp_path, name, options, reason):
    with pytest.raises(InputError, match=f"{name}.glb: .*{reason}"):
        read_avatar(write_rigged(tmp_path / f"{name}.glb", standing(), **options), "tests")


def test_a_cut_off_file_is_named(tmp_path):
    path = write_rigged(tmp_path / "ann.glb", standing())
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"ann\.glb is not a rigged GLB"):
        read_avatar(path, "tests")


def test_packed_islands_share_no_texel():
    sizes = np.random.default_rng(0).uniform(0.02, 0.5, (60, 1, 2))
    uv = (sizes * [[0, 0], [1, 0], [1, 1], [0, 1]]).reshape(-1, 2)
    faces = (4 * np.arange(60)[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
    packed = islands.pack(np.pad(uv, ((0, 0), (0, 1))), faces, uv, np.ones(len(faces)), 256)
    claims = sum(mesh.rasterize_uv(packed, quad, 256).mask * 1 for quad in faces.reshape(-1, 2, 3))
    assert 0 < packed.min() < packed.max() < 1
    assert claims.max() == 1
    assert claims.mean() > 0.5


def test_rocketbox_skirts_hang_and_capes_are_refused(data):
    folder = data / "avatars/rocketbox"
    assert read_avatar(folder / "Female_Adult_02.glb", "rocketbox").loose
    with pytest.raises(InputError, match="cape"):
        read_avatar(folder / "Female_Adult_10.glb", "rocketbox")
