"""Real photos, each person picked by a point. A failure scores 0."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image

from oahuman.camera import Camera
from oahuman.dataset.rendering.occlusion import occlude
from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench, Shaped
from oahuman.evaluation.coco import Labelled, Mask, innermost, overlap
from oahuman.evaluation.entries import OURS, Entry, Scores
from oahuman.evaluation.groups import ALL
from oahuman.evaluation.metrics.alignment import matching
from oahuman.evaluation.metrics.pictures import psnr
from oahuman.evaluation.metrics.surfaces import CM, Shell
from oahuman.evaluation.novel_views import Drawing
from oahuman.evaluation.sections.baselines import BODY, INFLATED, bare, unlearned
from oahuman.evaluation.strips import strip
from oahuman.export.sighting import in_original
from oahuman.mannequin import Mannequin
from oahuman.photo import Photo, read_photo
from oahuman.records import FittedBody
from oahuman.texture.texturer import TextureSettings

PASTED_SHARE = 0.4
BROKEN = 0.6
"""The PCK under which a pose counts as broken."""
TRUSTED = 250
"""The least `Textures.observed` of a texel that should be the photo's own."""

_LEAST_JOINTS = 4

Keypoints = Float[np.ndarray, "17 3"]


def real_photo(bench: Bench, person: Labelled) -> Entry:
    photo = read_photo(person.path)
    mask = person.mask(photo.width, photo.height)
    entry = Entry([ALL, "unoccluded" if person.unoccluded else "occluded"])
    try:
        crop, fitted = bench.fit(photo, innermost(mask))
        shaped = bench.shape(crop.pixels, fitted)
        rendered_back = _rendered_back(bench, shaped)
    except OAHumanError as error:
        zeros = dict.fromkeys(("pck", "coverage", *["iou"] * person.unoccluded), 0.0)
        entry.scores = dict.fromkeys((OURS, BODY, INFLATED), zeros)
        entry.failures, entry.strip = dict.fromkeys(entry.scores, str(error)), strip([photo.pixels])
        return entry

    camera, keypoints = _in_photo(crop, fitted)
    made = shaped.shell
    for method, shell in ({OURS: made} | unlearned(bare(fitted.body))).items():
        coverage, iou = overlap(shell.drawn(camera).mask, mask)
        scores = {"pck": person.pck(camera.project(keypoints)[:, :2]), "coverage": coverage}
        entry.scores[method] = scores | ({"iou": iou} if person.unoccluded else {})
    seen = crop.mask_to_original(fitted.labels > 0)
    entry.scores[OURS] |= rendered_back | {"mask_coverage": overlap(seen, mask)[0]}
    entry.scores[OURS] |= _pose(person, camera.project(keypoints)[:, :2], fitted.doubtful)
    if person.unoccluded:
        entry.scores[OURS] |= _stability(entry, bench, person, photo, mask, camera, keypoints)
    entry.strip = _strip(photo, person, camera, made)
    return entry


def _pose(person: Labelled, found: Float[np.ndarray, "17 2"], warned: bool) -> Scores:
    broken, hidden = person.pck(found) < BROKEN, person.labelled & ~person.visible
    scores = {"broken": float(broken), "broken_warned" if broken else "good_warned": float(warned)}
    return scores | ({"pck_hidden": person.pck(found, hidden)} if hidden.any() else {})


def _in_photo(crop: Photo, fitted: FittedBody) -> tuple[Camera, Keypoints]:
    return in_original(fitted.camera, crop), Mannequin.load().pose(fitted.body).keypoints[:17]


def _rendered_back(bench: Bench, shaped: Shaped) -> Scores:
    pixels, fitted, surface, _ = shaped
    textures = bench.texturer(*shaped, TextureSettings(lighting="photo"))
    drawing = Drawing.of(surface, textures, fitted.camera)
    trusted = drawing.observed >= TRUSTED
    if not trusted.any():
        return {"trusted_share": 0.0}
    return {
        "trusted_psnr": psnr(drawing.picture[trusted], pixels[trusted]),
        "trusted_share": float(trusted[fitted.labels > 0].mean()),
    }


def _stability(
    entry: Entry,
    bench: Bench,
    person: Labelled,
    photo: Photo,
    mask: Mask,
    camera: Camera,
    keypoints: Keypoints,
) -> Scores:
    """What a pasted occluder does to the joints that it leaves visible."""
    pasted, covered = _pasted(bench, photo, mask, person)
    x, y = np.clip(person.keypoints[:, :2], 0, (photo.width - 1, photo.height - 1)).astype(int).T
    left = person.visible & ~covered[y, x]
    if left.sum() < _LEAST_JOINTS:
        return {}
    scores = {"pck_before": person.pck(camera.project(keypoints)[:, :2], left)}
    try:
        other_camera, others = _in_photo(*bench.fit(pasted, innermost(mask & ~covered)))
    except OAHumanError as error:
        entry.failures[OURS] = f"with a pasted occluder: {error}"
        return scores | {"pck_after": 0.0}
    before, after = camera.to_camera(keypoints[left]), other_camera.to_camera(others[left])
    return scores | {
        "pck_after": person.pck(other_camera.project(others)[:, :2], left),
        "shift": float(CM * np.linalg.norm(matching(after, before)(after) - before, axis=1).mean()),
    }


def _pasted(
    bench: Bench, photo: Photo, mask: Mask, person: Labelled
) -> tuple[Photo, Bool[np.ndarray, "h w"]]:
    rng = np.random.default_rng(list(person.name.encode()))
    points, metre = np.argwhere(mask)[:, ::-1] + 0.5, person.box[2:].max() / 1.7
    layers, _ = occlude(bench.assets, points, (1 - PASTED_SHARE) * len(points), metre, rng)
    pixels = photo.pixels.copy()
    covered = np.any([layer.paste(pixels, np.eye(3)) for layer in layers], axis=0)
    return replace(photo, pixels=pixels), covered


def _strip(photo: Photo, person: Labelled, camera: Camera, made: Shell) -> Image.Image:
    """The person, the mesh over them, and the mesh from the side and from the back."""
    (left, top), (width, height) = person.box.reshape(2, 2).astype(int)
    margin = max(width, height) // 8
    rows = slice(max(0, top - margin), top + height + margin)
    columns = slice(max(0, left - margin), left + width + margin)
    overlay = made.normals_over(photo.pixels, camera)
    views = (Camera.orbiting(made.vertices, yaw, 256, 256) for yaw in (0, 90, 180))
    around = [made.normals_over(255, view) for view in views]
    return strip([photo.pixels[rows, columns], overlay[rows, columns], *around])
