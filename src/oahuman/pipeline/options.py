"""Everything that can be asked of one reconstruction, checked before any work is done."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, get_args

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from oahuman.errors import InputError
from oahuman.photo import Photo, PhotoSource
from oahuman.photo.reading import FOCAL_RANGE_MM

if TYPE_CHECKING:
    from oahuman.camera import Camera
    from oahuman.mannequin import Body

File = str | PathLike[str]
Pose = Literal["photo", "rest"]
Lighting = Literal["even", "photo"]
Quality = Literal["fast", "high"]

STAGE_OPTIONS = ("mask", "keypoints", "body", "camera", "outfit")
HEIGHT_RANGE = (1.0, 2.5)
TEXTURE_SIZE_RANGE = (256, 8192)
MOST_FURTHER_PHOTOS = 8
_CONFLICTS = (
    ("person", "box", "mask"),
    ("person", "keypoints"),
    ("mask", "not_point"),
    ("joint", "body"),
    ("focal", "camera"),
    ("wear", "outfit"),
)


class FurtherPhoto(NamedTuple):
    name: str
    """What errors and the report call it."""
    source: PhotoSource | Photo


class Options(TypedDict, total=False):
    """The keyword arguments of a reconstruction; docs/api.md has their defaults and limits.

        options: Options = {"point": (310, 220), "height": 1.78}
        human = reconstruct("photo.jpg", **options)

    Pixels are those of the whole upright photo, from its top left corner.
    """

    person: int | None
    """Counted from 0, the most prominent first."""
    point: ArrayLike | None
    """An (x, y) on the person, or several. The first picks them; all correct the mask."""
    not_point: ArrayLike | None
    """An (x, y) that is not part of the person, or several."""
    box: ArrayLike | None
    """(x0, y0, x1, y1) about the person."""
    mask: File | Image.Image | np.ndarray | None
    """The visible part of the person."""
    keypoints: File | np.ndarray | None
    """COCO or OpenPose JSON, or an array in one of their orders."""
    joint: Mapping[str, ArrayLike] | Sequence[str] | None
    """Keypoints placed by hand, such as `{"left_wrist": (310, 220)}`. The others are detected."""
    body: "File | Body | None"
    """A mesh file of a posed body."""
    camera: "File | Camera | None"
    """JSON as in a report."""
    outfit: File | Mapping[str, Any] | None
    """JSON as in a report, or a report's "outfit"."""
    wear: Mapping[str, str | None] | Sequence[str] | None
    """Garments for hidden parts, such as `{"skirt": "#803030", "boots": None}`."""
    height: float | None
    """Standing, with hair and shoes, in metres."""
    focal: float | None
    """The 35 mm equivalent."""
    pose: Pose
    lighting: Lighting
    quality: Quality
    faces: int
    texture_size: int
    seed: int
    animation: File | None
    """The name "idle" or "walk", or a BVH, GLB or FBX file. It sets `pose` to "rest"."""
    also: Sequence[PhotoSource | Photo | FurtherPhoto] | None
    """More photos of the same person in the same clothes."""


@dataclass(frozen=True, eq=False)
class CheckedOptions:
    """`Options` with their defaults, each in one form."""

    person: int | None = None
    point: Any = ()
    not_point: Any = ()
    box: Any = None
    mask: Any = None
    keypoints: Any = None
    joint: Any = None
    body: Any = None
    camera: Any = None
    outfit: Any = None
    wear: Any = None
    height: float | None = None
    focal: float | None = None
    pose: Pose = "photo"
    lighting: Lighting = "even"
    quality: Quality = "fast"
    faces: int = 40_000
    texture_size: int = 2048
    seed: int = 0
    animation: str | PathLike[str] | None = None
    also: Any = ()

    def __post_init__(self) -> None:
        # Here and not above, because numba would make `oahuman --help` wait.
        from oahuman.surface import FEWEST_FACES, MOST_FACES
        from oahuman.wear.wishes import checked_wear

        for name, choices in (("pose", Pose), ("lighting", Lighting), ("quality", Quality)):
            if (given := getattr(self, name)) not in get_args(choices):
                raise InputError(f"{name} must be {' or '.join(get_args(choices))}, not {given!r}")
        _check_number("faces", self.faces, Integral, FEWEST_FACES, MOST_FACES)
        _check_number("the texture size", self.texture_size, Integral, *TEXTURE_SIZE_RANGE)
        _check_number("the seed", self.seed, Integral, 0, 2**32 - 1)
        if self.person is not None:
            _check_number("the person's number", self.person, Integral, 0, 99)
        if self.height is not None:
            _check_number("the height in metres", self.height, Real, *HEIGHT_RANGE)
        if self.focal is not None:
            _check_number("the focal length in mm", self.focal, Real, *FOCAL_RANGE_MM)
        for name in ("point", "not_point"):
            object.__setattr__(self, name, _rows(getattr(self, name), 2, "a point is X,Y"))
        if self.box is not None:
            rule = "a box is X0,Y0,X1,Y1, with X0 < X1 and Y0 < Y1"
            box = _rows(self.box, 4, rule)
            if len(box) != 1 or box[0][0] >= box[0][2] or box[0][1] >= box[0][3]:
                raise InputError(rule)
            object.__setattr__(self, "box", box[0])
        if self.joint is not None:
            object.__setattr__(self, "joint", _joints(self.joint) or None)
        if self.wear is not None:
            object.__setattr__(self, "wear", checked_wear(self.wear) or None)
        object.__setattr__(self, "also", _further_photos(self.also))
        self._check_conflicts()
        if self.animation is not None:
            self._check_animation()

    def given(self, *names: str) -> list[str]:
        """Those of these options that are set."""
        values = {name: getattr(self, name) for name in names}
        unset = (
            value is None or (isinstance(value, tuple) and not value) for value in values.values()
        )
        return [name for name, empty in zip(names, unset, strict=True) if not empty]

    def check_for_everyone(self) -> None:
        whom = "person", "point", "not_point", "box"
        for name in self.given(*whom, "joint", "height", "wear", "also", *STAGE_OPTIONS):
            raise InputError(f"{name.replace('_', '-')} is for one person, not for all of them")

    @property
    def files(self) -> dict[str, Path]:
        values = {name: getattr(self, name) for name in STAGE_OPTIONS}
        files = {name: Path(at) for name, at in values.items() if isinstance(at, str | PathLike)}
        return files | ({"animation": self.animation} if isinstance(self.animation, Path) else {})

    @property
    def further_files(self) -> list[Path]:
        return [Path(at) for _, at in self.also if isinstance(at, str | PathLike)]

    def to_json(self) -> dict[str, Any]:
        """Files are named without their folders."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= dict.fromkeys(self.given(*STAGE_OPTIONS), "given")
        values |= {name: path.name for name, path in self.files.items()}
        values["also"] = [Path(it.name).name for it in self.also]
        return {name: np.asarray(values[name]).tolist() for name in self.given(*values)}

    def _check_animation(self) -> None:
        from oahuman.animation import BUILT_IN, read_clips

        if not isinstance(self.animation, str | PathLike):
            raise InputError(f"the animation is a name or a file's path, not {self.animation!r}")
        read_clips(self.animation)
        if self.animation not in BUILT_IN:
            object.__setattr__(self, "animation", Path(self.animation))
        object.__setattr__(self, "pose", "rest")

    def _check_conflicts(self) -> None:
        for names in _CONFLICTS:
            if len(both := self.given(*names)) > 1:
                first, second = (name.replace("_", "-") for name in both[:2])
                raise InputError(f"give {first} or {second}, not both")


def check_device(device: str) -> tuple[str, int]:
    """Its kind and its number."""
    if not (parts := re.fullmatch(r"(cpu|cuda|mps)(?::(\d+))?", device)):
        raise InputError(f"the device must be cpu, cuda, cuda:N or mps, not {device!r}")
    return parts[1], int(parts[2] or 0)


def _joints(given: Any) -> dict[str, list[float]]:
    """From a mapping of names to pixels, or from one or more of "NAME=X,Y"."""
    from oahuman.mannequin import KEYPOINTS

    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        parts = (str(one).partition("=") for one in listed)
        given = {name: at.split(",") for name, _, at in parts}
    joints, rule = {}, "a joint is NAME=X,Y"
    for name, at in given.items():
        if name not in KEYPOINTS:
            raise InputError(f"there is no joint {name!r}; there are {', '.join(KEYPOINTS)}")
        if len(rows := _rows(at, 2, rule)) != 1:
            raise InputError(rule)
        joints[name] = list(rows[0])
    return {name: joints[name] for name in KEYPOINTS if name in joints}


def _further_photos(given: Any) -> tuple[FurtherPhoto, ...]:
    if given is None:
        return ()
    several = isinstance(given, list | tuple) and not isinstance(given, FurtherPhoto)
    if len(sources := given if several else [given]) > MOST_FURTHER_PHOTOS:
        raise InputError(f"also takes up to {MOST_FURTHER_PHOTOS} photos, not {len(sources)}")
    return tuple(_named(source, index) for index, source in enumerate(sources))


def _named(source: Any, index: int) -> FurtherPhoto:
    if isinstance(source, FurtherPhoto):
        return source
    if isinstance(source, str | PathLike):
        return FurtherPhoto(str(Path(source)), source)
    if not isinstance(source, Image.Image | np.ndarray | Photo):
        kind = type(source).__name__
        raise InputError(f"also is a list of paths, PIL images or arrays, and not of a {kind}")
    return FurtherPhoto(f"also[{index}]", source)


def _check_number(name: str, value: Any, kind: type, low: float, high: float) -> None:
    if not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
        number = "a whole number" if kind is Integral else "a number"
        raise InputError(f"{name} must be {number} from {low} to {high}, not {value!r}")


def _rows(value: Any, length: int, rule: str) -> tuple[tuple[float, ...], ...]:
    try:
        array = np.array(() if value is None else value, float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(rule) from error
    if array.size and (array.shape[1:] != (length,) or not np.isfinite(array).all()):
        raise InputError(rule)
    return tuple(map(tuple, array.reshape(-1, length).tolist()))
