"""Which sections there are, and which views each one takes.

A smaller run takes the first of a larger run's views, so each can resume from the other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from oahuman.dataset.items import Item
from oahuman.evaluation.cases import HEADLINE_SHARES, Case, balanced

Cases = list[Case]


@dataclass(frozen=True)
class Section:
    title: str
    protocol: str
    choose: Callable[[Cases], Cases] = list
    quick: int | None = None
    full: int | None = None
    """How many views it takes; None is all."""
    coloured: bool = False
    """Whether it leaves out people who have no texture."""
    beside: str | None = None
    """A section whose scores of the same views stand in its table too."""


def _evenly(cases: Cases) -> Cases:
    """The sources take turns, and each goes through the hidden shares from another start."""
    sources = list(dict.fromkeys(case.source for case in cases))
    ordered: Cases = []
    for turn, source in enumerate(sources):
        own = balanced((case for case in cases if case.source == source), lambda it: it.hidden)
        start = 2 * turn % len(own)
        ordered += own[start:] + own[:start]
    return balanced(ordered, lambda case: case.source)


def _headline(cases: Cases) -> Cases:
    chosen = (case for case in _evenly(cases) if case.everyday and case.hidden in HEADLINE_SHARES)
    return balanced(chosen, lambda case: (case.real, case.hidden))


def _twice(cases: Cases) -> Cases:
    """Every view, and then each again with another seed, and so another pose and camera."""
    first = _evenly(cases)
    return first + [replace(case, name=f"{case.name}b", seed=case.seed + 1) for case in first]


def _everyday(cases: Cases) -> Cases:
    """Real and artist-made people take turns."""
    return balanced((case for case in _evenly(cases) if case.everyday), lambda case: case.real)


def _occluded(cases: Cases) -> Cases:
    return [case for case in _evenly(cases) if case.occluded]


def _standing(cases: Cases) -> Cases:
    """Each person once before anybody twice."""
    standing = (case for case in _evenly(cases) if case.legs == "standing")
    return balanced(standing, lambda case: case.person or case.name)


def _faces(cases: Cases) -> Cases:
    """Real scans and VALID's people as they are, each once before anybody twice."""
    own = (case for case in cases if (case.real or case.source == "valid") and case.everyday)
    return balanced((case for case in own if not case.varied), lambda case: case.person)


_GIVEN = "The true body, camera and part labels are given, with a segmenter's imperfect mask."
_COLOURS = (
    f"{_GIVEN} The photo is evenly lit and free of noise. The unlit base colour is compared with "
    "the true albedo in four views of 512 by 512 pixels, on white. A failure is scored as white."
)

SECTIONS = {
    "photo": Section(
        "Photo only",
        "Everyday poses, from the picture and one click; the focal length is not given. Meshes are "
        "aligned in the camera's frame by scale and translation. A failure is scored as the "
        "average body, standing. Lean and knees are of standing people.",
        _headline,
        quick=6,
        full=72,
    ),
    "pose": Section(
        "The body's pose",
        "All poses and hidden shares, from the picture and one click; the focal length is not "
        "given. MPJPE is over the joints without the fingers, and PVE over the mannequin's "
        "vertices, in the camera's frame, once the joints are aligned by scale and translation. A "
        "failure is scored as the average body, standing.",
        _twice,
        quick=6,
        full=300,
    ),
    "multiview": Section(
        "The body's pose in calibrated photos (validation)",
        "Each photo is fitted alone, from a click on the chest and with no focal length given. The "
        "truth is COCO's 12 limb keypoints, detected in all the photos, triangulated where three "
        "or more agree, and scaled to the average adult's limbs. MPJPE is in the camera's frame, "
        "after scale and translation, and PA-MPJPE after rotation too. A failure is scored as the "
        "average body, standing.",
        quick=2,
    ),
    "real": Section(
        "Real photos (validation)",
        "People with 9 labelled keypoints or more and a box 150 pixels tall, picked by a click. A "
        "failure scores 0. Unoccluded people are reconstructed again with 40% pasted over; the "
        "shift of the joints left visible is taken after scale and translation. Trusted texels "
        "are rendered back with `--lighting photo`. A pose with a PCK under 0.6 is broken.",
        quick=3,
    ),
    "covered": Section(
        "Real photos, whole and covered (validation)",
        "Each photo with garment labels is reconstructed whole, behind a wall over the lowest 45% "
        "of the person, and behind a disc or an object over 35% of them, from one click and with "
        "`--lighting photo`. Bags are left out. Hidden IoU and ΔE compare the model with the "
        "uncovered photo inside the cover, with colours blurred by 4 pixels. An occluder is "
        "painted if over a quarter of the covered surface has its pixels. Wrong back is the share "
        "of six bands of the largest dress, skirt or outer layer whose median colour behind is "
        "over 10 ΔE from their front's; the next figure leaves out bands at the height of hair or "
        "of a jacket over the garment. Skirt depth is depth ÷ width just above a low hem. A "
        "garment is plain or patterned by its median local contrast, if that is clear.",
        quick=3,
    ),
    "views": Section(
        "More photos of the same person",
        "Everyday poses, with no focal length given. The front is 40% hidden, evenly lit and "
        "picked by a click. A back and a side are each in other light, through another lens and "
        "with a camera's flaws. Meshes are aligned by scale and translation, as photographed and "
        "in the T-pose, where the base colour is compared point by point with the true albedo. If "
        "a further photo is refused, the front alone is scored. The front is also given the back "
        "of a random stranger, which should be refused.",
        _everyday,
        quick=1,
        full=24,
    ),
    "geometry": Section("True body", f"{_GIVEN} Nothing is aligned.", _evenly, quick=16),
    "blank": Section(
        "True body, blank image",
        "The network with no pixel visible, beside the others on the same views.",
        _occluded,
        quick=2,
        full=36,
        beside="geometry",
    ),
    "texture": Section("Novel views", _COLOURS, _occluded, quick=3, full=32, coloured=True),
    "portraits": Section(
        "Head-and-shoulders crops",
        "The share of the hidden torso, hips and thighs that has the colour of the face. Shorts "
        "count too, as the truth's own share shows; people in skin-coloured clothes are left out.",
        _standing,
        quick=1,
        full=12,
        coloured=True,
    ),
    "heads": Section(
        "Heads",
        "From an evenly lit picture of the upper body at 800 pixels a metre, within 35° of the "
        "front, and one click. The result is aligned on the face by rotation, translation and "
        "scale. Face is the mean distance of the skin within 8 cm of the nose, and head the "
        "Chamfer distance above the chin. ΔE is against the albedo in four views. Landmarks are "
        "those found on the model against those on the picture, in percent of the distance between "
        "the eyes' outer corners. Skin tones are individual typology angles, parted at 41° and "
        "10°. A failure is counted, and not scored.",
        _faces,
        quick=1,
        full=24,
    ),
    "pictures": Section("", "", _evenly, quick=16),
    "renderer": Section(
        "Ablations of the renderer (the paper's Tables III and IV)",
        f"{_COLOURS} Parts are switched off in the trained network, not trained without. The "
        "inpainter is scikit-image's, far weaker than the paper's, and is given the silhouette.",
        _occluded,
        quick=1,
        full=8,
        coloured=True,
    ),
    "body-error": Section(
        "The effect of the body's error (the paper's Fig. 10)",
        "Noise in pose and shape moves the true body's vertices this far on average.",
        _occluded,
        quick=1,
        full=8,
    ),
    "meshes": Section("Given meshes", "A file that cannot be read is scored as a failure."),
}
ABLATIONS = ("renderer", "body-error")
USUAL = tuple(name for name in SECTIONS if name not in (*ABLATIONS, "meshes"))


def views_for(section: Section, cases: Cases, items: Sequence[Item]) -> Cases:
    """All that it could take, in order."""
    plain = {(item.source, item.name) for item in items if "untextured" in item.extras}
    return section.choose(
        [case for case in cases if not (section.coloured and (case.source, case.person) in plain)]
    )
