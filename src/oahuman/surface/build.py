"""The steps of the surface stage, in order."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.errors import InputError
from oahuman.mannequin import Body, Mannequin
from oahuman.records import ClothedField, Label, Outfit, Surface
from oahuman.surface import clothing, detail
from oahuman.surface.atlas import unwrap
from oahuman.surface.draft import Draft
from oahuman.surface.extraction import extract
from oahuman.surface.finishing import finish
from oahuman.surface.grafting import graft
from oahuman.surface.hair import even_hair
from oahuman.surface.hats import Hat
from oahuman.surface.labels import Shares, straightened, with_bare_ears, with_thick_hair, worn_at
from oahuman.surface.occupancy import Occupancy
from oahuman.surface.outline import reach_outline
from oahuman.surface.rig import Rig, bind
from oahuman.surface.shoes import onto_lasts
from oahuman.surface.simplify import simplify
from oahuman.surface.skin import onto_skin
from oahuman.surface.spread import SpreadBody
from oahuman.surface.visibility import Visibility
from oahuman.wear.garments import hem_of

FEWEST_FACES, MOST_FACES = 1_500, 300_000


@dataclass(frozen=True)
class SurfaceSettings:
    faces: int = 40_000
    """How many triangles the surface has, to within one."""
    voxel: float = 0.008
    """The metres between the samples of marching cubes."""
    normal_steps: int = 30
    """Sweeps that move vertices to match the refined normals; 0 leaves the field's own shape."""
    graft_importance: float = 30.0
    """How much more an error counts on the face and hands than on clothes when simplifying."""
    padding: float = 1 / 512
    """The margin round each chart, as a share of the texture's side."""

    def __post_init__(self) -> None:
        if not FEWEST_FACES <= self.faces <= MOST_FACES:
            raise InputError(f"faces must be from {FEWEST_FACES} to {MOST_FACES}, not {self.faces}")


DEFAULTS = SurfaceSettings()


def build_surface(
    field: ClothedField, body: Body, outfit: Outfit, settings: SurfaceSettings = DEFAULTS
) -> Surface:
    """The dressed person as one closed, skinned and unwrapped mesh."""
    draft, spread = _shape(field, body, outfit, settings)
    rig = bind(draft, spread, outfit)
    uv, uv_faces = unwrap(draft, rig, spread, settings.padding)
    vertices = np.ascontiguousarray(draft.posed)
    normals = mesh.vertex_normals(vertices, draft.faces)
    return Surface(
        vertices, draft.faces, normals, uv, uv_faces, *rig, _labels(draft, rig, spread, outfit)
    )


def _labels(draft: Draft, rig: Rig, body: SpreadBody, outfit: Outfit) -> Shares:
    """The outfit's, with what the shape of the head adds to them."""
    labels = worn_at(outfit, rig.canonical, draft.spread, body.shell)
    labels = straightened(labels, np.ascontiguousarray(draft.posed), draft.faces)
    if body.bare_ears:
        labels = with_bare_ears(labels, rig.canonical)
    if Label.HAIR in outfit.garments:
        heights = np.linalg.norm(draft.spread - body.draft.spread[rig.anchors], axis=1)
        labels = with_thick_hair(labels, rig.canonical, heights)
    hat = Hat.of(body, outfit)
    return hat.labelled(labels, draft.spread) if hat else labels


def build_mesh(
    field: ClothedField, body: Body, outfit: Outfit, settings: SurfaceSettings = DEFAULTS
) -> tuple[mesh.Vertices, mesh.Faces]:
    """The vertices and faces of `build_surface`, without the cost of the rig and the atlas."""
    draft, _ = _shape(field, body, outfit, settings)
    return np.ascontiguousarray(draft.posed), draft.faces


def fine_shape(
    field: ClothedField, body: Body, outfit: Outfit, settings: SurfaceSettings
) -> tuple[Draft, Float[np.ndarray, " v"], SpreadBody]:
    """The surface before it is simplified, and how much an error counts at each vertex."""
    occupancy = Occupancy.of(field)
    posed = Mannequin.load().pose(body).vertices
    clothing.require_person(occupancy, posed)
    posed = clothing.align_ends(occupancy, posed, body.face is not None)
    thickness = clothing.thickness(occupancy, posed)
    hem = None if (row := hem_of(outfit)) is None else row / 100
    spread = SpreadBody.of(body, posed, hem, clothing.has_bare_ears(thickness, outfit))

    draft, shell = extract(field, occupancy, spread, outfit, thickness, settings.voxel)
    spread = replace(spread, shell=shell)
    draft, beyond_grafts = graft(draft, spread)
    while len(draft.faces) < 1.1 * settings.faces:
        draft, finer = detail.subdivide(draft)
        beyond_grafts = finer @ beyond_grafts
    clothed = ramp(beyond_grafts, 0.0, 0.02)
    draft, bare = onto_skin(draft, spread, outfit, ramp(beyond_grafts, 0.0, 0.008))
    draft, shod = onto_lasts(draft, spread, outfit)
    free = clothed * (1 - bare) * (1 - shod)
    if hat := Hat.of(spread, outfit):
        free *= ramp(hat.beyond_brim(draft.spread), 0.003, 0.015)
    seen = Visibility.of(np.ascontiguousarray(draft.posed), draft.faces, field)
    if shell:
        borders = shell.at(draft.spread)
        soft, rounded = free * (1 - borders.on_edge), borders.on_cloth
        draft = detail.follow_normals(draft, field, seen, soft, settings.normal_steps, rounded)
    else:
        draft = detail.follow_normals(draft, field, seen, free, settings.normal_steps)
    draft = reach_outline(draft, field, seen, free)
    draft = finish(draft, field, seen, outfit, spread, thickness, free)
    draft = even_hair(draft, field, outfit, spread, free)
    return draft, settings.graft_importance ** np.maximum(1 - clothed, (1 - free) / 2), spread


def _shape(
    field: ClothedField, body: Body, outfit: Outfit, settings: SurfaceSettings
) -> tuple[Draft, SpreadBody]:
    draft, importance, spread = fine_shape(field, body, outfit, settings)
    draft = simplify(draft, importance, settings.faces)
    separate_coincident(draft.posed)
    return draft, spread


def separate_coincident(vertices: mesh.Vertices) -> None:
    """Nudges vertices apart, in place, that a reader's weld by position would merge."""
    while pairs := KDTree(vertices, balanced_tree=False).query_pairs(2e-5):
        later = np.unique([second for _, second in pairs])
        vertices[later] += np.random.default_rng(0).normal(0, 5e-5, (len(later), 3))
