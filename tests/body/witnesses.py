"""Photos of the mannequin itself, and the estimates that a good network would make of them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.body import anatomy
from oahuman.body.estimate import Estimate, _probes
from oahuman.body.estimator import crop_camera
from oahuman.body.network import CROP
from oahuman.body.world import level_camera
from oahuman.camera import UP, Camera
from oahuman.mannequin import JOINT, LIMBS, Body, Mannequin
from oahuman.photo import Photo
from oahuman.records import Covering, Observation

MANNEQUIN = Mannequin.load()
SHAPE = np.array([0.5, -0.6, 0.4] + [0.0] * 13)
STANDING = {"LeftArm": (0, -10, -62), "RightArm": (0, 25, 55), "RightForeArm": (0, 70, 0)}
SEATED = STANDING | {f"{side}{joint}": (angle, 0, 0)
                     for side in ("Left", "Right")
                     for joint, angle in (("UpLeg", -85), ("Leg", 85))}  # fmt: skip


def body_in(turns):
    """Degrees of rotation vector by joint; the fingers are relaxed."""
    rotations = anatomy.relaxed().copy()
    rotations[LIMBS] = np.eye(3)
    for name, turn in turns.items():
        rotations[JOINT[name]] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    body = Body(SHAPE, rotations, np.zeros(3))
    return body.moved(np.eye(3), -UP * MANNEQUIN.pose(body).vertices[:, 1].min())


def silhouette(body, camera):
    screen = camera.project(MANNEQUIN.pose(body).vertices)
    return mesh.rasterize(screen, MANNEQUIN.faces, camera.width, camera.height).mask


@dataclass(frozen=True)
class Sitting:
    """A body before a camera, in the world that the fit works in."""

    body: Body
    up: np.ndarray
    photo: Photo
    camera: Camera
    observation: Observation

    @classmethod
    def of(cls, body, eye=(1.0, 1.7, 3.0), hidden_from_row=None):
        taken = Camera.framing(MANNEQUIN.pose(body).vertices, np.array(eye), 300, 400)
        turn = taken.to_view(np.eye(3)).T
        body = body.moved(turn, -turn @ taken.eye)
        pixels = np.full((400, 300, 3), 230, np.uint8)
        photo = Photo(pixels, None, taken.intrinsics, True, (300, 400))
        camera = level_camera(photo)
        mask, keypoints = silhouette(body, camera), camera.project(MANNEQUIN.pose(body).keypoints)
        keypoints[:, 2] = 0.9
        if hidden_from_row is not None:
            mask[hidden_from_row:] = False
            keypoints[:, 2] *= keypoints[:, 1] < hidden_from_row
        pixels[mask] = (70, 90, 140)
        return cls(body, turn @ UP, photo, camera, Observation(mask, keypoints))

    def estimate(self, noise=0.0, seed=0, believed=None):
        """Of `believed` (by default the true body), with each joint turned by `noise` radians."""
        rng, believed = np.random.default_rng(seed), believed or self.body
        rows, columns = np.nonzero(self.observation.mask)
        box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        crop = crop_camera(self.camera, box)

        def shaken():
            turns = Rotation.from_rotvec(rng.normal(0, noise, (len(JOINT), 3))).as_matrix()
            return replace(believed, rotations=believed.rotations @ turns)

        points = crop.project(_probes(False).linearise(shaken())[0])
        spread = 0.003 + 0.5 * noise
        half = (CROP // 2, CROP // 2)
        return Estimate(
            crop=crop,
            points=points - [0, 0, 3],
            point_sigmas=np.tile([spread * crop.focal / 3, spread], (len(points), 1)),
            rotations=np.array([MANNEQUIN.pose(shaken()).rotations[LIMBS] for _ in range(4)]),
            axis_sigmas=np.full((len(LIMBS), 3), 0.01 + 2 * noise),
            chances=np.full(3, 1 / 3),
            shape=believed.shape + rng.normal(0, 5 * noise, len(SHAPE)),
            up=self.up,
            silhouette=silhouette(self.body, crop.resized(*half)).astype(float),
            labels=np.tile(np.eye(len(Covering))[Covering.SKIN], (*half, 1)),
        )

    def error(self, fitted, joints=LIMBS):
        """The mean distance of joints in the camera's frame, after the best scale about the eye."""
        ours = fitted.camera.to_camera(MANNEQUIN.pose(fitted.body).joints)
        true = self.camera.to_camera(MANNEQUIN.pose(self.body).joints)
        ours *= (ours * true)[LIMBS].sum() / (ours * ours)[LIMBS].sum()
        return np.linalg.norm(ours - true, axis=1)[joints].mean()
