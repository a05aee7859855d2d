"""Says what each face of a dressed person is, from where it lies and what colour it has.

Places that are nearly always one thing (the cheeks, the ribs, the heels) give each label its
colours. Every face then votes by place and colour, and the votes spread over the surface until they
meet a change of colour, a crease or a seam.
"""

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree
from scipy.special import expit

from oahuman import mesh
from oahuman.errors import InputError
from oahuman.mesh import Faces, Vertices
from oahuman.records import Covering
from oahuman.wear.bodymap import is_arm

Colours = Float[np.ndarray, "f 3"]
Places = Float[np.ndarray, "f 3"]
"""On `Mannequin.canonical`, whose measures the numbers in this file are."""
Mask = Bool[np.ndarray, " f"]
Labels = UInt8[np.ndarray, " f"]
Areas = Float[np.ndarray, " f"]

_SPREAD = 0.05  # metres that a vote carries over even cloth
_SAME_COLOUR = 5.0
_MOST_BARE_TRUNK = 0.6


def label_faces(
    vertices: Vertices,
    faces: Faces,
    places: Places,
    colours: Colours,
    known: Mask,
    hair: Mask,
    hat: Mask,
) -> Labels:
    """Vertices are doubled along seams. `known` faces have a colour; `hair` and `hat` are given."""
    known = known & ~hat
    areas, tones = mesh.face_areas(vertices, faces), perceptual(colours)
    votes = _by_place(places)
    if known.any():
        for label, typical in _examples(places, tones, known, hair).items():
            # Clothes come in colours that their examples lack; skin does not.
            surprise = 1e-4 if label == Covering.SKIN else 4e-3
            votes[known, label] *= surprise + _likeness(
                tones[known], tones[typical], areas[typical]
            )
    votes /= votes.sum(axis=1, keepdims=True)
    if known.any():
        # A back that has no colour leans toward what the nearest coloured face says.
        flattened = np.abs(places) * [1, 3, 0] + places * [0, 0, 0.4]
        # The back of the head is like the crown rather than the ears.
        flattened[~known & (places[:, 1] > 1.555) & (places[:, 2] < 0.015), 1] = 3 * 1.68
        nearest = KDTree(flattened[known]).query(flattened[~known])[1]
        votes[~known] *= votes[known][nearest] + 0.002
        votes /= votes.sum(axis=1, keepdims=True)
    hair = hair | hat
    votes[hair] = np.eye(len(Covering))[Covering.HAIR]

    # The face and the hands have finer borders than clothes do.
    fine = (places[:, 1] > 1.5) | (np.abs(places[:, 0]) > 0.7)
    weights = (areas + 1e-9) / _SPREAD**2 * np.where(known, np.where(fine, 10, 1), 0.3)
    links = _links(vertices, faces, tones, known)
    system = sparse.diags(weights + np.asarray(links.sum(axis=1)).ravel()) - links
    spread = splu(system.tocsc()).solve(weights[:, None] * votes)
    labels = np.where(hair, Covering.HAIR, spread.argmax(axis=1)).astype(np.uint8)
    islands = mesh.components(faces, len(vertices))[faces[:, 0]]
    return _about_bare_legs(_one_garment_a_piece(labels, islands, areas, places), areas, places)


def require_dressed(places: Places, colours: Colours, known: Mask) -> None:
    """Refuses a person whose chest or hips have the colour of their face and arms."""
    x, y, _ = np.abs(places).T
    tones = perceptual(colours)
    skin = known & _cheeks(places, tones)
    if skin.sum() <= 0.6 * (known & _middle_of_face(places)).sum():
        return  # a masked face says nothing of the skin
    gaps = np.linalg.norm((tones - np.median(tones[skin], axis=0)) * [0.5, 1, 1], axis=1)
    trunk = known & (x < 0.16) & (y > 1.05) & (y < 1.3)
    hips = known & (x < 0.25) & (y > 0.8) & (y < 0.98)
    for name, region in (("torso", trunk), ("hips", hips)):
        if region.any() and (gaps[region] < 7).mean() > _MOST_BARE_TRUNK:
            raise InputError(f"not dressed above and below: bare {name}")


def perceptual(colours: Colours) -> Colours:
    """Lightness and two opponent colours, in about CIELAB's units; shading matters little."""
    red, green, blue = colours.T / 2.55
    lightness = 0.3 * red + 0.6 * green + 0.1 * blue
    gain = 100 / (lightness + 35)
    return np.column_stack([0.6 * lightness, gain * (red - green), 0.7 * gain * (green - blue)])


def _cheeks(places: Places, tones: Colours) -> Mask:
    """The middle of the face, but for what a mask covers: skin of any tone is reddish."""
    reddish = (tones[:, 1] > 8) & (tones[:, 2] > 0) & (tones[:, 1] > tones[:, 2])
    return reddish & _middle_of_face(places)


def _middle_of_face(places: Places) -> Mask:
    x, y, z = places.T
    return (np.abs(x) < 0.055) & (y > 1.575) & (y < 1.61) & (z > 0.1)


def _one_garment_a_piece(
    labels: Labels, islands: Int[np.ndarray, " f"], areas: Areas, places: Places
) -> Labels:
    """A UV island that is mostly one garment holds no other, unless it runs from chest to knee."""
    tally = np.zeros((islands.max() + 1, len(Covering)))
    np.add.at(tally, (islands, labels), areas)
    cloth = tally[:, Covering.TOP :]
    chest, knee = (np.bincount(islands, at) > 0 for at in (places[:, 1] > 1.2, places[:, 1] < 0.6))
    mostly = cloth.max(axis=1) > 0.65 * cloth.sum(axis=1)
    settled = (mostly & ~(chest & knee))[islands] & (labels >= Covering.TOP)
    return np.where(settled, Covering.TOP + cloth.argmax(axis=1)[islands], labels).astype(np.uint8)


def _about_bare_legs(labels: Labels, areas: Areas, places: Places) -> Labels:
    """Below a ring of bare leg are socks and shoes; above it are neither."""
    rings = (places[:, 1] / 0.03).astype(int).clip(0)
    bare = np.bincount(rings, areas * (labels == Covering.SKIN)) / (
        np.bincount(rings, areas) + 1e-9
    )
    barest = 3 + bare[3:25].argmax()
    if bare[barest] < 0.6:
        return labels
    worn = (labels >= Covering.TOP) & (rings < barest)
    above = np.where(labels == Covering.SHOES, Covering.BOTTOM, labels)
    return np.where(worn, Covering.SHOES, above).astype(np.uint8)


def _by_place(places: Places) -> Float[np.ndarray, "f labels"]:
    """How likely each label is before colour is looked at."""
    x, (y, z) = np.abs(places[:, 0]), places[:, 1:].T

    def ramp(values: np.ndarray, knots: dict[float, float]) -> np.ndarray:
        return np.interp(values, list(knots), list(knots.values()))

    arm = is_arm(places)
    hairline = ramp(z, {-0.02: 1.55, 0.02: 1.58, 0.05: 1.635, 0.09: 1.645, 0.12: 1.68})
    face = (z > 0.065) & (y < 1.645) & (y > 1.49) & (x < 0.068)
    on_scalp = expit((y - hairline) / 0.008)
    neckline = y + 0.5 * np.maximum(z - 0.04, 0) - 0.5 * np.maximum(x - 0.06, 0)
    votes = np.zeros((len(places), len(Covering)))
    votes[:, Covering.HAIR] = ~face * ~arm * (on_scalp + ramp(y, {1.44: 0, 1.55: 0.15}))
    votes[:, Covering.SKIN] = np.where(
        arm,
        ramp(x, {0.2: 0.15, 0.4: 1, 0.7: 1, 0.72: 5}),
        ramp(y, {0: 0.15, 0.15: 0.3, 0.6: 0.3, 0.8: 0.02, 0.85: 0, 1.26: 0, 1.34: 0.1, 1.5: 0.2})
        + ramp(neckline, {1.44: 0, 1.5: 1}) * (1 - on_scalp),
    )
    votes[:, Covering.TOP] = np.where(
        arm,
        ramp(x, {0.3: 1, 0.45: 0.6, 0.68: 0.5, 0.72: 0.1}),
        ramp(y, {0.5: 0, 0.6: 0.05, 0.85: 0.25, 0.95: 0.6, 1.03: 1, 1.47: 1, 1.54: 0.1, 1.6: 0}),
    )
    votes[:, Covering.BOTTOM] = ramp(y, {0.02: 0, 0.07: 0.3, 0.14: 1, 0.92: 1, 1.02: 0.4, 1.16: 0})
    votes[:, Covering.SHOES] = ramp(y, {0.06: 1, 0.13: 0.4, 0.2: 0.15, 0.42: 0.1, 0.5: 0})
    return votes + 1e-9 * (np.arange(len(Covering)) == Covering.SKIN)


def _examples(places: Places, tones: Colours, known: Mask, hair: Mask) -> dict[Covering, Mask]:
    """Faces that show each label's colours."""
    x, (y, z) = np.abs(places[:, 0]), places[:, 1:].T
    skin = known & _cheeks(places, tones)
    tone = np.median(tones[skin], axis=0) if skin.any() else np.full(3, np.inf)
    gaps = np.linalg.norm((tones - tone) * [0.6, 1, 1], axis=1)
    hands = known & (x > 0.72)
    if hands.any() and np.median(gaps[hands]) < 14:
        skin = skin | hands & (gaps < 14)
    covered = known & (gaps > 14)
    knees = (y > 0.5) & (y < 0.6)
    in_trousers = covered[knees].sum() > 0.7 * known[knees].sum()
    trunk = known & (x < 0.17) & (y > 1.1) & (y < 1.3)
    sleeves = covered & (x > 0.17) & (x < 0.5) & (y > 1.2) & (gaps > 20)
    scalp = known & ((y > 1.69) | (y > 1.62) & (z < 0.03)) & (hair.any() | (gaps > 8))
    bald = scalp.sum() < 0.1 * (known & (y > 1.66)).sum()
    return {
        Covering.HAIR: known & hair | scalp & (not bald),
        Covering.SKIN: skin,
        Covering.TOP: trunk | sleeves,
        Covering.BOTTOM: known & (knees if in_trousers else (y > 0.77) & (y < 0.84)),
        Covering.SHOES: covered & (y < 0.05),
    }


def _likeness(tones: Colours, examples: Colours, areas: Float[np.ndarray, " e"]) -> np.ndarray:
    """From 1 for a colour that the examples are full of, down to 0 for one they lack."""
    if not len(examples):
        return np.zeros(len(tones))
    quantiles = (np.arange(64) + 0.5) / 64 * areas.sum()
    tree = KDTree(examples[np.searchsorted(areas.cumsum(), quantiles).clip(0, len(areas) - 1)])
    return (1 + (tree.query(tones, k=[8])[0][:, 0] / _SAME_COLOUR) ** 2) ** -2


def _links(vertices: Vertices, faces: Faces, tones: Colours, known: Mask) -> sparse.csr_matrix:
    """How freely votes pass between neighbouring faces."""
    first, second = _neighbours(mesh.weld(vertices, faces)[2][faces])
    shared = (faces[first, :, None] == faces[second, None]).sum(axis=(1, 2))
    normals = mesh.face_normals(vertices, faces)
    change = ((tones[first] - tones[second]) ** 2).sum(axis=1) * (known[first] & known[second])
    ease = np.exp(-change / (2 * _SAME_COLOUR**2)) * np.where(shared >= 2, 1, 0.02)
    ease *= np.exp(3 * ((normals[first] * normals[second]).sum(axis=1) - 1))
    links = sparse.csr_matrix((ease + 0.005, (first, second)), (len(faces), len(faces)))
    return links + links.T


def _neighbours(faces: Faces) -> tuple[Int[np.ndarray, " pairs"], Int[np.ndarray, " pairs"]]:
    ends = np.sort(mesh.half_edges(faces), axis=1).astype(np.int64)
    keys = ends[:, 0] << 31 | ends[:, 1]
    order = np.argsort(keys, kind="stable")
    same = np.diff(keys[order]) == 0
    return order[:-1][same] // 3, order[1:][same] // 3
