"""A painted mannequin, and quick stages that find it in any photo, in place of the networks."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from outfits import BLANK, labels_on, outfit
from PIL import Image
from scipy.ndimage import distance_transform_edt
from scipy.spatial.transform import Rotation

from oahuman import gltf, mesh
from oahuman.camera import Camera
from oahuman.errors import NoPersonError
from oahuman.export import Character, render
from oahuman.export.encoding import texture_pairs
from oahuman.export.sighting import in_crop
from oahuman.fusion.appearance import Appearance
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.records import (
    Covering,
    DressedBody,
    FittedBody,
    Label,
    Model,
    Observation,
    Surface,
    Textures,
    Wishes,
)

SHIRT, TROUSERS, SKIN = (200, 50, 40), (60, 110, 200), (210, 160, 130)
CAMERA = Camera.looking_at(np.array([0.0, 1.5, 3.5]), np.array([0.0, 1.0, 0.0]), 500, 240, 320)
TURNS = {
    "Hips": (0, 20, 0),
    "LeftArm": (0, 0, -70),
    "RightArm": (0, 20, 60),
    "RightForeArm": (0, 70, 0),
    "LeftUpLeg": (-35, 0, 0),
    "LeftLeg": (50, 0, 0),
}


def striding():
    """Off the floor, as a fitted body may be."""
    body = Body.t_pose(np.linspace(-0.5, 0.5, 16))
    for name, angles in TURNS.items():
        body.rotations[JOINT[name]] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    return body.moved(np.eye(3), np.array([0.0, 0.07, 0.0]))


def surface_of(body):
    it = Mannequin.load()
    vertices = it.pose(body).vertices
    pairs = np.column_stack([it.faces.ravel(), it.uv_faces.ravel()])
    pairs, corners = np.unique(pairs, axis=0, return_inverse=True)
    unwrapped = it.uv[pairs[:, 1]], corners.reshape(-1, 3).astype(np.int32)
    labels = np.eye(len(Label), dtype="f4")[labels_on(it.canonical, 0.64, waist=0.95)]
    rig = it.skin_joints, it.skin_weights, np.arange(len(vertices)), it.canonical
    return Surface(
        vertices, it.faces, mesh.vertex_normals(vertices, it.faces), *unwrapped, *rig, labels
    )


@cache
def textures(size=256):
    """A shirt and trousers; the front is observed."""
    it = surface_of(Body.t_pose())
    texels = mesh.rasterize_uv(it.uv, it.uv_faces, size)
    nearest = tuple(distance_transform_edt(~texels.mask, return_indices=True)[1])
    x, y, z = np.moveaxis(texels.interpolate(it.canonical, it.faces)[nearest], 2, 0)
    colour = np.where((y < 0.95)[..., None], TROUSERS, SHIRT).astype(np.uint8)
    colour[(y > 1.47) | (np.abs(x) > 0.64)] = SKIN
    flat = np.full((size, size, 3), (128, 128, 255), np.uint8)
    return Textures(
        colour, flat, (z > 0.04) * np.uint8(255), labels_on(np.dstack([x, y, z]), 0.64, waist=0.95)
    )


@cache
def character():
    body = striding()
    return Character.of(Model(surface_of(body), textures(), body))


def version_1_glb():
    """`character` as the first format had it: no clips, and the world's axes on every bone."""
    it, on = character().grounded(), character().uv_vertices
    document, parents = gltf.Document("oahuman 0.1.0"), Mannequin.load().parents
    offsets = np.einsum("jab,ja->jb", it.rotations[parents], it.joints - it.joints[parents])
    offsets[0] = it.joints[0]
    quaternions = Rotation.from_matrix(Mannequin.load().localise(it.rotations)).as_quat()
    for joint, name in enumerate(JOINT):
        below = np.flatnonzero(parents == joint).tolist()
        place = {"translation": offsets[joint].tolist(), "rotation": quaternions[joint].tolist()}
        document.add("nodes", name=f"mixamorig:{name}", **place, children=below)
    binds = np.tile(np.eye(4), (len(JOINT), 1, 1))
    binds[:, :3, :3], binds[:, :3, 3] = it.rotations, it.joints
    inverses = document.accessor(np.linalg.inv(binds).transpose(0, 2, 1).astype("f4"))
    document.add("skins", joints=list(range(len(JOINT))), inverseBindMatrices=inverses)
    colour, normal = (
        {"index": document.texture("human", picture, document.add("samplers"))}
        for picture in texture_pairs([it.textures], "oahuman 0.1.0")[0]
    )
    base = {"baseColorTexture": colour, "metallicFactor": 0, "roughnessFactor": 0.8}
    document.add("materials", pbrMetallicRoughness=base, normalTexture=normal)
    arrays = {
        "POSITION": it.surface.vertices[on],
        "NORMAL": it.surface.normals[on],
        "TANGENT": it.tangents,
        "TEXCOORD_0": it.surface.uv,
        "JOINTS_0": it.surface.skin_joints[on].astype("u1"),
        "WEIGHTS_0": it.surface.skin_weights[on],
    }
    attributes = {name: document.accessor(values) for name, values in arrays.items()}
    indices = document.accessor(it.surface.uv_faces.ravel().astype("u4"))
    document.add("meshes", primitives=[dict(attributes=attributes, indices=indices, material=0)])
    armature = document.add("nodes", name="human-armature", children=[0])
    return document.to_glb([armature, document.add("nodes", name="human", mesh=0, skin=0)])


def photo(backdrop=120):
    picture = Image.new("RGB", (CAMERA.width, CAMERA.height), (backdrop,) * 3)
    person = Image.fromarray(render(character(), CAMERA))
    picture.paste(person, mask=person)
    return picture


@dataclass
class Perceiver:
    """It sees nobody in a photo of one colour."""

    crowd: int = 1
    calls: int = 0

    def people(self, photo):
        return [None] * self.crowd if np.ptp(photo.pixels) else []

    def observe(self, photo, person, points=(), not_points=(), box=None, mask=None, keypoints=None):
        self.calls += 1
        if not self.people(photo):
            raise NoPersonError("no person was found in the photo")
        if mask is None:
            mask = render(character(), CAMERA)[..., 3] > 0
        if keypoints is None:
            keypoints = CAMERA.project(character().keypoints)
            keypoints[:, 2] = 0.9
        crop = photo.around((40, 30, 200, 300), margin=0.05)
        keypoints = np.column_stack([crop.from_original(keypoints[:, :2]), keypoints[:, 2]])
        return crop, Observation(crop.mask_from_original(mask), keypoints, parsing=BLANK)


class Fitter:
    def estimate(self, crop, seen, camera=None):
        return None

    def __call__(
        self, crop, seen, height=None, quality=None, body=None, camera=None, estimate=None
    ):
        labels = seen.mask * np.uint8(Covering.TOP)
        return FittedBody(body or striding(), camera or in_crop(CAMERA, crop), labels)


@dataclass
class Dresser:
    wishes: Wishes | None = None

    def together(self, photos, wishes, seed):
        self.wishes = wishes
        return [DressedBody(**vars(it), outfit=outfit(), garments=it.labels) for _, it, _ in photos]


def install(set_attribute, crowd=1):
    """Makes `Reconstructor.from_pretrained` give these stages; returns that reconstructor."""
    from oahuman.pipeline import reconstructor

    def shape(field, body, outfit, settings):
        return surface_of(body)

    def fit_together(captures, settings, given):
        return [it.fitted for it in captures], [True] * (len(captures) - 1)

    def paint(pixels, fitted, surface, field, settings, others):
        return replace(textures(), colour=textures().colour + np.uint8(settings.seed))

    fake = reconstructor.Reconstructor(
        Perceiver(crowd), Fitter(), Dresser(), lambda *_, **__: None, paint, Appearance.load()
    )
    set_attribute(reconstructor, "build_surface", shape)
    set_attribute(reconstructor, "fit_together", fit_together)
    set_attribute(reconstructor, "merge_shapes", lambda it, first, others: (it, [it] * len(others)))
    set_attribute(reconstructor, "paint_over", lambda textures, *_: textures)
    set_attribute(reconstructor.Reconstructor, "from_pretrained", lambda *_: fake)
    return fake
