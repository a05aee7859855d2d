"""Votes on the body map, laid by a body that is a little wrong, and the true labels."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, UInt8
from scipy import ndimage
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.dataset.garments.dressing import choose_outfit
from oahuman.dataset.garments.labels import label_map, labels_on
from oahuman.dataset.photos.annotations import legwear_in, one_of
from oahuman.dataset.rendering import framing
from oahuman.dataset.rendering.scenes import Assets
from oahuman.mannequin import JOINT, Body
from oahuman.outfit.votes import PIXELS_PER_METRE, Overlay
from oahuman.records import CLOTH, LAYERS, LEGWEAR, Label
from oahuman.training.task import Sample
from oahuman.wear.bodymap import (
    ANKLE,
    ARMPIT,
    BEARINGS,
    CHIN,
    COLUMNS,
    CROTCH,
    KNEE,
    NECK,
    ROWS,
    SHOULDER,
    WAIST,
    WRIST,
    LabelMap,
)
from oahuman.wear.garments import SLEEVED

PHOTOS, MORE_LOOSE, MISLABELLED = 0.55, 0.35, 0.5
PRESUMED = 0.4
"""The weight of a photo's unseen back, beside that of what it shows."""
_ARMS = [JOINT[side + bone] for side in ("Left", "Right") for bone in ("Arm", "ForeArm")]
_NAPE = CHIN + 3
_ROW = np.arange(ROWS)[:, None]
_SQUARE_METRE = PIXELS_PER_METRE**2

Labels = UInt8[np.ndarray, "h w"]


def sample(assets: Assets, rng: np.random.Generator) -> Sample:
    """The votes of the uncovered person, the truth, and where each cell is in the picture."""
    portraits = assets.labelled_portraits
    if portraits and rng.random() < PHOTOS:
        portrait = portraits[rng.integers(len(portraits))]
        assert portrait.body and portrait.camera
        labels = np.select([portrait.allowed == one_of(it) for it in Label], list(Label), 0)
        overlay, shown = _laid(labels.astype(np.uint8), portrait.body, portrait.camera)
        truth = _closed_behind(_without_cuffs(overlay.votes(shown)), _coat_rows(overlay, shown))
        truth = _with_whole_sleeves(truth)
        if rng.random() < 0.5:
            astray = _astray(portrait.body, rng)
            overlay, shown = _laid(labels.astype(np.uint8), astray, portrait.camera)
        votes = overlay.votes(_mislabelled(shown, rng))
        legwear = legwear_in(portrait.allowed) or Label.TROUSERS
    else:
        overlay, votes, truth = _rendered(assets, rng)
        legwear = max(LEGWEAR, key=lambda label: truth[..., label].sum())
        _layer_over(votes, truth, rng)
    pixels = np.argwhere(overlay.weights == 1)[:, ::-1]
    cells = overlay.cells[overlay.weights == 1]
    sums = np.stack([np.bincount(cells, it, ROWS * COLUMNS) for it in (*pixels.T, cells >= 0)])
    sums = ndimage.uniform_filter(sums.reshape(3, ROWS, COLUMNS), (1, 3, 7))
    return {
        "votes": np.rint(255 * votes).astype(np.uint8).transpose(2, 0, 1),
        "truth": np.rint(255 * truth).astype(np.uint8).transpose(2, 0, 1),
        "places": (sums[:2] / (sums[2] + 1e-6) / overlay.camera.height).astype(np.float16),
        "legwear": np.array(LEGWEAR.index(legwear)),
    }


def _laid(labels: Labels, body: Body, camera: Camera) -> tuple[Overlay, Labels]:
    overlay = Overlay.of(body, camera)
    return overlay, camera.warp(labels, overlay.camera, smooth=False)


def _mislabelled(labels: Labels, rng: np.random.Generator) -> Labels:
    """With patches of another garment by the outline, as a parser makes of a bag or a shadow."""
    if rng.random() > MISLABELLED:
        return labels
    cloth = np.isin(labels, CLOTH)
    rim = np.argwhere(cloth & ~ndimage.minimum_filter(labels > 0, 7))
    if not len(rim):
        return labels
    labels, cells = labels.copy(), np.indices(labels.shape).transpose(1, 2, 0)
    for middle in rng.choice(rim, rng.integers(1, 4)):
        radii = PIXELS_PER_METRE * rng.uniform(0.02, (0.08, 0.06))
        patch = np.square((cells - middle) / radii).sum(axis=2) < 1
        labels[patch & (cloth | (rng.random() < 0.4))] = rng.choice(np.unique(labels[cloth]))
    return labels


def _coat_rows(overlay: Overlay, labels: Labels) -> Bool[np.ndarray, " rows"]:
    """Down to its hem, also where it is a strip beside a wide skirt, which outvotes it."""
    rows = overlay.cells[(labels == Label.OUTER) & (overlay.weights > 0)] // COLUMNS
    metres = ndimage.uniform_filter1d(np.bincount(rows, minlength=ROWS) * 100 / _SQUARE_METRE, 5)
    unbroken = np.logical_and.accumulate(metres[CROTCH::-1] > 0.02)[::-1]
    return np.pad(unbroken, (0, ROWS - len(unbroken)))


def _astray(body: Body, rng: np.random.Generator) -> Body:
    """An arm that misses its own pixels takes the trunk's labels, and leaves its sleeve there."""
    sigmas = np.full((len(body.rotations), 1), rng.uniform(0, 0.03))
    sigmas[_ARMS] = rng.uniform(0, 0.14)
    turns = Rotation.from_rotvec(sigmas * rng.normal(size=(len(sigmas), 3))).as_matrix()
    return replace(body, rotations=body.rotations @ turns)


def _with_whole_sleeves(truth: LabelMap) -> LabelMap:
    """Both arms bare below one row. Cloth strays onto a bare arm more than skin onto a sleeve."""
    arms = truth[SHOULDER:]
    cloth, skin = arms[..., SLEEVED].sum(axis=1), arms[..., Label.SKIN].sum(axis=1)
    if cloth.sum() + skin.sum() < 100:
        return truth
    cuff = np.append(0, np.cumsum(3 * skin - cloth.sum(axis=1))).argmin()
    arms[cuff:, :, Label.SKIN] += arms[cuff:, :, SLEEVED].sum(axis=2)
    arms[cuff:, :, SLEEVED] = 0
    unseen = PRESUMED * (arms.sum(axis=2) < 0.05)
    arms[cuff:, :, Label.SKIN] += unseen[cuff:]
    arms[:cuff, :, SLEEVED[cloth[:cuff].sum(axis=0).argmax()]] += unseen[:cuff]
    return truth


def _without_cuffs(votes: LabelMap) -> LabelMap:
    """A small patch of a top, apart from the chest, is its sleeve lying on the hips."""
    for label in SLEEVED:
        runs, _ = ndimage.label(votes[:ARMPIT, :, label].sum(axis=1) > 0.5)
        for (rows,) in ndimage.find_objects(runs):
            small = votes[rows, :, label].sum() < 0.3 * votes[rows].sum()
            if small and rows.stop < WAIST + 8 and rows.stop - rows.start < 15:
                votes[rows, :, label] = 0
    return votes


def _closed_behind(votes: LabelMap, coat: Bool[np.ndarray, " rows"]) -> LabelMap:
    """With each row's outermost label presumed on the unseen back.

    The network can tell a photo's votes from a render's. With no truth for a photo's back, it
    gives everybody the long hair of the few who were photographed from behind.
    """
    rings = ndimage.uniform_filter1d(votes[:_NAPE].sum(axis=1), 3, axis=0)
    # An outer layer hangs from the neck, also past rows on which an arm or hair hides its edges.
    worn = np.logical_or.accumulate((coat[:_NAPE] | (rings[:, Label.OUTER] > 1))[:NECK])
    rings[:NECK][worn, Label.OUTER] = COLUMNS
    layers = np.array(LAYERS[::-1])
    shown = rings[:, layers] > 1
    outermost = np.eye(len(Label), dtype=np.float32)[layers[shown.argmax(axis=1)]]
    unseen = (votes[:_NAPE].sum(axis=2) < 0.05) & (BEARINGS > 120) & shown.any(axis=1)[:, None]
    truth = votes.copy()
    truth[:_NAPE] += PRESUMED * unseen[..., None] * outermost[:, None]
    return truth


def _rendered(assets: Assets, rng: np.random.Generator) -> tuple[Overlay, LabelMap, LabelMap]:
    """The votes are laid on a body that is a little wrong, as a fitted one is."""
    outfit = choose_outfit(assets.items, rng, loose=rng.random() < MORE_LOOSE)
    figure = assets.scene(rng, outfit, plain=True, everyday=rng.random() < 0.8).figure
    # Photos are nearly all of fronts, so renders must show the rest.
    yaw = rng.normal(180, 30) if rng.random() < 0.3 else None
    eye = framing.draw_eye(figure.vertices[::16], 0.0, rng, yaw)
    view = Camera.framing(figure.vertices[::16], eye, 64, 64)
    overlay = Overlay.of(_astray(figure.body, rng), view)
    camera, labels = overlay.camera, labels_on(figure, rng)
    drawn = mesh.rasterize(
        camera.project(figure.vertices), figure.faces, camera.width, camera.height
    )
    truth = np.eye(len(Label), dtype=np.float32)[label_map(figure, labels)]
    return overlay, overlay.votes(_mislabelled(labels[drawn.face] * drawn.mask, rng)), truth


def _layer_over(votes: LabelMap, truth: LabelMap, rng: np.random.Generator) -> None:
    """Adds, in place, what renders seldom wear: open jackets and coats, tights and boots."""

    def put(label: Label, where: Bool[np.ndarray, "rows columns"], over: list[Label]) -> None:
        for shares in (votes, truth):
            covered = shares * where[..., None] * np.isin(list(Label), over)
            shares += covered.sum(axis=2, keepdims=True) * (np.array(Label) == label) - covered

    if rng.random() < 0.4:
        put(Label.TIGHTS, _ROW < CROTCH, [Label.SKIN])
    if rng.random() < 0.15:
        put(
            Label.SHOES,
            rng.uniform(ANKLE + 6, KNEE) > _ROW,
            [Label.SKIN, Label.TIGHTS, Label.TROUSERS],
        )
    if rng.random() < 0.35 and not truth[..., Label.OUTER].any():
        hem = rng.triangular(ANKLE + 5, CROTCH + 3, CROTCH + 18)
        heights, widths = [hem, ARMPIT - 15, NECK], rng.uniform((-25, -15, 10), (75, 40, 45))
        # One side may be swept back, and then shows no more than its edge.
        swept = widths + rng.exponential(15) * np.array([1, 0.3, 0])
        sides = [np.interp(_ROW, heights, it) for it in rng.permutation([widths, swept])]
        opening = np.hstack(sides).repeat(COLUMNS // 2, axis=1).clip(max=110)
        trunk = (hem <= _ROW) & (_ROW < NECK + 2) & (opening < BEARINGS)
        sleeves = (_ROW >= SHOULDER) & (rng.normal(WRIST - 2, 3) > _ROW) & (rng.random() < 0.9)
        put(Label.OUTER, trunk | sleeves, [Label.SKIN, *CLOTH])
