"""Bakes the package's face file from Anny's targets, and ties MediaPipe's face mesh to it.

Run it with `python -m oahuman.dataset.sources.face PREPARED`. The set's training people give the
prior. They and its skins are drawn, to see where the landmark network puts its points.
"""

import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import product
from pathlib import Path

import numpy as np
from jaxtyping import Float
from safetensors.numpy import save_file
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import spsolve

from oahuman import mesh
from oahuman.dataset.garments.skin import skin_layout
from oahuman.dataset.items import Item, Kind, Split
from oahuman.dataset.sources.face_landmarks import landmark_arrays, sightings
from oahuman.dataset.sources.face_prior import face_prior
from oahuman.dataset.sources.makehuman import DECIMETRE
from oahuman.dataset.store import PreparedSet
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Mannequin
from oahuman.mannequin.face import BAKED, IDENTITY, PORTRAIT_SIZE, in_portrait

Offsets = Float[np.ndarray, "*fields v 3"]

EXPRESSIONS = (
    *("browDown*", "browInnerUp", "browOuterUp*", "cheekSquint*", "eyeBlink*", "eyeSquint*"),
    *("eyeWide*", "jawOpen", "mouthFrown*", "mouthFunnel", "mouthLowerDown*", "mouthPucker"),
    *("mouthSmile*", "mouthStretch*", "mouthUpperUp*", "mouthPress*", "mouthLeft", "mouthRight"),
)
"""Anny's face units. A star joins the left one and the right."""
SHIFT, SIZE = (0.002, 0.004, 0.003), 0.03
"""Standard deviations of a fitted body's error in its head's place, in metres, and in its size."""

_FOLDERS = ("head", "forehead", "eyebrows", "eyes", "nose", "mouth", "cheek", "chin", "neck")
_SLIDER, _ONE_WAY = 0.4, 0.25  # standard deviations, where 1 is a target's full effect
_OPPOSITES = {"incr": "decr", "up": "down", "out": "in", "forward": "backward"}
_OPPOSITES |= {"convex": "concave", "uncompress": "compress"}
_NOT_SHAPE = ("head-trans", "head-angle", "neck-trans", "neck-scale-vert", "measure-neck-height")
_LOPSIDED = ("nose-trans-out", "mouth-trans-out")


def read_target(*paths: Path) -> Offsets:
    """The sum of some of MakeHuman's targets, on the mannequin."""
    mannequin = Mannequin.load()
    offsets = np.zeros(mannequin.source_vertices.shape)
    for path in paths:
        rows = np.loadtxt(path, ndmin=2)
        offsets[rows[:, 0].astype(int)] += DECIMETRE * rows[:, 1:]
    return offsets[mannequin.source_index]


def identity_fields(targets: Path) -> Iterator[Offsets]:
    """Independent, symmetric changes of shape, each of one standard deviation."""
    for path in sorted(path for folder in _FOLDERS for path in (targets / folder).glob("*.gz")):
        name = path.name.removesuffix(".target.gz")
        stem, _, way = name.rpartition("-")
        if name.startswith(("r-", *_NOT_SHAPE, *_LOPSIDED)) or way in _OPPOSITES.values():
            continue

        def both_sides(name: str, folder: Path = path.parent) -> Offsets:
            return read_target(*folder.glob(name.replace("l-", "[lr]-", name[:2] == "l-") + ".*"))

        if way in _OPPOSITES:
            yield _SLIDER * (both_sides(name) - both_sides(f"{stem}-{_OPPOSITES[way]}")) / 2
        else:
            yield _ONE_WAY * both_sides(name)
    # These are of whole bodies, so each loses its head's place and size.
    kinds = product(("african", "asian", "caucasian"), ("female", "male"), ("young", "old"))
    files = (targets / "macrodetails" / f"{'-'.join(kind)}.target.gz" for kind in kinds)
    people, placement = np.array([read_target(file) for file in files]), _placement_fields()
    skull = _head_share() > 0.99
    rigid = placement[:, skull].reshape(len(placement), -1).T
    for person in people - people.mean(axis=0):
        amounts = np.linalg.lstsq(rigid, person[skull].ravel())[0]
        own = _head_share()[:, None] * person - np.tensordot(amounts, placement, 1)
        yield own / np.sqrt(len(people))


def face_basis(data: Path) -> Offsets:
    """`data` is Anny's folder of that name."""
    mannequin = Mannequin.load()
    fields = np.array(list(identity_fields(data / "mpfb2" / "targets")))
    fields *= ramp(mannequin.canonical[:, 1], 1.42, 1.47)[:, None]
    # By the root of the area: the eyes and lips count for more than their size, but not by count.
    areas = mesh.face_areas(mannequin.template, mannequin.faces).repeat(3)
    weighted = fields * np.bincount(mannequin.faces.ravel(), areas)[:, None] ** 0.25
    flat = weighted.reshape(len(fields), -1)
    axes = np.linalg.eigh(flat @ flat.T)[1][:, ::-1][:, : IDENTITY.stop - IDENTITY.start]
    units = data / "faceunits01" / "targets" / "faceunits"
    expressions = [read_target(*units.glob(f"{name}.target")) for name in EXPRESSIONS]
    return _over_caps(
        np.concatenate([_placement_fields(), np.tensordot(axes.T, fields, 1), expressions])
    )


def _head_share() -> Float[np.ndarray, " v"]:
    """1 on the head, falling to 0 down the neck."""
    x, y, z = Mannequin.load().canonical.T
    return ramp(y + 0.45 * z, 1.46, 1.54) * (np.abs(x) < 0.15)


def _placement_fields() -> Offsets:
    mannequin = Mannequin.load()
    outward = mannequin.template - mannequin.joint_template[JOINT["Head"]]
    shifts = np.broadcast_to(np.diag(SHIFT)[:, None], (3, *outward.shape))
    return np.concatenate([shifts, SIZE * outward[None]]) * _head_share()[:, None]


def _over_caps(basis: Offsets) -> Offsets:
    """The caps over the eyes and in the mouth have no targets, and follow their rims smoothly."""
    mannequin = Mannequin.load()
    caps = mannequin.caps
    links = laplacian(mesh.adjacency(mannequin.faces, len(caps)).astype(float)).tocsr()[caps]
    values = np.moveaxis(basis, 1, 0).reshape(len(caps), -1).copy()
    values[caps] = spsolve(links[:, caps].tocsc(), -links[:, ~caps] @ values[~caps])
    return np.moveaxis(values.reshape(len(caps), -1, 3), 0, 1)


def portrait(skins: list[Item]) -> Float[np.ndarray, "2 h w 3"]:
    """Each pixel regressed on the skin's colour, which the whites of the eyes do not follow."""
    mannequin, (uv, uv_faces) = Mannequin.load(), skin_layout()
    screen = np.column_stack([in_portrait(mannequin.canonical), 1e3 - mannequin.canonical[:, 2]])
    places = mesh.rasterize(screen, mannequin.faces, *PORTRAIT_SIZE).interpolate(uv, uv_faces)
    faces = np.array([mesh.sample(it.texture, len(it.texture) * places) for it in skins])
    tones = np.median(faces, axis=(1, 2), keepdims=True)
    apart = tones - tones.mean(axis=0)
    gain = (apart * faces).sum(axis=(0, 3), keepdims=True)[0] / np.square(apart).sum()
    return np.stack([gain.repeat(3, axis=2), (faces - gain * tones).mean(axis=0)])


def bake(prepared: Path, path: Path = BAKED) -> None:
    basis = face_basis(Path(str(distribution("anny").locate_file("anny/data"))))
    moving = np.flatnonzero(np.abs(basis).max(axis=(0, 2)) > 2e-5)
    items = PreparedSet.open(prepared).items(Split.TRAIN)
    skins, people = ([it for it in items if it.kind == kind] for kind in (Kind.SKIN, Kind.PERSON))
    prior = face_prior(people, basis)
    basis = np.concatenate([basis, prior.detail], dtype=np.float32)
    arrays = {"vertices": moving, "basis": basis[:, moving]}
    arrays |= {"mean": prior.mean, "covariance": prior.covariance, "portrait": portrait(skins)}
    arrays |= landmark_arrays(list(sightings(skins, prior, basis)), moving)
    save_file(
        {
            name: np.ascontiguousarray(array, np.float16 if array.dtype.kind == "f" else np.int16)
            for name, array in arrays.items()
        },
        path,
    )


if __name__ == "__main__":
    bake(Path(sys.argv[1]))
