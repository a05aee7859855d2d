"""The head in a close-up, from a large picture of the upper body and one click."""

import re
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from PIL import Image
from scipy.spatial.transform import Rotation
from skimage.color import rgb2lab

from oahuman import mesh
from oahuman.camera import UP, Camera, Points
from oahuman.dataset.rendering.scenes import Rendering
from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench, Pixels
from oahuman.evaluation.coco import innermost
from oahuman.evaluation.entries import OURS, Entry, Scores
from oahuman.evaluation.groups import ALL, ARTIST_MADE, REAL
from oahuman.evaluation.metrics.heads import (
    FACE_RADIUS,
    Similarity,
    aligned,
    landmark_error,
    millimetres,
)
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.evaluation.novel_views import Drawing
from oahuman.evaluation.strips import strip
from oahuman.evaluation.trial import Trial
from oahuman.mannequin import JOINT, Mannequin
from oahuman.perception.details import DetailEstimator
from oahuman.perception.landmarks import Square
from oahuman.photo import read_photo
from oahuman.records import Covering, Model
from oahuman.wear.bodymap import CHIN

SIDE, PIXELS_PER_METRE, DISTANCE = 768, 800, 2.0
MOST_YAW = 35.0
"""Degrees between the way that the face looks and the camera."""
TONES = {"light": 41.0, "medium": 10.0, "dark": -90.0}
"""The least individual typology angle of each, in degrees."""

_YAWS = (0, 90, 180, 270)
_VIEW_SIZE, _VIEW_SPAN = 160, 0.32
_HEAD_KEYPOINTS = 5


def head(bench: Bench, trial: Trial) -> Entry:
    trial = photographed(trial)
    truth, view = TrueHead(trial), trial.view
    entry = Entry([ALL, REAL if trial.case.real else ARTIST_MADE, *truth.groups])
    try:
        crop, fitted = bench.fit(read_photo(view.picture), innermost(view.true_visible))
        shaped = bench.shape(crop.pixels, fitted)
        model = Model(shaped.surface, bench.texturer(*shaped), fitted.body)
    except OAHumanError as error:
        entry.failures[OURS], entry.strip = str(error), strip([view.picture])
        entry.scores[OURS] = {}
        return entry
    scores, drawings = truth.score(model)
    entry.scores[OURS] = scores | landmarks_kept(model, fitted.camera, crop.pixels)
    true = (np.where(it.mask[..., None], it.albedo, np.uint8(255)) for it in truth.views)
    pairs = zip(true, (it.picture for it in drawings), strict=True)
    entry.strip = strip([view.picture, *(picture for pair in pairs for picture in pair)][:7])
    return entry


def photographed(trial: Trial) -> Trial:
    """From the waist up, in even light, with nothing in the way."""
    posed = trial.shot.scene.figure.posed
    yaw = np.random.default_rng(trial.case.seed).uniform(-MOST_YAW, MOST_YAW)
    ahead = mesh.unit(posed.rotations[JOINT["Head"], :, 2] * [1, 0, 1])
    toward = Rotation.from_rotvec(yaw * UP, degrees=True).apply(ahead)
    skull = posed.joints[JOINT["Head"]]
    lens = DISTANCE * PIXELS_PER_METRE, SIDE, SIDE
    camera = Camera.looking_at(skull + DISTANCE * toward, skull - 0.15 * UP, *lens)
    shot = replace(trial.in_booth().shot, camera=camera, occluders=(), mask_flaws=None)
    return replace(trial, shot=shot)


class TrueHead:
    """All above the chin, as four views round it show it."""

    def __init__(self, trial: Trial) -> None:
        figure = trial.shot.scene.figure
        turn, self.keypoints = figure.posed.rotations[JOINT["Head"]], figure.posed.keypoints
        centre = figure.posed.joints[JOINT["Head"]] + turn @ [0, 0.1, 0.03]
        ways = Rotation.from_rotvec(np.outer(_YAWS, UP), degrees=True).as_matrix()[..., 2] @ turn.T
        lens = DISTANCE * _VIEW_SIZE / _VIEW_SPAN, _VIEW_SIZE, _VIEW_SIZE, turn @ UP
        cameras = [Camera.looking_at(centre + DISTANCE * way, centre, *lens) for way in ways]
        self.views = [trial.shot.scene.render(camera) for camera in cameras]
        self.masks = [it.canonical[..., 1] > CHIN / 100 for it in self.views]
        self.points = np.concatenate([*map(_points, self.views, self.masks)])
        skin = np.concatenate([_points(it, it.labels == Covering.SKIN) for it in self.views])
        self.face = skin[_within(skin, self.keypoints[0], FACE_RADIUS)][::3]
        self.shell = _about(Shell(figure.vertices, figure.faces), self.keypoints[0])
        self.coloured = not any("untextured" in item.extras for item in figure.items)
        sex = re.search("_([FM])_", trial.case.person)  # as VALID names its people
        self.groups = [f"sex: {sex[1]}"] if sex else []
        self.groups += [f"skin: {self._tone()}"] if self.coloured else []

    def score(self, model: Model) -> tuple[Scores, list[Drawing]]:
        surface, keypoints = model.surface, Mannequin.load().pose(model.body).keypoints
        shell = _about(Shell(surface.vertices, surface.faces), keypoints[0])
        start = Similarity.matching(keypoints[:_HEAD_KEYPOINTS], self.keypoints[:_HEAD_KEYPOINTS])
        fit = aligned(shell, self.face, start)
        shell, surface = shell.moved(fit), replace(surface, vertices=fit(surface.vertices))
        own = surface.faces[surface.canonical[surface.faces[:, 0], 1] > CHIN / 100]
        there = millimetres(self.points[::8], shell)
        back = millimetres(Shell(surface.vertices, own).samples[::5], self.shell)
        scores = {
            "face_distance": millimetres(self.face, shell),
            "head_distance": (there + back) / 2,
        }
        drawings = [Drawing.of(surface, model.textures, it.camera) for it in self.views]
        if self.coloured:
            both = np.array(self.masks) & [it.mask for it in drawings]
            made = rgb2lab(np.array([it.picture for it in drawings])[both])
            true = rgb2lab(np.array([it.albedo for it in self.views])[both])
            scores["head_delta_e"] = float(np.linalg.norm(made - true, axis=1).mean())
        return scores, drawings

    def _tone(self) -> str:
        front = self.views[0]
        skin = front.albedo[self.masks[0] & (front.labels == Covering.SKIN)]
        lightness, _, yellow = np.median(rgb2lab(skin), axis=0)
        angle = np.degrees(np.arctan2(lightness - 50, abs(yellow)))
        return next((name for name, least in TONES.items() if angle >= least), "unknown")


def landmarks_kept(model: Model, camera: Camera, pixels: Pixels) -> Scores:
    """How far the face mesh on the model, drawn over a grey picture, is from that on the photo."""
    drawing = Drawing.of(model.surface, model.textures, camera)
    drawn = np.where(drawing.mask[..., None], drawing.picture, np.uint8(128))
    posed = Mannequin.load().pose(model.body)
    up = posed.rotations[JOINT["Head"], :, 1]
    nose, above = camera.project(posed.keypoints[0] + np.outer([0, 0.01], up))
    square = Square(nose[:2], 0.28 * camera.focal / nose[2], (above - nose)[:2])
    details = DetailEstimator()
    (ours, _), (theirs, sure) = (
        details.track_face(Image.fromarray(picture), square) for picture in (drawn, pixels)
    )
    return {"landmark_error": landmark_error(ours, theirs)} if sure else {}


def _points(view: Rendering, mask: np.ndarray) -> Points:
    figure = view.scene.figure
    return view.fragments.interpolate(figure.vertices, figure.faces)[mask]


def _within(points: Points, centre: Float[np.ndarray, "3"], radius: float) -> np.ndarray:
    return np.linalg.norm(points - centre, axis=1) < radius


def _about(shell: Shell, nose: Float[np.ndarray, "3"]) -> Shell:
    """The head's triangles alone are quicker to search."""
    near = mesh.touched(_within(shell.vertices, nose, 0.3), shell.faces)
    return Shell.of(shell.vertices, shell.faces[near])
