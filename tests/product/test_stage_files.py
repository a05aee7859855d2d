import json

import numpy as np
import pytest
import trimesh
from PIL import Image
from product import doubles

from oahuman.errors import InputError
from oahuman.export.report import camera_entry
from oahuman.mannequin import KEYPOINTS, Mannequin
from oahuman.pipeline.stage_files import (
    body_file,
    keypoints_document,
    read_body,
    read_camera,
    read_keypoints,
    read_mask,
)

SIZE = (64, 48)
MASK = np.zeros(SIZE[::-1], bool)
MASK[8:48, 16:40] = True
NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def paletted(colours):
    image = Image.fromarray(MASK.astype(np.uint8)).convert("P")
    image.putpalette(colours)
    return image


def erased(colours):
    """With a patch of the background erased, which leaves white under the transparency."""
    pixels = np.dstack([np.broadcast_to(colours, NOISE.shape), np.full(MASK.shape, 255)])
    pixels[30:, 44:] = 255, 255, 255, 0
    return Image.fromarray(pixels.astype(np.uint8))


def cut_out(colours):
    return Image.fromarray(np.dstack([colours, MASK * 255]).astype(np.uint8))


MASKS = {
    "erased.png": erased(MASK[..., None] * 255),
    "erased-grey.png": erased(MASK[..., None] * 255).convert("LA"),
    "erased-labels.png": erased(MASK[..., None] * (1 + NOISE[..., :1] % 19)),
    "black-cut-out.png": cut_out(0 * NOISE),
    "white-cut-out.png": cut_out(0 * NOISE + 255),
    "black-trousers.png": cut_out(NOISE * (np.arange(48) < 24)[:, None, None]),
    "bits.png": Image.fromarray(MASK),
    "ones.png": Image.fromarray(MASK.astype(np.uint8)),
    "labels.png": Image.fromarray((MASK * (1 + NOISE[..., 0] % 19)).astype(np.uint8)),
    "deep.png": Image.fromarray(MASK * np.uint16(65535)),
    "soft.png": Image.fromarray(np.where(MASK, 200, 0).astype(np.uint8) + NOISE[..., 0] // 5),
    "float.tif": Image.fromarray(MASK.astype(np.float32)),
    "red.png": Image.fromarray(MASK[..., None] * np.array([128, 0, 0], np.uint8)),
    "palette.png": paletted([0, 0, 0, 0, 128, 0]),
    "cut-out.png": cut_out(NOISE),
    "opaque.png": Image.fromarray(MASK).convert("RGBA"),
    "lossy.jpg": Image.fromarray(MASK).convert("RGB"),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_are_read_however_they_were_saved(name, tmp_path):
    MASKS[name].save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name, SIZE), MASK)


def test_what_is_erased_of_the_person_is_left_out():
    image = erased(MASK[..., None] * 255)
    image.paste((255, 255, 255, 0), (0, 40, 64, 48))
    assert np.array_equal(read_mask(image, SIZE), MASK & (np.arange(48) < 40)[:, None])


def test_the_ringing_of_a_jpeg_mask_is_not_taken_for_labels(tmp_path):
    mask = np.roll(MASK, (-3, 3), (0, 1))
    Image.fromarray(mask).convert("L").save(tmp_path / "a.jpg", quality=97)
    assert np.array_equal(read_mask(tmp_path / "a.jpg", SIZE), mask)


def test_a_faint_label_counts_beside_a_bright_one():
    labels = MASK.astype(np.uint8)
    labels[8, 16:40] = 255
    assert np.array_equal(read_mask(labels, SIZE), MASK)


def test_a_body_of_the_wrong_type_is_explained():
    with pytest.raises(InputError, match="path of a mesh, not ndarray"):
        read_body(np.zeros((5, 3)))


def test_masks_may_be_arrays(tmp_path):
    np.save(tmp_path / "a.npy", MASK[None].astype(np.float32))
    assert np.array_equal(read_mask(tmp_path / "a.npy", SIZE), read_mask(MASK, SIZE))


@pytest.mark.parametrize(
    ("mask", "reason"),
    [
        (MASK.T, "48×64 pixels, but the upright photo is 64×48"),
        (MASK & False, "is empty"),
        (MASK | True, "whole photo"),
        (~np.roll(MASK, -4, 0), "inverted"),
        (np.zeros(5), "not a picture"),
        ("missing.png", "does not exist"),
    ],
)
def test_a_bad_mask_is_explained(mask, reason):
    with pytest.raises(InputError, match=reason):
        read_mask(mask, SIZE)


OURS = np.column_stack([np.arange(23) + 2.0, np.arange(23) + 9.0, np.ones(23)])
BODY_25 = """nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist
hips right_hip right_knee right_ankle left_hip left_knee left_ankle
right_eye left_eye right_ear left_ear
left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel"""


HALPE = [*KEYPOINTS[:17], "head", "neck", "hips"] + [
    f"{side}_{part}" for part in ("big_toe", "small_toe", "heel") for side in ("left", "right")
]
PAIRS = "ear mouth shoulder elbow wrist pinky index thumb hip knee ankle heel big_toe"
MEDIAPIPE = ["nose", "", "left_eye", "", "", "right_eye", ""] + [
    f"{side}_{part}" for part in PAIRS.split() for side in ("left", "right")
]
SCORED = np.column_stack([OURS[:, :2], [1.0, 0.05, *np.linspace(0.9, 0.3, 21)]])


def rows_of(names):
    return np.array([SCORED[KEYPOINTS.index(n)] if n in KEYPOINTS else (1, 1, 1) for n in names])


def openpose(names):
    return {"version": 1.3, "people": [{"pose_keypoints_2d": rows_of(names).ravel().tolist()}]}


X, Y, SCORES = SCORED[:17].T.tolist()
MMPOSE = {"keypoints": SCORED[:17, :2].tolist(), "keypoint_scores": SCORES, "bbox": [[1, 1, 9, 9]]}
LANDMARKS = [
    {"x": x / 64, "y": y / 48, "z": -0.2, "visibility": seen} for x, y, seen in rows_of(MEDIAPIPE)
]
TOES = [18, 21]


COCO = {"image_id": 1, "keypoints": (OURS[:17] * [1, 1, 2]).ravel().tolist()}
FURTHER = {"image_id": 1, "keypoints": (OURS[:17] + np.array([30, 0, 0])).ravel().tolist()}


def keypoints_from(document, folder, near=None):
    (folder / "k.json").write_text(json.dumps(document))
    return read_keypoints(folder / "k.json", SIZE, near)


@pytest.mark.parametrize(
    ("document", "count"),
    [
        (COCO, 17),
        ([COCO], 17),
        ((OURS / [64, 48, 1]).tolist(), 23),
        ({"annotations": [COCO, {"image_id": 1, "keypoints": [0] * 51}]}, 17),
        (keypoints_document(OURS * [1, 1, 2]), 23),
    ],
)
def test_keypoints_that_a_person_placed_are_certain(document, count, tmp_path):
    keypoints = keypoints_from(document, tmp_path)
    assert np.allclose(keypoints[:count], OURS[:count]) and not keypoints[count:].any()


@pytest.mark.parametrize(
    ("document", "lacking"),
    [
        (openpose(BODY_25.split()), []),
        (openpose([name for name in BODY_25.split()[:19] if name != "hips"]), range(17, 23)),
        ([MMPOSE], range(17, 23)),
        ({"meta_info": {}, "instance_info": [MMPOSE]}, range(17, 23)),
        ({"instance_info": [{"frame_id": 1, "instances": [MMPOSE]}]}, range(17, 23)),
        ([{"name": "person", "keypoints": {"x": X, "y": Y, "visible": SCORES}}], range(17, 23)),
        ([{"keypoints": rows_of(HALPE).ravel().tolist(), "score": 2.9}], []),
        (rows_of(HALPE).tolist(), []),
        (LANDMARKS, TOES),
        ({"pose_landmarks": [LANDMARKS]}, TOES),
        ([list(landmark.values()) for landmark in LANDMARKS], TOES),
    ],
)
def test_a_detectors_keypoints_keep_their_scores_and_are_never_certain(document, lacking, tmp_path):
    keypoints, expected = keypoints_from(document, tmp_path), SCORED.copy()
    expected[:2, 2], expected[list(lacking)] = (0.99, 0), 0
    assert np.allclose(keypoints, expected)


@pytest.mark.parametrize(
    "document",
    [
        OURS[:17, :2].tolist(),
        [{"keypoints": OURS[:17].ravel().tolist(), "score": 0.9}],
        (SCORED[:17] * [1, 1, 1.3]).tolist(),
    ],
)
def test_missing_or_unbounded_scores_are_not_certain(document, tmp_path):
    assert keypoints_from(document, tmp_path)[:, 2].max() == 0.99


def test_a_point_placed_in_a_saved_file_is_the_only_certain_one(tmp_path):
    assert np.allclose(keypoints_from(keypoints_document(SCORED), tmp_path), SCORED, atol=1e-4)


def test_a_point_picks_among_several_people(tmp_path):
    assert keypoints_from([COCO, FURTHER], tmp_path, np.array([45, 20]))[0, 0] == 32


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ([COCO, COCO | {"image_id": 2}], "several photos"),
        ({"instance_info": [{"frame_id": n, "instances": [MMPOSE]} for n in (1, 2)]}, "several"),
        ("words", "expected"),
        ({"people": []}, "no keypoint"),
        ({"keypoints": [1] * 30}, "expected"),
        ({"joints": 3}, "expected"),
        (7, "expected"),
        ((OURS * [50, 50, 1]).tolist(), "outside"),
    ],
)
def test_bad_keypoints_are_explained(document, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        keypoints_from(document, tmp_path)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"intrinsics": [1, 2]}, "expected"),
        ({"intrinsics": doubles.CAMERA.intrinsics.T.tolist()}, "intrinsics must"),
        ({"world_to_camera": doubles.CAMERA.world_to_camera.T.tolist()}, "by rows"),
        ({"world_to_camera": np.diag([1, -1, 1, 1]).tolist()}, "a rotation"),
        ({"width": 100}, "100×320 photo"),
    ],
)
def test_a_bad_camera_is_explained(change, reason):
    with pytest.raises(InputError, match=reason):
        read_camera({"camera": camera_entry(doubles.CAMERA) | change}, (240, 320))


def test_a_saved_body_comes_back_as_an_estimate_and_an_edited_one_is_fitted(tmp_path):
    path, pose = tmp_path / "body.obj", Mannequin.load().pose
    truth = pose(doubles.striding()).vertices
    path.write_bytes(body_file(doubles.striding(), "oahuman 0"))
    body, exact, _ = read_body(path)
    assert not exact and np.abs(pose(body).vertices - truth).max() < 1e-6

    note = path.read_text().splitlines()[1]
    edited = trimesh.Trimesh(truth + np.array([0.3, 0, 0]), Mannequin.load().faces, process=False)
    path.write_text(f"{note}\n{edited.export(file_type='obj')}")
    body, exact, _ = read_body(path)
    assert exact and np.abs(pose(body).vertices - edited.vertices).mean() < 0.003


@pytest.mark.parametrize(
    ("side", "unit"), [(1.0, None), (1.18, None), (2.0, None), (41, None), (None, 1), (None, 1e-3)]
)
def test_a_body_at_any_scale_is_an_adult_and_in_a_usual_unit_keeps_its_size(side, unit, tmp_path):
    mannequin = Mannequin.load()
    truth = mannequin.pose(doubles.striding()).vertices
    scale = side / np.ptp(truth, axis=0).max() if side else 1 / unit
    trimesh.Trimesh(scale * truth, mannequin.faces, process=False).export(tmp_path / "a.ply")
    found = mannequin.pose(read_body(tmp_path / "a.ply").body).vertices
    assert np.ptp(found[:, 1]) == pytest.approx(np.ptp(truth[:, 1]), rel=0.06 if side else 1e-3)


def test_what_is_no_body_is_refused(tmp_path):
    trimesh.creation.icosphere(3, 0.6).export(tmp_path / "ball.ply")
    trimesh.creation.icosphere(3, 60).export(tmp_path / "large.ply")
    (tmp_path / "text.glb").write_text("not a mesh")
    (tmp_path / "text.obj").write_text("not a mesh")
    reasons = {"ball.ply": "within 2 cm", "large.ply": "within 2 cm", "text.glb": "damaged"}
    for name, reason in (reasons | {"text.obj": "mesh", "gone.obj": "does not exist"}).items():
        with pytest.raises(InputError, match=reason):
            read_body(tmp_path / name)
