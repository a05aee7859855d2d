"""Masks and keypoints as files, in the pixels of the whole upright photo."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image

from oahuman.errors import InputError
from oahuman.files import write_atomically
from oahuman.mannequin import KEYPOINTS
from oahuman.perception import boxes
from oahuman.photo import Photo, open_image
from oahuman.records import Observation

Keypoints = Float[np.ndarray, "23 3"]

_OPENPOSE_18 = [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]
_OPENPOSE_25 = [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, *range(19, 25)]
LAYOUTS = {
    17: list(range(17)),  # COCO
    18: _OPENPOSE_18,
    23: list(range(23)),  # COCO with feet, which we write
    25: _OPENPOSE_25,
    133: list(range(23)),  # COCO-WholeBody
}
"""For each number of points in a file, where in it our keypoints are."""
LABELLED_BUT_HIDDEN = 0.5
"""The confidence of COCO's flag 1; its flag 2 is 1."""


def read_mask(path: Path, photo: Photo) -> Bool[np.ndarray, "h w"]:
    """The person is what is opaque, if only part is; or else what is brighter than half way."""
    image = open_image(path)
    if image.size != photo.original_size:
        raise InputError(
            "the mask {} is {}×{}, but the upright photo is {}×{}".format(
                path, *image.size, *photo.original_size
            )
        )
    values = _strengths(image)
    if not values.max() > 0:
        raise InputError(f"the mask {path} is empty")
    low, high = float(values.min()), float(values.max())
    return values > (low + high) / 2 if low < high else values > 0


def _strengths(image: Image.Image) -> np.ndarray:
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))
        if alpha.min() < alpha.max():
            return alpha
    if image.mode.startswith(("I", "F", "L", "1")) and len(image.getbands()) == 1:
        return np.nan_to_num(np.asarray(image))
    # Labelling tools paint in any colour on black, some of them as dark as (1, 1, 1).
    brightest = np.asarray(image.convert("RGB")).max(axis=2)
    uniform_palette = image.mode == "P" and brightest.min() == brightest.max()
    return np.asarray(image) if uniform_palette else brightest


def write_mask(path: Path, crop: Photo, observation: Observation) -> None:
    """A PNG of the whole photo's size, white on the person."""
    content = io.BytesIO()
    Image.fromarray(crop.mask_to_original(observation.mask)).convert("L").save(content, "PNG")
    write_atomically(path, content.getvalue())


def read_keypoints(path: Path, photo: Photo) -> Keypoints:
    """COCO annotations or results, or OpenPose's output. Of several people, the largest."""
    try:
        records = _records(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is not JSON") from error
    if len({str(record.get("image_id")) for record in records}) > 1:
        raise InputError(f"{path} holds the keypoints of several photos; give this photo's alone")
    people = [_keypoints(record, path) for record in records]
    people = [person for person in people if person[:, 2].any()]
    if not people:
        raise InputError(f'{path} holds nobody\'s "keypoints" or "pose_keypoints_2d"')
    person = max(people, key=lambda one: boxes.long_side(boxes.of_points(one[one[:, 2] > 0, :2])))
    seen = person[:, 2] > 0
    if np.abs(person[seen, :2]).max() <= 1.5:  # some tools scale them from 0 to 1
        person[:, :2] *= photo.original_size
    if boxes.contains(np.array([0, 0, *photo.original_size]), person[seen, :2]).mean() < 0.5:
        size = "{}×{}".format(*photo.original_size)
        raise InputError(f"most keypoints in {path} lie outside the {size} photo")
    return person


def _records(content: Any) -> list[dict[str, Any]]:
    """One dictionary for each person, however the tool has wrapped them."""
    if isinstance(content, list):
        return [record for entry in content for record in _records(entry)]
    if not isinstance(content, dict):
        return []
    if "keypoints" in content or "pose_keypoints_2d" in content:
        return [content]
    return _records(content.get("people") or content.get("annotations"))


def _keypoints(record: dict[str, Any], path: Path) -> Keypoints:
    try:
        points = np.array(record.get("pose_keypoints_2d", record.get("keypoints")), float)
        points = np.nan_to_num(points.reshape(-1, 3), posinf=0, neginf=0)
    except (TypeError, ValueError) as error:
        raise InputError(f"the keypoints in {path} are not triples of x, y, confidence") from error
    if len(points) not in LAYOUTS:
        raise InputError(
            f"{path} has {len(points)} keypoints a person; "
            "COCO's 17, 23 or 133 and OpenPose's 18 or 25 are understood"
        )
    flags = points[:, 2]
    if flags.max() == 2 and np.isin(flags, (0, 1, 2)).all():
        flags[flags == 1] = LABELLED_BUT_HIDDEN
    points[:, 2] = flags.clip(0, 1) * points[:, :2].any(axis=1)  # tools put what they miss at 0, 0
    order = LAYOUTS[len(points)]
    return np.pad(points[order], ((0, len(KEYPOINTS) - len(order)), (0, 0)))


def write_keypoints(path: Path, crop: Photo, observation: Observation) -> None:
    """One record in the form of COCO's results, with the feet after its 17 points."""
    xy, confidence = observation.keypoints[:, :2], observation.keypoints[:, 2]
    points = np.column_stack([crop.to_original(xy), confidence]).round(4)
    record = {"category_id": 1, "names": KEYPOINTS, "keypoints": points.ravel().tolist()}
    write_atomically(path, json.dumps([record]).encode())
