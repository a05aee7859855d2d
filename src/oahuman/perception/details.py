"""The face mesh and the hands' landmarks, where the photo really shows them."""

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from scipy.special import expit

from oahuman.perception.landmarks import LandmarkNetwork, Square
from oahuman.perception.pose import Pose, distance_to
from oahuman.photo import Photo
from oahuman.records import CloseUp

Mask = Bool[np.ndarray, "h w"]
Landmarks = Float[np.ndarray, "n 3"]

SMALLEST_FACE, SMALLEST_HAND = 20.0, 20.0
"""In pixels; below these the networks make landmarks up."""
LARGEST_FACE = 600.0
"""More pixels than these would find no texels."""
SURE_FACE, SURE_HAND = 0.9, 0.8
ON_MASK = 0.7
"""The share of the landmarks that must lie on the person."""

_POSE_EYES, _POSE_MOUTH, _POSE_EARS = [2, 5], [9, 10], [7, 8]
_POSE_ARMS = {"left": (13, 15, [17, 19]), "right": (14, 16, [18, 20])}
"""Elbow, wrist and knuckles."""
_MESH_FOREHEAD, _MESH_CHIN, _MESH_NOSE, _MESH_BRIDGE = 10, 152, 1, 168
_HAND_KNUCKLES = [5, 9, 13]
_MOST_STEPS, _SETTLED = 10, 0.012
"""The network takes a profile for a less turned face at first, and turns it a little each step."""


class DetailEstimator:
    def __init__(self, threads: int = 1) -> None:
        self._face = LandmarkNetwork("face_landmark/face_landmark.tflite", threads)
        self._hand = LandmarkNetwork(
            "hand_landmark/hand_landmark_full.tflite", threads, normalize_z=0.4
        )

    def face(self, pixels: UInt8[np.ndarray, "h w 3"], mask: Mask, pose: Pose) -> Landmarks | None:
        xy, picture = pose.landmarks[:, :2], Image.fromarray(pixels)
        eyes, mouth, ears = (xy[pair] for pair in (_POSE_EYES, _POSE_MOUTH, _POSE_EARS))
        up = eyes.mean(axis=0) - mouth.mean(axis=0)
        size = max(2.6 * np.linalg.norm(up), 1.25 * np.linalg.norm(ears - xy[0], axis=1).max())
        if size < 0.7 * SMALLEST_FACE:
            return None
        square = Square(np.concatenate([eyes, mouth, xy[[0]]]).mean(axis=0), 1.7 * size, up)
        mesh, sure = self.track_face(picture, square)
        height = float(np.linalg.norm(mesh[_MESH_FOREHEAD, :2] - mesh[_MESH_CHIN, :2]))
        ours = np.linalg.norm(mesh[_MESH_NOSE, :2] - xy[0]) < 0.4 * height
        # On a profile it can shrink onto the mouth, and still be sure.
        ours &= np.linalg.norm(mesh[_MESH_BRIDGE, :2] - eyes.mean(axis=0)) < 0.35 * height
        seen = sure and _on_mask(mesh[::8], mask, height)
        return mesh if ours and seen and height >= SMALLEST_FACE else None

    def track_face(self, picture: Image.Image, square: Square) -> tuple[Landmarks, bool]:
        """The face mesh in about that square, and whether the network is sure of a face."""
        for step in range(_MOST_STEPS):
            raw, presence = self._face(picture, square)
            mesh = self._face.place(raw.reshape(-1, 3), square)
            up = mesh[_MESH_FOREHEAD, :2] - mesh[_MESH_CHIN, :2]
            last, square = square, Square.holding(mesh[:, :2], up, 1.5)
            moved = np.linalg.norm(square.centre - last.centre) + abs(square.side - last.side)
            if step and moved < _SETTLED * square.side:
                break
        return mesh.astype(np.float32), bool(expit(presence.item()) > SURE_FACE)

    def hands(
        self, pixels: UInt8[np.ndarray, "h w 3"], mask: Mask, pose: Pose
    ) -> dict[str, Landmarks]:
        picture = Image.fromarray(pixels)
        found = {side: self._one_hand(picture, mask, pose, side) for side in _POSE_ARMS}
        hands = {side: hand for side, hand in found.items() if hand is not None}
        if len(hands) == 2:
            left, right = hands["left"][:, :2], hands["right"][:, :2]
            if np.abs(left - right).mean() < 0.15 * np.ptp(left, axis=0).max():
                return {}  # both crops found the same hand, and we cannot tell whose it is
        return hands

    def _one_hand(
        self, picture: Image.Image, mask: Mask, pose: Pose, side: str
    ) -> Landmarks | None:
        elbow, wrist, knuckles = (pose.landmarks[part, :2] for part in _POSE_ARMS[side])
        up = knuckles.mean(axis=0) - wrist
        size = max(2.2 * np.linalg.norm(up), 0.7 * np.linalg.norm(wrist - elbow))
        if size < 0.7 * SMALLEST_HAND or pose.landmarks[_POSE_ARMS[side][1], 2] < 0.3:
            return None
        square = Square(wrist + up, 2.0 * size, up)
        for least in (0.1, SURE_HAND):
            raw, presence, rightness, _ = self._hand(picture, square)
            if presence.item() < least:
                return None
            hand = self._hand.place(raw.reshape(-1, 3), square)
            square = Square.holding(
                hand[:, :2], hand[_HAND_KNUCKLES, :2].mean(0) - hand[0, :2], 1.8
            )
        extent = square.side / 1.8
        ours = np.linalg.norm(hand[0, :2] - wrist) < 0.5 * size
        # A hand read as the other one has its depths reversed.
        sided = (rightness.item() > 0.5) == (side == "right")
        seen = extent >= SMALLEST_HAND and _on_mask(hand, mask, extent)
        return hand.astype(np.float32) if ours and sided and seen else None


def close_up(photo: Photo, crop: Photo, face: Landmarks | None) -> CloseUp | None:
    """The head in the whole `photo`, if that has more of a small face than its `crop` kept."""
    shrink = round(crop.placement[0, 0] / photo.placement[0, 0])
    if face is None or shrink == 1:
        return None
    low, high = face[:, :2].min(axis=0), face[:, :2].max(axis=0)
    side = (high - low).max()
    if side >= LARGEST_FACE:
        return None
    box = (low + high) / 2 + 1.1 * side * np.array([[-1], [1]])
    box = box.clip(0, (crop.width, crop.height)).astype(int)
    window = np.rint(photo.from_original(crop.to_original(box))).astype(int)
    head = Image.fromarray(photo.pixels[slice(*window[:, 1]), slice(*window[:, 0])])
    size = np.diff(box, axis=0)[0] * min(shrink, int(np.ceil(LARGEST_FACE / side)))
    pixels = np.asarray(head.resize(size.tolist(), Image.Resampling.BICUBIC))
    return CloseUp(pixels, tuple(box.ravel().tolist()))


def _on_mask(landmarks: Landmarks, mask: Mask, size: float) -> bool:
    slack = max(2.0, 0.06 * size)
    return bool((distance_to(mask, landmarks[:, :2], slack) < slack).mean() >= ON_MASK)
