"""Bakes the package's face file from Anny's targets, and ties MediaPipe's face mesh to it.

Run it with `python -m oahuman.dataset.sources.face PREPARED`. The set's training skins are drawn on
the mean head, to see where the landmark network puts its points, and its people give the mean face.
"""

import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import product
from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image
from safetensors.numpy import save_file
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import spsolve

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.dataset.items import Item, Kind, Split
from oahuman.dataset.skin import skin_layout
from oahuman.dataset.sources.makehuman import DECIMETRE
from oahuman.dataset.sources.mean_face import mean_face
from oahuman.dataset.store import PreparedSet
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Mannequin
from oahuman.mannequin.face import BAKED, IDENTITY, view_terms
from oahuman.perception.details import DetailEstimator
from oahuman.perception.landmarks import Square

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
_UPPER_LIP = [191, 80, 81, 82, 13, 312, 311, 310, 415, 183, 42, 41, 38, 12, 268, 271, 272, 407]
_LOWER_LIP = [95, 88, 178, 87, 14, 317, 402, 318, 324, 96, 89, 179, 86, 15, 316, 403, 319, 325]
_YAWS, _PITCHES = (0, 12, 25, 38, 50, 62), (-18, 0, 18)
_PICTURE, _DISTANCE, _PIXELS_PER_METRE = 320, 1.5, 900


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


def sightings(
    skins: list[Item], vertices: mesh.Vertices
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For renders of the mean head: the way to the camera, and the landmarks in the bind pose."""
    mannequin, details, rng = Mannequin.load(), DetailEstimator(), np.random.default_rng(0)
    middle = mannequin.joint_template[JOINT["Head"]] + [0, 0.06, 0.1]
    square = Square(np.full(2, _PICTURE / 2), 0.28 * _PIXELS_PER_METRE, np.array([0.0, -1.0]))
    for skin, yaw, pitch in product(skins, _YAWS, _PITCHES):
        yaw, pitch = np.radians(
            np.add([int(rng.choice([-1, 1])) * yaw, pitch], rng.uniform(-6, 6, 2))
        )
        toward = np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
        lens = _DISTANCE * _PIXELS_PER_METRE, _PICTURE, _PICTURE
        camera = Camera.looking_at(middle + _DISTANCE * toward, middle, *lens)
        picture, depth = _drawn(vertices, skin, camera, rng)
        landmarks, sure = details.track_face(picture, square)
        column, row = landmarks[:, :2].clip(0, _PICTURE - 1).astype(int).T
        depths = landmarks[:, 2] / _PIXELS_PER_METRE
        if sure:
            depths += np.median(depth[row, column] - depths)
            yield toward, camera.unproject(np.column_stack([landmarks[:, :2], depths]))


def _drawn(
    vertices: mesh.Vertices, skin: Item, camera: Camera, rng: np.random.Generator
) -> tuple[Image.Image, Float[np.ndarray, "h w"]]:
    faces, (uv, uv_faces) = Mannequin.load().faces, skin_layout()
    seen = mesh.rasterize(camera.project(vertices), faces, _PICTURE, _PICTURE)
    albedo = mesh.sample(skin.texture, seen.interpolate(len(skin.texture) * uv, uv_faces))
    lamp = mesh.unit(np.array([0, 0.5, 1]) + rng.normal(0, 0.3, 3))
    lit = (camera.to_view(mesh.vertex_normals(vertices, faces)) @ lamp).clip(0)
    shaded = albedo * seen.interpolate(0.5 + 0.55 * lit, faces)[..., None]
    pixels = np.where(seen.mask[..., None], shaded, rng.uniform(20, 230))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), seen.depth


def landmark_arrays(
    skins: list[Item], vertices: mesh.Vertices, moving: np.ndarray
) -> dict[str, np.ndarray]:
    """Those of `FaceModel`, which has the `moving` ones of the mean face's `vertices`."""
    mannequin = Mannequin.load()
    towards, found = map(np.array, zip(*sightings(skins, vertices), strict=True))
    # Now and then the network is sure of a mesh that has slipped.
    slips = np.linalg.norm(found - np.median(found, axis=0), axis=2).mean(axis=1)
    towards, found = (it[slips < 2.5 * np.median(slips)] for it in (towards, found))
    terms = view_terms(towards)
    polynomial = np.linalg.lstsq(terms, found.reshape(len(found), -1))[0].reshape(-1, 468, 3)
    errors = found - np.tensordot(terms, polynomial, 1)
    along = np.einsum("nlc,nc->nl", errors, towards)
    across = np.square(errors).sum(axis=2) - along**2

    # Each landmark is tied to the skin nearest the point where its rays meet.
    frontal = np.abs(towards[:, 0]) < 0.7
    off_ray = np.eye(3) - 0.98 * towards[frontal, :, None] * towards[frontal, None]
    sums = np.einsum("nab,nlb->al", off_ray, found[frontal])
    points = np.linalg.solve(off_ray.sum(axis=0), sums).T
    points[_UPPER_LIP] += [0, 0.002, 0.002]  # closed lips touch, and each must get its own
    points[_LOWER_LIP] += [0, -0.002, 0.002]
    faces = mannequin.faces[np.isin(mannequin.faces, moving).all(axis=1)]
    _, under, barycentrics = mesh.closest_points(points, vertices, faces)
    polynomial[0] -= np.einsum("lk,lkc->lc", barycentrics, vertices[faces[under]])
    return {
        "landmark_corners": np.searchsorted(moving, faces[under]),
        "landmark_barycentrics": barycentrics,
        "landmark_bias": polynomial,
        "landmark_sigmas": np.sqrt([across.mean(axis=0) / 2, np.square(along).mean(axis=0)]).T,
    }


def bake(prepared: Path, path: Path = BAKED) -> None:
    basis = face_basis(Path(str(distribution("anny").locate_file("anny/data"))))
    moving = np.flatnonzero(np.abs(basis).max(axis=(0, 2)) > 2e-5)
    items = PreparedSet.open(prepared).items(Split.TRAIN)
    skins, people = ([it for it in items if it.kind == kind] for kind in (Kind.SKIN, Kind.PERSON))
    mean = mean_face(people, basis)
    vertices = (Mannequin.load().template + np.tensordot(mean, basis, 1)).astype(np.float32)
    arrays = {"vertices": moving, "basis": basis[:, moving], "mean": mean}
    arrays |= landmark_arrays(skins, vertices, moving)
    save_file(
        {
            name: np.ascontiguousarray(array, np.float16 if array.dtype.kind == "f" else np.int16)
            for name, array in arrays.items()
        },
        path,
    )


if __name__ == "__main__":
    bake(Path(sys.argv[1]))
