"""The stages, in order."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from PIL import Image
from threadpoolctl import ThreadpoolController

from oahuman.body.fitter import BodyFitter
from oahuman.body.settings import QUALITIES
from oahuman.errors import InputError, NoPersonError, OAHumanError, ReconstructionError
from oahuman.export import preview
from oahuman.export.sighting import Sighting, in_original
from oahuman.fusion.album import Album
from oahuman.fusion.appearance import Appearance
from oahuman.fusion.bodies import Given, fit_together
from oahuman.fusion.capture import Capture, Shaped
from oahuman.fusion.painting import Layer, paint_over
from oahuman.fusion.shapes import merge_shapes
from oahuman.geometry.reconstruction import ShapePredictor
from oahuman.mannequin import KEYPOINTS, Mannequin
from oahuman.outfit.dresser import Dresser
from oahuman.perception import Detection, Perceiver
from oahuman.photo import Photo, PhotoSource, read_photo
from oahuman.photo.files import check_image
from oahuman.pipeline.corrections import Corrections
from oahuman.pipeline.group import Group
from oahuman.pipeline.human import Further, Human, Stages
from oahuman.pipeline.loading import Weights, find_device, find_weights
from oahuman.pipeline.options import CheckedOptions, FurtherPhoto, Options
from oahuman.pipeline.stage_cache import NoCache, StageCache
from oahuman.pipeline.stopwatch import Progress, Stopwatch, part_of
from oahuman.records import ClothedField, DressedBody, Model, Surface
from oahuman.surface import SurfaceSettings, build_surface, coarsen
from oahuman.texture.texturer import Texturer, TextureSettings

MOST_CANDIDATES = 6
"""The people of a further photo that are looked at, the most prominent first."""
_EFFORT = {"fast": (False, 1), "high": (True, 2)}
"""Whether geometry also sees the mirror image, and the texture's steps of diffusion."""
_NEAREST = 0.1  # metres from the lens
_NUMPYS_BLAS = ThreadpoolController().select(prefix="libscipy_openblas")
"""Our matrices are too small for its threads, which spin after each call, on torch's cores."""


@dataclass(frozen=True, repr=False)
class Reconstructor:
    """Turns a photo of a person into a textured, rigged 3D model.

        reconstruct = Reconstructor.from_pretrained()
        reconstruct("photo.jpg", height=1.78).save("photo.glb")

    A photo is a path, a PIL image or an array. Bad input raises `OAHumanError`.
    """

    perceiver: Perceiver
    fitter: BodyFitter
    dresser: Dresser
    shape_predictor: ShapePredictor
    texturer: Texturer
    appearance: Appearance

    @classmethod
    def from_pretrained(cls, weights: Weights = None, device: Any = None) -> "Reconstructor":
        """Loads the networks, and downloads the third-party ones on first use.

        `weights` is a folder or hf://owner/name, and by default the shipped ones. `device` is
        "cpu", "cuda", "cuda:N" or "mps", and by default the best that works.
        """
        where = find_weights(weights), find_device(device)
        return cls(
            Perceiver(*where),
            BodyFitter(*where),
            Dresser(*where),
            ShapePredictor(*where),
            Texturer(*where),
            Appearance.load(where[0]),
        )

    @_NUMPYS_BLAS.wrap(limits=1)
    def __call__(
        self,
        photo: PhotoSource | Photo,
        *,
        progress: Progress | None = None,
        cache: StageCache | None = None,
        **options: Unpack[Options],
    ) -> Human:
        """Reconstructs one person: by default the most prominent.

            human = reconstruct("front.jpg", also=["back.jpg"], wear={"skirt": "navy"})

        `progress` is called with each stage's name and the share that is done. With a `cache`, a
        stage is skipped if its inputs are those of the last call with it.
        """
        asked, cache = CheckedOptions(**options), cache or NoCache()
        for path in asked.further_files:
            check_image(path)
        stage = Stopwatch(progress, len(asked.also))
        photo, given, first = self._up_to_the_body(photo, asked, stage, cache)
        with stage("matching") if asked.also else nullcontext():
            names, photos = [it.name for it in asked.also], map(_read_further, asked.also)
            match = partial(self._matched, first, asked.also, stage)
            captures, thumbnails = cache.get("matching", (first, names, photos), match)
        model, dressed, same_pose = self._model(captures, asked, given, stage, cache)
        with stage("export"):
            sightings = [Sighting(it.crop, it.observation.mask) for it in captures]
            also = tuple(map(Further, sightings[1:], thumbnails, same_pose))
            stages = Stages(sightings[0], first.observation, dressed, also)
            return Human.of(model, photo, stages, asked, stage.seconds)

    @_NUMPYS_BLAS.wrap(limits=1)
    def joints(
        self,
        photo: PhotoSource | Photo,
        *,
        cache: StageCache | None = None,
        **options: Unpack[Options],
    ) -> dict[str, tuple[float, float]]:
        """The pixel of each keypoint of the body that is fitted to this photo alone, by name.

        It stops after the body stage. Give a wrong one its true pixel with the option `joint`.
        """
        *_, first = self._up_to_the_body(
            photo, CheckedOptions(**options), Stopwatch(), cache or NoCache()
        )
        camera = in_original(first.fitted.camera, first.crop)
        points = camera.to_camera(Mannequin.load().pose(first.fitted.body).keypoints)
        # The feet of a close-up can lie behind the lens, whence they would land on the wrong side.
        rays = points[:, :2] / np.maximum(points[:, 2:], _NEAREST)
        pixels = camera.focal * rays + camera.intrinsics[:2, 2]
        return {name: (x, y) for name, (x, y) in zip(KEYPOINTS, pixels.tolist(), strict=True)}

    def _up_to_the_body(
        self,
        source: PhotoSource | Photo,
        asked: CheckedOptions,
        stage: Stopwatch,
        cache: StageCache,
    ) -> tuple[Photo, Corrections, Capture]:
        cache.claim(self)
        with stage("perception"):
            photo = _read(source, asked.focal)
            given = Corrections.read(asked, photo)
            whom = asked.person, asked.point, asked.not_point, asked.box
            crop, seen = cache.run(
                "perception", self.perceiver.observe, photo, *whom, given.mask, given.keypoints
            )
        with stage("body"):
            seen, known = given.placed_in(crop, seen), (given.body, given.camera_in(crop))
            fit = partial(Capture.of, self.fitter)
            first = cache.run("body", fit, crop, seen, asked.height, asked.quality, *known)
        return photo, given, replace(first, fitted=replace(first.fitted, exact=given.exact))

    def _matched(
        self, first: Capture, also: Sequence[FurtherPhoto], stage: Stopwatch
    ) -> tuple[list[Capture], list[Image.Image]]:
        """The person in every photo, and thumbnails of the further ones."""
        album, thumbnails = Album(first, self.appearance), []
        for index, further in enumerate(also):
            if index:
                stage.announce("matching", index / len(also))
            # One at a time, so that only its crop stays in memory.
            other = _read_further(further)
            album.add(further.name, self._people_in(other))
            thumbnails.append(preview.thumbnail(other))
        return album.captures, thumbnails

    def _people_in(self, photo: Photo) -> Iterator[Capture]:
        for person in range(min(len(self.perceiver.people(photo)), MOST_CANDIDATES)):
            with suppress(NoPersonError):
                yield Capture.of(self.fitter, *self.perceiver.observe(photo, person), None, "rough")

    def _model(
        self,
        captures: list[Capture],
        asked: CheckedOptions,
        given: Corrections,
        stage: Stopwatch,
        cache: StageCache,
    ) -> tuple[Model, DressedBody, list[bool]]:
        """With the first photo's body, and whether each further photo has its pose."""
        mirrored_too, steps = _EFFORT[asked.quality]
        pictures = [it.pixels for it in captures]
        with stage("outfit"):
            known = Given(asked.height, given.body is not None, given.camera is not None)
            effort = QUALITIES[asked.quality]
            bodies, same_pose = cache.run("bodies", fit_together, captures, effort, known)
            photos = list(zip(pictures, bodies, (it.parsing for it in captures), strict=True))
            dressed = cache.run("outfit", self.dresser.together, photos, given.wishes, asked.seed)
        with stage("geometry"):
            undyed = [_undyed(it) for it in dressed]
            fields = cache.run("geometry", self._fields, pictures, undyed, mirrored_too)
        with stage("surface"):
            fine = SurfaceSettings(faces=max(asked.faces, SurfaceSettings.faces))
            shaped = list(map(Shaped, captures, undyed, fields))
            surface, posed = cache.run("surface", _surfaces, shaped, fine)
        with stage("texture"):
            settings = TextureSettings(asked.texture_size, asked.lighting, asked.seed, steps)
            shaped = list(map(Shaped, captures, dressed, fields))
            model = cache.run("texture", self._painted, shaped, surface, posed, settings)
            model = cache.run("coarsening", coarsen, model, asked.faces)
        return model, dressed[0], same_pose

    def _fields(
        self, pictures: list[np.ndarray], dressed: list[DressedBody], mirrored_too: bool
    ) -> list[ClothedField]:
        return [
            self.shape_predictor(pixels, it, mirrored_too and it is dressed[0])
            for pixels, it in zip(pictures, dressed, strict=True)
        ]

    def _painted(
        self,
        shaped: list[Shaped],
        surface: Surface,
        posed: list[Surface],
        settings: TextureSettings,
    ) -> Model:
        (capture, dressed, field), *others = shaped
        layers = [Layer.of(*it, settings) for it in zip(others, posed, strict=True)]
        lent = [it.lent for it in layers]
        textures = self.texturer(capture.pixels, dressed, surface, field, settings, lent)
        textures = paint_over(textures, surface, dressed, layers, settings)
        return Model(surface, textures, dressed.body)

    def people(self, photo: PhotoSource | Photo) -> list[Detection]:
        """Everybody found, in the order in which `person` counts them."""
        return self.perceiver.people(_read(photo, None))

    def everyone(
        self,
        photo: PhotoSource | Photo,
        *,
        progress: Progress | None = None,
        **options: Unpack[Options],
    ) -> Group:
        """Reconstructs all the people in the photo, as one scene.

            reconstruct.everyone("crowd.jpg").save("crowd.glb")

        Somebody who cannot be reconstructed is left out, with a warning in the report.
        """
        CheckedOptions(**options).check_for_everyone()
        photo = _read(photo, options.get("focal"))
        count, humans, failures = len(self.people(photo)), [], []
        for person in range(count):
            try:
                share = part_of(progress, person, count)
                humans.append(self(photo, progress=share, **options | {"person": person}))
            except OAHumanError as error:
                failures.append(f"person-{person} is left out: {error}")
        if not count:
            raise NoPersonError("no person was found in the photo")
        if not humans:
            raise ReconstructionError(failures[0])
        return Group(humans, failures)


def _undyed(dressed: DressedBody) -> DressedBody:
    """What the shape is made from, so that another colour does not have it made again."""
    garments = {
        label: replace(garment, colour=(0, 0, 0), recoloured=False)
        for label, garment in dressed.outfit.garments.items()
    }
    return replace(dressed, outfit=replace(dressed.outfit, garments=garments, warnings=()))


def _surfaces(shaped: list[Shaped], settings: SurfaceSettings) -> tuple[Surface, list[Surface]]:
    """In the first photo's pose, and in each other's."""
    first, *others = shaped
    surface = build_surface(first.field, first.dressed.body, first.dressed.outfit, settings)
    return merge_shapes(surface, first, others)


def _read(photo: PhotoSource | Photo, focal: float | None) -> Photo:
    """A `Photo` keeps the focal length that it was read with."""
    return photo if isinstance(photo, Photo) else read_photo(photo, focal)


def _read_further(further: FurtherPhoto) -> Photo:
    try:
        return _read(further.source, None)
    except InputError as error:
        if str(error).startswith(further.name):
            raise
        raise InputError(f"{further.name}: {error}") from error
