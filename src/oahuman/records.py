"""What the stages hand on. Frames and units are those of docs/conventions.md."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from oahuman.camera import Camera, FieldFrame
from oahuman.mannequin import Body

Box = tuple[float, float, float, float]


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


CLOTHING = (Covering.TOP, Covering.BOTTOM)
LEGWEAR = (Label.TROUSERS, Label.SKIRT, Label.DRESS)
"""Everybody wears one of these."""
CARRIED = len(Label)
"""The parser's one class that is no `Label`: a bag or another thing that the person carries."""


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
    """Whether dense landmarks put the face where the photo has it."""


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


@dataclass(frozen=True)
class Textures:
    colour: UInt8[np.ndarray, "size size 3"]
    normal: UInt8[np.ndarray, "size size 3"]
    """In the tangent space of `mesh.tangents`, with glTF's signs."""
    observed: UInt8[np.ndarray, "size size"]
    """The photo's share in each texel: 255 where it was seen, 0 where it was completed."""


@dataclass(frozen=True)
class Model:
    """A finished person: `surface` is bound to the skeleton as `body` poses it."""

    surface: Surface
    textures: Textures
    body: Body
