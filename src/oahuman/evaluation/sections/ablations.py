"""The paper's Tables III and IV and its Fig. 10."""

from dataclasses import replace

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.restoration import inpaint_biharmonic

from oahuman.camera import Camera
from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench, Pixels
from oahuman.evaluation.entries import OURS, Entry
from oahuman.evaluation.groups import ALL
from oahuman.evaluation.metrics.surfaces import CM
from oahuman.evaluation.novel_views import NovelViews
from oahuman.evaluation.sections.baselines import INFLATED, INFLATION, bare
from oahuman.evaluation.sections.geometry import score_shape
from oahuman.evaluation.sections.texture import nothing, painted
from oahuman.evaluation.trial import Trial, labels_in
from oahuman.mannequin import Body, Mannequin
from oahuman.records import FittedBody
from oahuman.texture.texturer import TextureSettings

BODY_NORMALS = "the body's normals"
UNALIGNED = "no cross-view alignment"
INPAINTED = "inpaint first (biharmonic)"
BODY_ERRORS = (0, 1, 2, 3, 5)
"""Centimetres by which the body's vertices are off, on average."""

_INPAINT_SIZE, _INPAINT_SHRINK = 512, 3


def renderer(bench: Bench, trial: Trial) -> Entry:
    """The renderer without the mesh's normals or the alignment, and inpainting in its place."""
    entry, trial = Entry([ALL]), trial.in_booth()
    views, usual = NovelViews(trial), TextureSettings()
    try:
        shaped, other = (
            bench.shape(trial.view.picture, trial.fitted),
            bench.shape(*inpainted(trial)),
        )
        surface = shaped.surface
        blunt = replace(surface, normals=bare(trial.body).normals[surface.anchors])
        made = {
            OURS: painted(bench, views, shaped, usual),
            BODY_NORMALS: painted(bench, views, shaped._replace(surface=blunt), usual),
            UNALIGNED: painted(bench, views, shaped, TextureSettings(aligned=False)),
            INPAINTED: painted(bench, views, other, usual),
        }
        shapes = {OURS: shaped, INPAINTED: other}
    except OAHumanError as error:
        methods = OURS, BODY_NORMALS, UNALIGNED, INPAINTED
        made, shapes = dict.fromkeys(methods, nothing(views)), {}
        entry.failures = dict.fromkeys(methods, str(error))
    entry.scores = views.score(made, bench.lpips)
    for method, it in shapes.items():
        entry.scores[method] |= trial.truth.score(it.shell)
    return entry


def body_error(bench: Bench, trial: Trial) -> Entry:
    entry = Entry([ALL])
    for error in BODY_ERRORS:
        body = astray(trial.body, error / CM, trial.case.seed)
        fitted = replace(trial.fitted, body=body, exact=not error)
        score_shape(entry, error_row(OURS, error), bench, trial, trial.view.picture, fitted)
        entry.scores[error_row(INFLATED, error)] = trial.truth.score(bare(body).inflated(INFLATION))
    return entry


def error_row(method: str, error: int) -> str:
    return f"{method}, {error} cm off"


def astray(body: Body, metres: float, seed: int) -> Body:
    """With noise in its pose and shape that moves its vertices this far on average."""
    if not metres:
        return body
    rng, mannequin = np.random.default_rng(seed), Mannequin.load()
    turns = rng.normal(0, 0.03, (len(body.rotations), 3))
    reshaping = rng.normal(0, 0.1, len(body.shape))
    true, amount = mannequin.pose(body).vertices, 1.0
    for _ in range(4):
        rotations = body.rotations @ Rotation.from_rotvec(amount * turns).as_matrix()
        moved = Body(body.shape + amount * reshaping, rotations, body.translation)
        amount *= metres / np.linalg.norm(mannequin.pose(moved).vertices - true, axis=1).mean()
    return moved


def inpainted(trial: Trial) -> tuple[Pixels, FittedBody]:
    """The whole person, filled in from the visible pixels. It is helped to the true silhouette."""
    shot, size = trial.shot, (_INPAINT_SIZE, _INPAINT_SIZE)
    camera = Camera.framing(trial.truth.surface.vertices, shot.camera.eye, *size)
    view = shot.view(camera)
    whole = view.truth.mask | view.visible
    small = np.s_[::_INPAINT_SHRINK, ::_INPAINT_SHRINK]
    # The background takes the nearest visible colour, or it would be what fills the holes.
    nearest = tuple(ndimage.distance_transform_edt(~view.visible, return_indices=True)[1])
    holes = (ndimage.maximum_filter(whole, 9) & ~view.visible)[small]
    smooth = inpaint_biharmonic(view.picture[nearest][small], holes, channel_axis=2)
    filling = Image.fromarray((255 * smooth).astype(np.uint8)).resize(size)
    pixels = np.where(view.visible[..., None], view.picture, np.asarray(filling))
    labels = labels_in(whole, view.truth.labels * view.true_visible)
    return pixels, replace(trial.fitted, camera=camera, labels=labels)
