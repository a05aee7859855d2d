"""Colours, with the true body given and the photo taken in even light."""

import numpy as np
from PIL.Image import Image

from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench, Shaped
from oahuman.evaluation.entries import OURS, Entry
from oahuman.evaluation.groups import ALL, groups_of
from oahuman.evaluation.metrics.pictures import passes_for
from oahuman.evaluation.novel_views import Drawing, NovelViews
from oahuman.evaluation.sections.baselines import FILL
from oahuman.evaluation.strips import strip
from oahuman.evaluation.trial import Trial
from oahuman.mannequin import Mannequin, Part
from oahuman.records import Covering
from oahuman.texture.texturer import TextureSettings

METHODS = {OURS: TextureSettings(), FILL: TextureSettings(learned=False, details=False)}
HALVES = {
    "renderer without patterns or creases": TextureSettings(details=False),
    "patterns and creases without renderer": TextureSettings(learned=False),
}
TRUTH = "truth"

_SKIN_COLOURED = 0.2
"""With more of the true clothes in the colour of the skin, colour cannot tell them apart."""
_ALWAYS_DRESSED = (Part.CHEST, Part.HIPS, Part.LEFT_THIGH, Part.RIGHT_THIGH)


def novel_views(bench: Bench, trial: Trial) -> Entry:
    entry, trial = Entry(groups_of(trial)), trial.in_booth()
    views = NovelViews(trial)
    made = _drawings(entry, bench, trial, views, METHODS | HALVES)
    entry.scores = views.score(made, bench.lpips)
    entry.strip = _strip(trial, views, made[OURS])
    return entry


def portrait(bench: Bench, trial: Trial) -> Entry:
    """How much of the hidden torso, hips and thighs has the colour of the person's skin."""
    entry, trial = Entry([ALL]), trial.portrait()
    views, photo = NovelViews(trial), trial.view
    made = _drawings(entry, bench, trial, views, METHODS)
    face = photo.true_visible & (photo.truth.labels == Covering.SKIN)
    entry.strip = _strip(trial, views, made[OURS])
    if not face.any():
        return entry
    skin = np.median(photo.picture[face], axis=0)
    parts = Mannequin.load().parts[np.array([it.anchors for it in views.renderings])]
    hidden = views.unseen & np.isin(parts, _ALWAYS_DRESSED)
    pictures = {method: [one.picture for one in it] for method, it in made.items()}
    bare = {
        method: float(passes_for(np.array(four)[hidden], skin).mean())
        for method, four in (pictures | {TRUTH: views.pictures}).items()
    } | dict.fromkeys(entry.failures, 1.0)
    if bare[TRUTH] < _SKIN_COLOURED:
        entry.scores = {method: {"bare_skin": share} for method, share in bare.items()}
    return entry


def painted(
    bench: Bench, views: NovelViews, shaped: Shaped, settings: TextureSettings
) -> list[Drawing]:
    return views.draw(shaped.surface, bench.texturer(*shaped, settings))


def nothing(views: NovelViews) -> list[Drawing]:
    """What a failure is scored as: white pictures."""
    white = np.full_like(views.pictures[0], 255)
    return [Drawing(white, it.mask, np.zeros_like(it.labels)) for it in views.renderings]


def _drawings(
    entry: Entry, bench: Bench, trial: Trial, views: NovelViews, methods: dict[str, TextureSettings]
) -> dict[str, list[Drawing]]:
    try:
        shaped = bench.shape(trial.view.picture, trial.fitted)
        return {name: painted(bench, views, shaped, it) for name, it in methods.items()}
    except OAHumanError as error:
        entry.failures |= dict.fromkeys(methods, str(error))
        return dict.fromkeys(methods, nothing(views))


def _strip(trial: Trial, views: NovelViews, made: list[Drawing]) -> Image:
    pairs = ((views.pictures[view], made[view].picture) for view in (0, 2))
    return strip([trial.view.picture, *(picture for pair in pairs for picture in pair)])
