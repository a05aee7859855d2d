"""The stages, in order."""

from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import ThreadpoolController

from oahuman.body.fitter import BodyFitter
from oahuman.corrections import Corrections
from oahuman.errors import NoPersonError, OAHumanError, ReconstructionError
from oahuman.export.sighting import Sighting
from oahuman.geometry.reconstruction import Geometer
from oahuman.group import Group
from oahuman.human import Human, Stages
from oahuman.loading import Weights, find_device, find_weights
from oahuman.options import Options
from oahuman.outfit.dresser import Dresser
from oahuman.perception import Detection, Perceiver
from oahuman.photo import Photo, PhotoSource, read_photo
from oahuman.records import Model
from oahuman.stopwatch import Progress, Stopwatch, part_of
from oahuman.surface import SurfaceSettings, build_surface, coarsen
from oahuman.texture.texturer import Texturer, TextureSettings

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
        asked, stage = Options(**options), Stopwatch(progress)
        mirrored_too, steps = _EFFORT[asked.quality]
        with stage("perception"):
            photo = _read(photo, asked.focal)
            given = Corrections.read(asked, photo)
            whom = asked.person, asked.point, asked.not_point, asked.box
            crop, seen = self.perceiver.observe(photo, *whom, given.mask, given.keypoints)
        with stage("body"):
            known = given.body, given.camera_in(crop)
            fitted = self.fitter(crop, seen, asked.height, asked.quality, *known)
            fitted = replace(fitted, exact=given.exact)
        with stage("outfit"):
            assert seen.parsing is not None
            fitted = self.dresser(crop.pixels, fitted, seen.parsing, given.wishes, asked.seed)
        with stage("geometry"):
            field = self.geometer(crop.pixels, fitted, mirrored_too)
        with stage("surface"):
            fine = SurfaceSettings(faces=max(asked.faces, SurfaceSettings.faces))
            surface = build_surface(field, fitted.body, fitted.outfit, fine)
        with stage("texture"):
            settings = TextureSettings(asked.texture_size, asked.lighting, asked.seed, steps)
            textures = self.texturer(crop.pixels, fitted, surface, field, settings)
            model = coarsen(Model(surface, textures, fitted.body), asked.faces)
        with stage("export"):
            stages = Stages(Sighting(crop, seen.mask), seen, fitted)
            return Human.of(model, photo, stages, asked, stage.seconds)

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
