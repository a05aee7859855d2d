"""The stages, in order."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import ThreadpoolController

from oahuman.body.fitter import BodyFitter
from oahuman.body.settings import QUALITIES
from oahuman.corrections import Corrections
from oahuman.errors import InputError, NoPersonError, OAHumanError, ReconstructionError
from oahuman.export import preview
from oahuman.export.sighting import Sighting
from oahuman.fusion.album import Album
from oahuman.fusion.bodies import Given, fit_together
from oahuman.fusion.capture import Capture, Shaped
from oahuman.fusion.painting import Layer, paint_over
from oahuman.fusion.shapes import merge_shapes
from oahuman.geometry.reconstruction import Geometer
from oahuman.group import Group
from oahuman.human import Further, Human, Stages
from oahuman.loading import Weights, find_device, find_weights
from oahuman.options import FurtherPhoto, Options
from oahuman.outfit.dresser import Dresser
from oahuman.perception import Detection, Perceiver
from oahuman.photo import Photo, PhotoSource, read_photo
from oahuman.photo.files import check_image
from oahuman.records import DressedBody, Model
from oahuman.stopwatch import Progress, Stopwatch, part_of
from oahuman.surface import SurfaceSettings, build_surface, coarsen
from oahuman.texture.texturer import Texturer, TextureSettings

MOST_CANDIDATES = 6
"""The people of a further photo that are looked at, the most prominent first."""
_EFFORT = {"fast": (False, 1), "high": (True, 2)}
"""Whether geometry also sees the mirror image, and the texture's steps of diffusion."""
_NUMPYS_BLAS = ThreadpoolController().select(prefix="libscipy_openblas")
"""Our matrices are too small for its threads, which spin after each call, on torch's cores."""


@dataclass(frozen=True, repr=False)
class Reconstructor:
    """Call it with a photo: a path, a PIL image, an array, or a `Photo` that was read before."""

    perceiver: Perceiver
    fitter: BodyFitter
    dresser: Dresser
    geometer: Geometer
    texturer: Texturer

    @classmethod
    def from_pretrained(cls, weights: Weights = None, device: Any = None) -> "Reconstructor":
        """By default the shipped weights (else a folder or hf://owner/name) on the best device."""
        where = find_weights(weights), find_device(device)
        return cls(
            Perceiver(*where),
            BodyFitter(*where),
            Dresser(*where),
            Geometer(*where),
            Texturer(*where),
        )

    @_NUMPYS_BLAS.wrap(limits=1)
    def __call__(
        self, photo: PhotoSource | Photo, *, progress: Progress | None = None, **options: Any
    ) -> Human:
        """`options` are the fields of `oahuman.options.Options`."""
        asked = Options(**options)
        for path in asked.further_files:
            check_image(path)
        stage = Stopwatch(progress, len(asked.also))
        with stage("perception"):
            photo = _read(photo, asked.focal)
            given = Corrections.read(asked, photo)
            whom = asked.person, asked.point, asked.not_point, asked.box
            crop, seen = self.perceiver.observe(photo, *whom, given.mask, given.keypoints)
        with stage("body"):
            camera = given.camera_in(crop)
            estimate = self.fitter.estimate(crop, seen, camera)
            known = given.body, camera, estimate
            fitted = self.fitter(crop, seen, asked.height, asked.quality, *known)
            album = Album(Capture(crop, seen, estimate, replace(fitted, exact=given.exact)))
        thumbnails = []
        for index, further in enumerate(asked.also):
            with stage("matching", index / len(asked.also)):
                # One at a time, so that only its crop stays in memory.
                other = _read_further(further)
                album.add(further.name, self._people_in(other))
                thumbnails.append(preview.thumbnail(other))
        model, dressed, same_pose = self._model(album.captures, asked, given, stage)
        with stage("export"):
            sightings = [Sighting(it.crop, it.observation.mask) for it in album.captures]
            also = tuple(map(Further, sightings[1:], thumbnails, same_pose))
            stages = Stages(sightings[0], seen, dressed, also)
            return Human.of(model, photo, stages, asked, stage.seconds)

    def _people_in(self, photo: Photo) -> Iterator[Capture]:
        for person in range(min(len(self.perceiver.people(photo)), MOST_CANDIDATES)):
            with suppress(NoPersonError):
                crop, seen = self.perceiver.observe(photo, person)
                estimate = self.fitter.estimate(crop, seen)
                yield Capture(crop, seen, estimate, self.fitter(crop, seen, estimate=estimate))

    def _model(
        self, captures: list[Capture], asked: Options, given: Corrections, stage: Stopwatch
    ) -> tuple[Model, DressedBody, list[bool]]:
        """With the first photo's body, and whether each further photo has its pose."""
        mirrored_too, steps = _EFFORT[asked.quality]
        pictures = [it.pixels for it in captures]
        with stage("outfit"):
            known = Given(asked.height, given.body is not None, given.camera is not None)
            bodies, same_pose = fit_together(captures, QUALITIES[asked.quality], known)
            photos = list(zip(pictures, bodies, (it.parsing for it in captures), strict=True))
            dressed = self.dresser.together(photos, given.wishes, asked.seed)
        with stage("geometry"):
            first, *others = (
                Shaped(capture, it, self.geometer(pixels, it, mirrored_too and it is dressed[0]))
                for capture, pixels, it in zip(captures, pictures, dressed, strict=True)
            )
        body = first.dressed.body
        with stage("surface"):
            fine = SurfaceSettings(faces=max(asked.faces, SurfaceSettings.faces))
            surface = build_surface(first.field, body, first.dressed.outfit, fine)
            surface, posed = merge_shapes(surface, first, others)
        with stage("texture"):
            settings = TextureSettings(asked.texture_size, asked.lighting, asked.seed, steps)
            layers = [Layer.of(*it, settings) for it in zip(others, posed, strict=True)]
            lent = [it.lent for it in layers]
            textures = self.texturer(
                pictures[0], first.dressed, surface, first.field, settings, lent
            )
            textures = paint_over(textures, surface, first.dressed, layers, settings)
            model = coarsen(Model(surface, textures, body), asked.faces)
        return model, first.dressed, same_pose

    def people(self, photo: PhotoSource | Photo) -> list[Detection]:
        """Everybody found, in the order in which `person` counts them."""
        return self.perceiver.people(_read(photo, None))

    def everyone(
        self, photo: PhotoSource | Photo, *, progress: Progress | None = None, **options: Any
    ) -> Group:
        """Somebody who cannot be reconstructed is left out, with a warning in the report."""
        Options(**options).check_for_everyone()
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
