"""What the stages hand on. Frames and units are those of docs/conventions.md."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from oahuman import mesh
from oahuman.camera import Camera, FieldFrame
from oahuman.mannequin import Body

Box = tuple[float, float, float, float]
Colour = tuple[int, int, int]
"""sRGB."""


class Label(IntEnum):
    """What is outermost at a point of a person."""

    NONE = 0
    HAIR = 1
    HAT = 2
    SKIN = 3
    TOP = 4
    OUTER = 5
    """A jacket or a coat."""
    DRESS = 6
    SKIRT = 7
    TROUSERS = 8
    """Shorts too."""
    TIGHTS = 9
    SHOES = 10


class Covering(IntEnum):
    """The coarser labels of prepared sets, and of the body, geometry and texture networks.

    Hats count as hair; a dress is a top and a bottom.
    """

    NONE = 0
    HAIR = 1
    SKIN = 2
    TOP = 3
    BOTTOM = 4
    SHOES = 5


class Pattern(IntEnum):
    PLAIN = 0
    """Also with a print on it."""
    STRIPED = 1
    """In bands round the body."""
    PATTERNED = 2


CLOTHING = (Covering.TOP, Covering.BOTTOM)
CLOTH = (Label.TOP, Label.OUTER, Label.DRESS, Label.SKIRT, Label.TROUSERS, Label.TIGHTS)
LAYERS = (
    *(Label.SKIN, Label.TIGHTS, Label.SHOES, Label.TROUSERS, Label.SKIRT, Label.DRESS),
    *(Label.TOP, Label.OUTER, Label.HAIR, Label.HAT),
)
"""From the innermost outward."""
LEGWEAR = (Label.TROUSERS, Label.SKIRT, Label.DRESS)
"""Everybody wears one of these."""
CARRIED = len(Label)
"""The parser's one class that is no `Label`: a bag or another thing that the person carries."""


@dataclass(frozen=True)
class Parsing:
    """What the parser makes of a person in a photo."""

    window: tuple[int, int, int, int]
    """The pixels x0, y0, x1, y1 that `probabilities` span; it may reach beyond the photo."""
    probabilities: Float[np.ndarray, "rows columns classes"]
    """Of each `Label`, and of `CARRIED`. `NONE` is all that is not this person."""
    legwear: Float[np.ndarray, " legwear"]
    """The probability of each of `LEGWEAR`, whether it shows or not."""
    patterns: Float[np.ndarray, "labels patterns"]
    """The probability of each `Pattern` on what shows of each label."""
    colours: Float[np.ndarray, "labels choices 3"]
    """The sRGB colours that each label may have if it is hidden."""
    colour_probabilities: Float[np.ndarray, "labels choices"]
    features: Float[np.ndarray, "labels n"]
    """The mean of DINOv2's features on what shows of each label."""

    def at(
        self, pixels: Float[np.ndarray, "n 2"], labels: Sequence[Label]
    ) -> Float[np.ndarray, " n"]:
        """The probability of any of these labels, at places in the photo."""
        low, high = np.reshape(self.window, (2, 2))
        places = (pixels - low) / (high - low) * self.probabilities.shape[1::-1]
        return mesh.sample(self.probabilities[..., labels].sum(axis=2), places)


@dataclass(frozen=True)
class CloseUp:
    """The head, with the pixels that a large photo lost when it was shrunk to a working crop."""

    pixels: UInt8[np.ndarray, "h w 3"]
    box: tuple[int, int, int, int]
    """The pixels x0, y0, x1, y1 of the crop that it spans."""


@dataclass(frozen=True)
class Observation:
    """What a photo shows of one person, in that photo's pixels."""

    mask: Bool[np.ndarray, "h w"]
    keypoints: Float[np.ndarray, "23 3"]
    """x, y and a confidence from 0 to 1, in the order of `mannequin.KEYPOINTS`."""
    face: Float[np.ndarray, "468 3"] | None = None
    """MediaPipe's face mesh: x, y, and a relative depth in pixels that grows away from us."""
    hands: dict[str, Float[np.ndarray, "21 3"]] = field(default_factory=dict)
    """MediaPipe's hand landmarks, like `face`, under "left" and "right" where seen."""
    parsing: Parsing | None = None
    """The body stage can do without."""
    close_up: CloseUp | None = None


@dataclass(frozen=True)
class FittedBody:
    """The whole body in the world, and the camera that took the photo."""

    body: Body
    camera: Camera
    labels: UInt8[np.ndarray, "h w"]
    """A `Covering` for each pixel of the photo; `NONE` outside the visible mask."""
    exact: bool = False
    """Whether the body was given. Geometry then trusts it more than an estimate."""
    face_placed: bool = False
    """Whether dense landmarks or its profile put the face where the photo has it."""
    close_up: CloseUp | None = None
    doubtful: bool = False
    """Whether the pose may well be wrong."""


@dataclass(frozen=True)
class Garment:
    """One thing that is worn. The hair and the skin are described alike."""

    label: Label
    colour: Colour
    pattern: Pattern = Pattern.PLAIN
    seen: bool = False
    """Whether the photo shows any of it."""
    end: int | None = None
    """The row of the body map at its hem, or at the top of a shoe; None where nothing shows it."""
    sleeve: int | None = None
    """The row at its cuffs."""
    recoloured: bool = False
    """Whether the user gave it another colour than the photo shows."""


class Brim(NamedTuple):
    """A hat's brim or a cap's peak, in metres and radians of `wear.hats`' frame."""

    height: float
    pitch: float
    """Upward in front."""
    roll: float
    ease: float
    """How much wider than the skull the crown is."""
    crown: float
    """Its height."""
    front: float
    """How far the brim reaches from the crown."""
    around: float
    """The same at the sides and behind."""


@dataclass(frozen=True)
class Outfit:
    """What the person wears, seen or not. The later stages read it and decide none of it."""

    garments: dict[Label, Garment]
    """Innermost first. It always has the skin, and one of `LEGWEAR`."""
    labels: Float[np.ndarray, "rows columns labels"]
    """Each label's share of each cell of the body map."""
    seen: Bool[np.ndarray, "rows columns"]
    """The cells that the photo shows."""
    warnings: tuple[str, ...] = ()
    brim: Brim | None = None

    @property
    def colours(self) -> Float[np.ndarray, "labels 3"]:
        """Each label's; the skin's for one that is not worn."""
        skin = self.garments[Label.SKIN]
        return np.array([self.garments.get(label, skin).colour for label in Label], np.float32)


@dataclass(frozen=True, kw_only=True)
class DressedBody(FittedBody):
    outfit: Outfit
    garments: UInt8[np.ndarray, "h w"]
    """A `Label` of the outfit for each pixel of the photo; `labels` are coarsened from these."""


@dataclass(frozen=True)
class Wishes:
    """What the user says of the outfit. It is of hidden parts: what the photo shows stays."""

    colours: dict[Label, Colour] = field(default_factory=dict)
    patterns: dict[Label, Pattern] = field(default_factory=dict)
    ends: dict[Label, int] = field(default_factory=dict)
    sleeves: dict[Label, int] = field(default_factory=dict)
    worn: frozenset[Label] = frozenset()
    complete: bool = False
    """Whether nothing but `worn` is worn, whatever the parser makes of the photo."""


@dataclass(frozen=True)
class ClothedField:
    """The dressed person as a Fourier occupancy field, with finer normals from both sides."""

    frame: FieldFrame
    coefficients: Float[np.ndarray, "terms size size"]
    front_normals: Float[np.ndarray, "fine fine 3"]
    """Unit normals of each ray's first hit, in the view axes of `frame.camera`; 0 off the body."""
    back_normals: Float[np.ndarray, "fine fine 3"]
    """The same of each ray's last hit, not mirrored: their z is mostly negative."""
    labels: UInt8[np.ndarray, "fine fine"] | None = None
    """What the photo shows along each ray, and `NONE` where nothing; None if all is known."""
    exact: bool = False
    """Whether it was built on a given body, and so is likelier right than the mask's edge."""
    garments: UInt8[np.ndarray, "fine fine"] | None = None
    """The outfit's `Label` that the photo shows along each ray."""


@dataclass(frozen=True)
class Surface:
    """One closed mesh in the photographed pose. UVs are per corner, so no vertex is doubled."""

    vertices: Float[np.ndarray, "v 3"]
    faces: Int[np.ndarray, "f 3"]
    normals: Float[np.ndarray, "v 3"]
    uv: Float[np.ndarray, "t 2"]
    """As in glTF: from 0 to 1, with the origin at the texture's top left."""
    uv_faces: Int[np.ndarray, "f 3"]
    skin_joints: Int[np.ndarray, "v 4"]
    skin_weights: Float[np.ndarray, "v 4"]
    anchors: Int[np.ndarray, " v"]
    """The mannequin's vertex that each vertex covers."""
    canonical: Float[np.ndarray, "v 3"]
    """That place on `Mannequin.canonical`, smooth from vertex to vertex."""
    labels: Float[np.ndarray, "v labels"]
    """Each `Label`'s share. A hem is the line on which the two largest are equal."""


@dataclass(frozen=True)
class Textures:
    colour: UInt8[np.ndarray, "size size 3"]
    normal: UInt8[np.ndarray, "size size 3"]
    """In the tangent space of `mesh.tangents`, with glTF's signs."""
    observed: UInt8[np.ndarray, "size size"]
    """The photo's share in each texel: 255 where it was seen, 0 where it was completed."""
    labels: UInt8[np.ndarray, "size size"]
    """The `Label` of each texel."""


@dataclass(frozen=True)
class Model:
    """A finished person: `surface` is bound to the skeleton as `body` poses it."""

    surface: Surface
    textures: Textures
    body: Body
