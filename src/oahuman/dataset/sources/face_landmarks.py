"""Ties MediaPipe's face mesh to the mannequin, and measures its errors on heads of known shape."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.dataset.garments.skin import skin_layout
from oahuman.dataset.items import Item
from oahuman.dataset.sources.face_prior import FacePrior
from oahuman.dataset.sources.head_registration import Fields
from oahuman.mannequin import JOINT, Mannequin
from oahuman.mannequin.face import EXPRESSION, view_terms
from oahuman.perception.details import DetailEstimator
from oahuman.perception.landmarks import Square

MODES = 40

_UPPER_LIP = [191, 80, 81, 82, 13, 312, 311, 310, 415, 183, 42, 41, 38, 12, 268, 271, 272, 407]
_LOWER_LIP = [95, 88, 178, 87, 14, 317, 402, 318, 324, 96, 89, 179, 86, 15, 316, 403, 319, 325]
_YAWS, _PITCHES = (0, 12, 25, 38, 50, 62), (-18, 0, 18)
_PICTURE, _DISTANCE, _PIXELS_PER_METRE = 320, 1.5, 900


class Sighting(NamedTuple):
    """One render of a head, in the bind pose."""

    toward: Float[np.ndarray, "3"]
    """The way to the camera."""
    found: Float[np.ndarray, "468 3"]
    head: mesh.Vertices
    """The mannequin with that head."""
    exact: bool
    """Whether it is what was drawn, and not a registration to that."""


def sightings(skins: list[Item], prior: FacePrior, basis: Fields) -> Iterator[Sighting]:
    """Of the skins on heads that are drawn from the prior, and of the people who have a texture."""
    mannequin, details, rng = Mannequin.load(), DetailEstimator(), np.random.default_rng(0)
    (uv, uv_faces), views = skin_layout(), list(product(_YAWS, _PITCHES))
    for skin, view in product(skins, views):
        face = rng.multivariate_normal(prior.mean, prior.covariance, method="cholesky")
        face[EXPRESSION] = 0
        head = mannequin.template + np.tensordot(face.astype(np.float32), basis, 1)
        drawn = replace(skin, vertices=head, faces=mannequin.faces, uv=uv, uv_faces=uv_faces)
        if seen := _sighted(drawn, mannequin.joint_template[JOINT["Head"]], view, details, rng):
            yield Sighting(*seen, head, True)
    for index, (person, face) in enumerate(prior.people):
        if "untextured" in person.extras:
            continue
        head, joints = mannequin.bind(person.shape)
        head = head + np.tensordot(face.astype(np.float32), basis, 1)
        for view in views[index % 2 :: 2]:
            if seen := _sighted(person, joints[JOINT["Head"]], view, details, rng):
                yield Sighting(*seen, head, False)


def _sighted(
    item: Item,
    joint: Float[np.ndarray, "3"],
    view: tuple[int, int],
    details: DetailEstimator,
    rng: np.random.Generator,
) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "468 3"]] | None:
    side = int(rng.choice([-1, 1]))
    yaw, pitch = np.radians(np.multiply(view, [side, 1]) + rng.uniform(-6, 6, 2))
    toward = np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    middle, lens = np.add(joint, [0, 0.06, 0.1]), _DISTANCE * _PIXELS_PER_METRE
    camera = Camera.looking_at(middle + _DISTANCE * toward, middle, lens, _PICTURE, _PICTURE)
    picture, depth = _drawn(item, camera, rng)
    square = Square(np.full(2, _PICTURE / 2), 0.28 * _PIXELS_PER_METRE, np.array([0.0, -1.0]))
    landmarks, sure = details.track_face(picture, square)
    if not sure:
        return None
    column, row = landmarks[:, :2].clip(0, _PICTURE - 1).astype(int).T
    depths = landmarks[:, 2] / _PIXELS_PER_METRE
    depths += np.median(depth[row, column] - depths)
    return toward, camera.unproject(np.column_stack([landmarks[:, :2], depths]))


def _drawn(
    item: Item, camera: Camera, rng: np.random.Generator
) -> tuple[Image.Image, Float[np.ndarray, "h w"]]:
    seen = mesh.rasterize(camera.project(item.vertices), item.faces, _PICTURE, _PICTURE)
    texels = seen.interpolate(item.uv * item.texture.shape[1::-1], item.uv_faces)
    lamp = mesh.unit(np.array([0, 0.5, 1]) + rng.normal(0, 0.3, 3))
    lit = (camera.to_view(mesh.vertex_normals(item.vertices, item.faces)) @ lamp).clip(0)
    light = seen.interpolate(0.5 + 0.55 * lit, item.faces)[..., None]
    pixels = np.where(
        seen.mask[..., None], mesh.sample(item.texture, texels) * light, rng.uniform(20, 230)
    )
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), seen.depth


def landmark_arrays(seen: list[Sighting], moving: np.ndarray) -> dict[str, np.ndarray]:
    """Those of `FaceModel`, which has the mannequin's `moving` vertices."""
    corners, barycentrics = _ties([it for it in seen if it.exact], moving)
    towards = np.array([it.toward for it in seen])
    true = np.einsum("lk,nlkc->nlc", barycentrics, np.array([it.head[corners] for it in seen]))
    errors = np.array([it.found for it in seen]) - true
    # Now and then the network is sure of a mesh that has slipped.
    slips = np.linalg.norm(errors - np.median(errors, axis=0), axis=2).mean(axis=1)
    kept = slips < 2.5 * np.median(slips)
    towards, errors = towards[kept], errors[kept].reshape(kept.sum(), -1)
    terms, exact = view_terms(towards), np.array([it.exact for it in seen])[kept]

    # A registration is not sure of a head's place, turn and size, and a fit must take them as seen.
    levers = true.mean(axis=0) - true.mean(axis=(0, 1))
    shifts = np.broadcast_to(np.eye(3)[:, None], (3, *levers.shape))
    similar = np.vstack([shifts, np.cross(shifts, levers), levers[None]]).reshape(7, -1)
    similar = np.linalg.qr(similar.T)[0]
    placement = np.linalg.lstsq(terms[exact], errors[exact] @ similar)[0] @ similar.T
    errors -= errors @ similar @ similar.T
    bias = np.linalg.lstsq(terms, errors)[0]
    errors -= terms @ bias
    _, sizes, modes = np.linalg.svd(errors, full_matrices=False)
    modes, sizes = modes[:MODES], sizes[:MODES, None] / np.sqrt(len(errors))
    rest = (errors - errors @ modes.T @ modes).reshape(len(errors), -1, 3)
    along = np.einsum("nlc,nc->nl", rest, towards)
    across = np.square(rest).sum(axis=2) - along**2
    return {
        "landmark_corners": np.searchsorted(moving, corners),
        "landmark_barycentrics": barycentrics,
        "landmark_bias": (bias + placement).reshape(len(bias), -1, 3),
        "landmark_modes": (sizes * modes).reshape(len(modes), -1, 3),
        "landmark_sigmas": np.sqrt([across.mean(axis=0) / 2, np.square(along).mean(axis=0)]).T,
    }


def _ties(seen: list[Sighting], moving: np.ndarray) -> tuple[mesh.Faces, Float[np.ndarray, "l 3"]]:
    """Each landmark is tied to the skin nearest the point where its rays meet."""
    seen = [it for it in seen if abs(it.toward[0]) < 0.7]
    towards = np.array([it.toward for it in seen])
    off_ray = np.eye(3) - 0.98 * towards[:, :, None] * towards[:, None]
    sums = np.einsum("nab,nlb->al", off_ray, np.array([it.found for it in seen]))
    points = np.linalg.solve(off_ray.sum(axis=0), sums).T
    points[_UPPER_LIP] += [0, 0.002, 0.002]  # closed lips touch, and each must get its own
    points[_LOWER_LIP] += [0, -0.002, 0.002]
    faces = Mannequin.load().faces
    faces = faces[np.isin(faces, moving).all(axis=1)]
    _, under, barycentrics = mesh.closest_points(
        points, np.mean([it.head for it in seen], 0), faces
    )
    return faces[under], barycentrics
