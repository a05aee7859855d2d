"""Bakes the little that we use of Anny into the package's mannequin file.

Run it with `python -m oahuman.dataset.sources.mannequin`. Every edit to the mesh is a linear map of
Anny's vertices, so that it holds for all shapes alike.
"""

from itertools import pairwise
from pathlib import Path

import anny
import numpy as np
import torch
from jaxtyping import Float, Int
from safetensors.numpy import save_file
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.mannequin import JOINT, JOINTS, KEYPOINTS, MIRRORED_JOINTS, SHAPES
from oahuman.mannequin.influences import heaviest, shares_of
from oahuman.mannequin.model import BAKED

ANNY_DATA = Path(anny.__file__).parent / "data"
Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
BODY_VERTICES = 13380  # the rest of MakeHuman's mesh only guides eyes, hair and clothes
MARKERS = 160
KEYPOINT_OFFSETS = {"shoulder": (0, 0.023, 0), "hip": (0.011, 0.019, 0.022)}
"""Metres from Anny's: to a detector's shoulders on renders, and to COCO's hips on photos."""

# Anny's own sliders keep limbs and head in near-fixed proportion; people do not.
PROPORTIONS = {
    "measure-upperarm-length-incr": 0.3,
    "measure-lowerarm-length-incr": 0.3,
    "upperlegs-height-incr": 0.3,
    "lowerlegs-height-incr": 0.3,
    "measure-shoulder-dist-incr": 0.4,
    "measure-neck-height-incr": 0.35,
    "measure-waist-circ-incr": 0.5,
    "measure-hips-circ-incr": 0.4,
    "torso-scale-depth-incr": 0.3,
    "torso-scale-horiz-incr": 0.25,
    "torso-scale-vert-incr": 0.2,
}


def sample_adults(model: anny.Anny, count: int) -> Float[np.ndarray, "people points 3"]:
    """The vertices, then the joints, of adults of every build, with their hips at the origin."""
    rng = np.random.default_rng(0)
    people: list[np.ndarray] = []
    while len(people) < count:
        phenotypes = {name: rng.uniform(0, 1, 32) for name in model.phenotype_labels}
        phenotypes |= {
            "gender": rng.beta(0.4, 0.4, 32),
            "age": rng.uniform(0.67, 0.95, 32),
            "height": rng.uniform(0.15, 0.65, 32),
            "cupsize": rng.uniform(0.3, 0.7, 32),
            "weight": rng.beta(1.2, 0.9, 32),
        }
        changes = {name: rng.normal(0, spread, 32) for name, spread in PROPORTIONS.items()}
        head, belly = rng.normal(0.1, 0.25, 32), rng.exponential(0.2, 32).clip(max=0.7)
        changes |= {f"head-scale-{axis}-incr": head for axis in ("vert", "horiz", "depth")}
        changes["measure-waist-circ-incr"] += 2 * belly
        changes["torso-scale-depth-incr"] += belly
        changes["stomach-pregnant-incr"] = belly * phenotypes["weight"]
        built = model(
            phenotype_kwargs={name: torch.tensor(value) for name, value in phenotypes.items()},
            local_changes_kwargs={name: torch.tensor(value) for name, value in changes.items()},
        )
        points = torch.cat([built["rest_vertices"], built["rest_bone_heads"]], dim=1)
        points[:, -len(JOINTS), 0] = 0  # Anny's hips joint is a millimetre off the middle
        points = (points - points[:, [-len(JOINTS)]]).numpy() @ Z_UP_TO_Y_UP
        heights = np.ptp(points[:, :BODY_VERTICES, 1], axis=1)
        people.extend(points[(heights > 1.48) & (heights < 1.98)])
    return np.array(people)


def shape_space(people: Float[np.ndarray, "people points 3"]) -> Float[np.ndarray, "1+shapes p 3"]:
    """The mean, then one standard deviation along each principal axis of the body's vertices."""
    mean = people.mean(axis=0)
    body = (people - mean)[:, :BODY_VERTICES].reshape(len(people), -1)
    axes = np.linalg.eigh(body @ body.T)[1][:, ::-1][:, :SHAPES]
    basis = np.tensordot(axes.T, people - mean, 1) / np.sqrt(len(people))
    return np.concatenate([mean[None], basis])


class Sculpture:
    """A mesh whose vertices are `blend @ source`."""

    def __init__(self, source: Float[np.ndarray, "s 3"], model: anny.Anny) -> None:
        self.source = source
        self.blend = sparse.eye_array(len(source), format="csr")
        self.origin = np.arange(len(source))
        self.faces = model.faces.numpy().astype(np.int32)
        self.uv = model.texture_coordinates.numpy() * [1, -1] + [0, 1]
        self.uv_faces = model.face_texture_coordinate_indices.numpy()

    @property
    def vertices(self) -> Float[np.ndarray, "v 3"]:
        return self.blend @ self.source

    def cut(self, unwanted: np.ndarray) -> None:
        """Drops the faces made of such vertices alone, and all but the largest piece."""
        kept = ~unwanted[self.faces].all(axis=1)
        pieces = sparse.csgraph.connected_components(
            mesh.adjacency(self.faces[kept], len(unwanted))
        )[1]
        kept &= (pieces == np.bincount(pieces).argmax())[self.faces].all(axis=1)
        used, self.faces = mesh.compact(self.faces[kept])
        self.blend, self.origin = self.blend[used], self.origin[used]
        self.uv_faces = self.uv_faces[kept]

    def cap(self, loop: Int[np.ndarray, " n"], apex: int | None, rings: int) -> None:
        """Closes a hole with a dome that reaches the source vertex `apex`, or flat."""
        count, rim = len(loop), self.blend[loop].toarray()
        following = self.faces[(self.faces == loop[0]).any(axis=1)]
        if ((following == loop[0]) & (np.roll(following, -1, axis=1) == loop[1])).any():
            loop, rim = loop[::-1], rim[::-1]
        centre = rim.mean(axis=0)
        rise = 0 * centre if apex is None else np.eye(1, len(centre), apex)[0] - centre
        corner_uv = np.zeros(len(self.origin), int)
        corner_uv[self.faces] = self.uv_faces
        rim_uv = self.uv[corner_uv[loop]]
        # A rim that crosses a seam has no inside in the texture.
        middle_uv = rim_uv.mean(axis=0) if np.ptp(rim_uv, axis=0).max() < 0.07 else rim_uv
        previous, previous_uv, column = loop, corner_uv[loop], np.arange(count)
        for angle in np.linspace(0, np.pi / 2, rings + 2)[1:]:
            rim = (np.roll(rim, 1, axis=0) + rim + np.roll(rim, -1, axis=0)) / 3
            ring = centre + np.cos(angle) * (rim - centre) + np.sin(angle) * rise
            tip = np.isclose(angle, np.pi / 2)
            new, new_uv = len(self.origin) + column * (not tip), len(self.uv) + column
            kept = slice(1 if tip else count)
            self.blend = sparse.vstack([self.blend, sparse.csr_array(ring[kept])], format="csr")
            self.origin = np.concatenate([self.origin, self.origin[loop][kept]])
            self.uv = np.concatenate([self.uv, middle_uv + np.cos(angle) * (rim_uv - middle_uv)])
            self.faces = np.concatenate([self.faces, _band(previous, new, tip)], dtype=np.int32)
            self.uv_faces = np.concatenate([self.uv_faces, _band(previous_uv, new_uv, tip)])
            previous, previous_uv = new, new_uv

    def smooth(self, strength: Float[np.ndarray, " v"], steps: int) -> None:
        links = mesh.adjacency(self.faces, len(strength)).astype(bool).astype(float)
        pull = sparse.diags_array(0.5 * strength / np.ravel(links.sum(axis=1))) @ links
        step = sparse.csr_array(pull + sparse.diags_array(1 - 0.5 * strength))
        for _ in range(steps):
            self.blend = step @ self.blend


def _band(outer: np.ndarray, inner: np.ndarray, tip: bool) -> Int[np.ndarray, "f 3"]:
    next_outer, next_inner = np.roll(outer, -1), np.roll(inner, -1)
    faces = np.stack([outer, next_outer, inner], axis=1)
    return faces if tip else np.concatenate([faces, np.stack([next_outer, next_inner, inner], 1)])


def sculpt(source: np.ndarray, joints: np.ndarray, model: anny.Anny) -> Sculpture:
    """Closes the cavities, joins the toes and smooths what clothes must not show."""
    sculpture = Sculpture(source, model)
    cavities = torch.load(ANNY_DATA / "template_mesh_internal_cavities.pth")["vertex_indices"]
    drawn = np.unique(sculpture.faces)
    ball = joints[JOINT["LeftToeBase"]]
    toes = (source[:, 1] < ball[1] + 0.08) & (source[:, 2] > ball[2] - 0.03)
    sculpture.cut(toes | np.isin(np.arange(len(source)), cavities))
    rims = sculpture.vertices
    for loop in mesh.boundary_loops(sculpture.faces):
        centre = rims[loop].mean(axis=0)
        is_foot, is_eye = centre[1] < 0, centre[1] > 0 and abs(centre[0]) > 0.015
        pool = drawn[toes[drawn]] if is_foot else drawn[drawn >= BODY_VERTICES]
        pool = pool[np.abs(source[pool, 0] - centre[0]) < 0.015]
        apex = int(pool[source[pool, 2].argmax()]) if is_foot or is_eye else None
        sculpture.cap(loop, apex, rings=4 if is_foot else 2 if is_eye else 0)

    vertices = sculpture.vertices
    vertices[:, 0] = np.abs(vertices[:, 0])
    chest = vertices[np.abs(vertices[:, 1] - joints[JOINT["Spine2"], 1]) < 0.1]
    chest = chest[(chest[:, 0] > 0.05) & (chest[:, 0] < 0.14)]
    middle = vertices[vertices[:, 0] < 0.004]
    belly = middle[(middle[:, 1] < 0.2) & (middle[:, 2] > 0.05)]
    places = {
        0.075: chest[chest[:, 2].argmax()],
        0.08: middle[middle[:, 1].argmin()] + [0, 0.02, 0.03],
        0.03: belly[KDTree(belly).query(belly, k=5)[0][:, -1].argmin()],
    }
    strength = sum(
        np.clip(2 - 2 * np.linalg.norm(vertices - place, axis=1) / radius, 0, 1)
        for radius, place in places.items()
    )
    sculpture.smooth(np.minimum(strength, 1), steps=30)
    tip = np.linalg.norm(vertices - places[0.075], axis=1) < 0.045
    sculpture.smooth(1.8 * tip, steps=200)
    sculpture.smooth(0.6 * (vertices[:, 1] < ball[1] + 0.05) * (vertices[:, 2] > ball[2] - 0.05), 3)
    return sculpture


def t_pose_turns(joints: np.ndarray, parents: np.ndarray) -> Float[np.ndarray, "joints 3 3"]:
    """World turns that hang the legs straight and lay the arms and fingers along X."""
    turns = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    down, out, forward = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])

    def bone(start: str, end: str) -> np.ndarray:
        return joints[JOINT["Left" + end]] - joints[JOINT["Left" + start]]

    def aim(name: str, directions: list[np.ndarray], goals: list[np.ndarray]) -> None:
        before = turns[parents[JOINT["Left" + name]]]
        weights = [np.inf, 1][: len(goals)]
        turn = Rotation.align_vectors(goals, np.array(directions) @ before.T, weights)[0]
        turns[JOINT["Left" + name]] = turn.as_matrix() @ before

    for name, end in (("UpLeg", "Leg"), ("Leg", "Foot")):
        aim(name, [bone(name, end)], [bone(name, end) * [0, 1, 1]])
    elbow_axis = np.cross(bone("Arm", "ForeArm"), bone("ForeArm", "Hand"))
    aim("Arm", [bone("Arm", "ForeArm"), elbow_axis], [out, down])
    knuckles = bone("HandPinky1", "HandIndex1")
    aim("ForeArm", [bone("ForeArm", "Hand"), knuckles], [out, forward])
    aim("Hand", [bone("Hand", "HandMiddle1"), knuckles], [out, forward])
    for finger in ("Index", "Middle", "Ring", "Pinky", "Thumb"):
        names = [f"Hand{finger}{number}" for number in "123"]
        for name, end in pairwise(names):
            goal = turns[JOINT["LeftHand"]] @ bone(name, end)
            aim(name, [bone(name, end)], [goal if finger == "Thumb" else goal * [1, 0, 0.4]])
        turns[JOINT["Left" + names[2]]] = turns[JOINT["Left" + names[1]]]
    flip = np.diag([-1.0, 1, 1])
    right = np.char.startswith(JOINTS, "Right")
    turns[right] = flip @ turns[MIRRORED_JOINTS[right]] @ flip
    return turns


def spread(points: Float[np.ndarray, "v 3"], count: int) -> Int[np.ndarray, " count"]:
    """Farthest-point sampling."""
    chosen, distance = [int(points[:, 1].argmax())], np.full(len(points), np.inf)
    while len(chosen) < count:
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(distance.argmax()))
    return np.array(chosen)


def _as_blend(weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    columns, kept = heaviest(weights, count)
    kept = kept.clip(min=0)
    return columns, kept / kept.sum(axis=1, keepdims=True)


def _moved(weights: np.ndarray, template: np.ndarray, name: str, offset: np.ndarray) -> np.ndarray:
    """With both sides' keypoints drawn by the left one's `offset`, toward the skin that way."""
    weights = weights.copy()
    for side, mirror in ("left", 1), ("right", -1):
        row, length = KEYPOINTS.index(f"{side}_{name}"), np.linalg.norm(offset)
        offsets, way = template - weights[row] @ template, offset * [mirror, 1, 1] / length
        along = offsets @ way
        aside = np.linalg.norm(offsets - along[:, None] * way, axis=1)
        over = np.argsort(np.where((along > 0) & (along < 0.2), aside, np.inf))[:4]
        share = length / along[over].mean()
        weights[row] *= 1 - share
        weights[row, over] += share / len(over)
    return weights


def bake(path: Path = BAKED) -> None:
    model = anny.Anny(
        rig="mixamo",
        topology="anny-full",
        phenotypes="all",
        local_changes="default",
        phenotype_blendshapes="original",
    )
    space = shape_space(sample_adults(model, 500))
    source, joints = space[:, : -len(JOINTS)], space[:, -len(JOINTS) :]
    sculpture = sculpt(source[0], joints[0], model)
    shapes = np.array([sculpture.blend @ points for points in source])
    nearest = KDTree(shapes[0])

    bones = model.vertex_bone_indices.numpy(), model.vertex_bone_weights.double().numpy()
    weights = shares_of(*bones, len(JOINTS))
    # Anny ties a vertex of one hand faintly to the other, which spoils viewers' bounds.
    weights[source[0, :, :1] * joints[0, :, 0] < -0.05] = 0
    skin_joints, skin_weights = _as_blend(sculpture.blend @ weights, 4)

    coco = torch.load(ANNY_DATA / "keypoints" / "coco.pth")
    regressor = np.zeros((len(shapes[0]), len(KEYPOINTS)))
    by_source = np.array([coco[name].numpy() for name in KEYPOINTS]).T
    np.add.at(regressor, nearest.query(source[0])[1], by_source)
    regressor = regressor.T
    for name, offset in KEYPOINT_OFFSETS.items():
        regressor = _moved(regressor, shapes[0], name, np.array(offset))
    keypoint_vertices, keypoint_weights = _as_blend(regressor, 192)

    parents = np.array(model.bone_parents)
    used_uv, uv_faces = np.unique(sculpture.uv_faces, return_inverse=True)
    half = {"shape_basis": shapes[1:], "skin_weights": skin_weights}
    single = {
        "template": shapes[0],
        "joint_template": joints[0],
        "joint_basis": joints[1:],
        "to_t_pose": t_pose_turns(joints[0], parents),
        "keypoint_weights": keypoint_weights,
        "uv": sculpture.uv[used_uv],
        "source_vertices": source[0],
    }
    indices = {
        "faces": sculpture.faces,
        "parents": parents,
        "skin_joints": skin_joints,
        "keypoint_vertices": keypoint_vertices,
        "mirror": nearest.query(shapes[0] * [-1, 1, 1])[1],
        "markers": spread(shapes[0], MARKERS),
        "uv_faces": uv_faces.reshape(-1, 3),
        "source_index": sculpture.origin,
    }
    # Weights in 1/1024 are exact in half precision, so they still sum to one.
    half["skin_weights"] = np.diff(np.round(skin_weights.cumsum(1) * 1024), prepend=0) / 1024
    groups = ((half, np.float16), (single, np.float32), (indices, np.int16))
    save_file(
        {
            name: np.ascontiguousarray(array, dtype=dtype)
            for arrays, dtype in groups
            for name, array in arrays.items()
        },
        path,
    )


if __name__ == "__main__":
    bake()
