"""What dressing needs to know of an item, worked out once and kept while the item lives."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy import sparse

from oahuman import mesh
from oahuman.dataset.garments import anatomy, binding
from oahuman.dataset.garments.anatomy import Limbs, Mask, Scalars
from oahuman.dataset.garments.hull import from_axis
from oahuman.dataset.garments.refining import Refined, refine
from oahuman.dataset.items import SCANS, Item, Kind
from oahuman.easing import ramp
from oahuman.mannequin import Body, Mannequin, skin
from oahuman.records import Covering

KEPT = 384  # pieces, of about 2 MB each
FILLING_STEP = 0.04  # between the points on a skirt's centre line


@dataclass(frozen=True, eq=False)
class Piece:
    """An item's mesh, made finer where it is cloth, with its binding to the mannequin."""

    item: Item
    fine: Refined
    labels: UInt8[np.ndarray, " f"]
    anchors: Int[np.ndarray, " v"]
    skin_joints: Int[np.ndarray, "v 4"]
    skin_weights: Float[np.ndarray, "v 4"]
    canonical: mesh.Vertices
    limbs: Limbs
    outward: mesh.Vertices
    """Away from the body, whichever way a lining or a hair card faces."""
    gap: Scalars
    """How far the vertex stands off the body."""
    cloth: Scalars
    """1 on tops and bottoms, fading to 0 at their seams with anything else."""
    lower: Mask
    """The vertices of bottoms."""
    skirt: Scalars
    """How freely the cloth hangs about the legs, from 0 to 1."""
    shell: mesh.Faces
    """The faces, facing outward, with caps and filling about the points that `rims` adds."""
    rims: sparse.csr_matrix
    covers: Mask
    """The mannequin's vertices that the item hides."""
    averaging: sparse.csr_matrix

    @cached_property
    def links(self) -> sparse.csr_matrix:
        return mesh.adjacency(self.fine.faces, len(self.anchors))

    def spread(self, on_body: Float[np.ndarray, "body *channels"]) -> np.ndarray:
        """Values on the mannequin's vertices, as they reach this mesh through its anchors."""
        return self.fine.lift @ _blurred(on_body.take(self.item.anchors, axis=0), self.averaging)


@lru_cache(KEPT)
def piece_of(item: Item, exact: bool) -> Piece:
    """With `exact`, the mesh stays as it is."""
    mannequin = Mannequin.load()
    body, joints = mannequin.bind(item.shape)
    is_cloth = (item.labels == Covering.TOP) | (item.labels == Covering.BOTTOM)
    fine = refine(item.vertices, item.faces, item.uv, item.uv_faces, is_cloth & (not exact))
    count, anchors = len(item.vertices), item.anchors[fine.coarse_vertices].astype(np.int32)
    weights = binding.from_shares(fine.lift @ binding.joint_shares(item.anchors, item.faces))
    averaging = _averaging(item.faces, count)

    normals = anatomy.body_normals().take(item.anchors, axis=0)
    offsets = item.vertices - body.take(item.anchors, axis=0)
    gap = np.einsum("vc,vc->v", offsets, normals)
    on_body = mannequin.template.take(item.anchors, axis=0) + offsets - gap[:, None] * normals
    cloth = 1 - anatomy.marked_by(item.faces[~is_cloth], count).astype(np.float32)
    skirt = np.zeros(count, np.float32)
    if item.loose and item.source != SCANS:
        skirt = _skirt_share(item, item.faces[is_cloth], gap, joints)
    blurred = fine.lift @ _blurred(np.column_stack([normals, gap, cloth, skirt]), averaging)
    skirt = ramp(blurred[:, 5], 0.1, 0.8)
    outward = blurred[:, :3] + skirt[:, None] * (from_axis(fine.vertices)[0] - blurred[:, :3])
    labels = item.labels[fine.coarse_faces]
    hanging = is_cloth[fine.coarse_faces] & ~mesh.touched(skirt <= 0, fine.faces)
    shell, rims = _solid(fine.vertices, fine.faces, hanging)
    return Piece(
        item=item,
        fine=fine,
        labels=labels,
        anchors=anchors,
        skin_joints=weights[0],
        skin_weights=weights[1],
        canonical=skin(fine.lift @ on_body, *weights, _to_t_pose()),
        limbs=Limbs.locate(fine.vertices, *weights, joints),
        outward=mesh.unit(outward),
        gap=blurred[:, 3].copy(),
        cloth=ramp(blurred[:, 4], 0.5, 1),
        lower=anatomy.marked_by(fine.faces[labels == Covering.BOTTOM], len(anchors)),
        skirt=skirt,
        shell=shell,
        rims=rims,
        covers=_covers(item)[0],
        averaging=averaging,
    )


@lru_cache(KEPT)
def separates(item: Item) -> tuple[Item, ...]:
    """An outfit's top and bottom, to be mixed with others; the item itself if it is one garment."""
    if item.kind != Kind.OUTFIT:
        return (item,)
    upper, count = item.labels == Covering.TOP, len(item.vertices)
    top, bottom = (anatomy.marked_by(item.faces[chosen], count) for chosen in (upper, ~upper))
    if (top & bottom).any() or not (top.any() and bottom.any()):
        return (item,)
    halves = []
    for kind, chosen, covers in zip(
        (Kind.TOP, Kind.BOTTOM), (upper, ~upper), _covers(item)[1:], strict=True
    ):
        used, faces = mesh.compact(item.faces[chosen])
        halves.append(
            replace(
                item,
                name=f"{item.name} {kind}",
                kind=kind,
                loose=item.loose and kind == Kind.BOTTOM,
                vertices=item.vertices[used],
                faces=faces,
                uv_faces=item.uv_faces[chosen],
                labels=item.labels[chosen],
                anchors=item.anchors[used],
                extras={"covers": np.packbits([covers], axis=1)},
            )
        )
    return tuple(halves)


def _covers(item: Item) -> np.ndarray:
    """Rows of the mannequin's vertices: under the whole item, its top and its bottom."""
    packed = item.extras.get("covers", np.zeros((3, 1), np.uint8))
    return np.unpackbits(packed, axis=1, count=len(Mannequin.load().template)).astype(bool)


def _skirt_share(
    item: Item, cloth_faces: mesh.Faces, gap: Scalars, joints: anatomy.Joints
) -> Scalars:
    skirt = anatomy.find_skirt(item.vertices, cloth_faces, joints)
    heights, hips = item.vertices[:, 1], joints[anatomy.LEGS[0, 0], 1]
    on_trunk = ~np.isin(Mannequin.load().parts[item.anchors], anatomy.ARM_PARTS)
    above = on_trunk & (heights > hips - anatomy.CROTCH_DROP - 0.02) & skirt.any()
    if item.kind != Kind.PERSON:  # pockets and trims go with the skirt that they lie on
        above = on_trunk
    elif skirt.any():  # an avatar's legs are often sewn to its hem
        skirt &= (gap > 0.03) | (heights > heights[skirt].min() + 0.2)
    return (skirt | above) * ramp(heights, hips + 0.07, hips - anatomy.CROTCH_DROP)


def _averaging(faces: mesh.Faces, count: int) -> sparse.csr_matrix:
    """Replaces each value by the mean of it and its neighbours."""
    links = mesh.adjacency(faces, count) + sparse.identity(count, np.float32, "csr")
    sizes = np.diff(links.indptr)
    links.data /= np.repeat(sizes, sizes)
    return links


def _blurred(values: np.ndarray, averaging: sparse.csr_matrix) -> np.ndarray:
    return averaging @ (averaging @ (averaging @ values.astype(np.float32, copy=False)))


def _solid(
    vertices: mesh.Vertices, faces: mesh.Faces, hanging: Mask
) -> tuple[mesh.Faces, sparse.csr_matrix]:
    """The closed mesh and a filling for its `hanging` faces, which a lining would leave hollow."""
    shell, rims = _closed(vertices, faces)
    cloth = faces[hanging]
    away = from_axis(vertices[cloth].mean(axis=1))[0]
    outside = cloth[np.einsum("fc,fc->f", mesh.face_normals(vertices, cloth), away) > 0]
    left = vertices[:, 0] > 0
    spanning = outside[mesh.touched(left, outside) & mesh.touched(~left, outside)]
    if not len(spanning):
        return shell, rims
    # Trousers under a coat are left out, or they would be webbed together below its hem.
    pieces = mesh.components(outside, len(vertices))
    hem = vertices[spanning, 1].min() - FILLING_STEP
    apart = ~np.isin(pieces, pieces[spanning]) | (vertices[:, 1] < hem)
    filling, centres = _filling(vertices, outside[~mesh.touched(apart, outside)])
    filling[filling >= len(vertices)] += rims.shape[0]
    return np.concatenate([shell, filling]), sparse.vstack([rims, centres], "csr")


def _filling(vertices: mesh.Vertices, outside: mesh.Faces) -> tuple[mesh.Faces, sparse.csr_matrix]:
    """The space between cloth and its centre line, so that an open coat stays open in front."""
    count, used = len(vertices), np.unique(outside)
    _, levels, sizes = np.unique(
        vertices[used, 1] // FILLING_STEP, return_inverse=True, return_counts=True
    )
    centres = sparse.csr_matrix((1 / sizes[levels], (levels, used)), (len(sizes), count), "f4")
    centre = np.zeros(count, np.int32)
    centre[used] = count + levels
    start, end = mesh.boundary_edges(outside).T
    walls = np.column_stack([end, start, centre[start]])
    steps = np.column_stack([end, centre[start], centre[end]])[centre[start] != centre[end]]
    lift = sparse.vstack([sparse.identity(count, np.float32), centres], "csr")
    faces, rims = _closed(lift @ vertices, np.concatenate([outside, walls, steps], dtype=np.int32))
    return faces, sparse.vstack([centres, rims @ lift], "csr")


def _closed(vertices: mesh.Vertices, faces: mesh.Faces) -> tuple[mesh.Faces, sparse.csr_matrix]:
    """Caps every hole, and turns any shell that is inside out, which would hollow the others."""
    points, shell = mesh.cap_holes(vertices, faces)
    caps = shell[len(faces) :]
    holes = caps[:, 2] - len(vertices)
    shares = (1 / np.bincount(holes)[holes]).astype(np.float32)
    rims = sparse.csr_matrix(
        (shares, (holes, caps[:, 0])), (len(points) - len(vertices), len(vertices))
    )
    pieces = mesh.components(shell, len(points))[shell[:, 0]]
    outward = mesh.face_normals(points, shell) * mesh.face_areas(points, shell)[:, None]
    volumes = np.bincount(pieces, np.einsum("fc,fc->f", outward, points.take(shell[:, 0], axis=0)))
    inverted = volumes[pieces] < 0
    shell[inverted] = shell[inverted, ::-1]
    return shell, rims


@cache
def _to_t_pose() -> Float[np.ndarray, "joints 4 4"]:
    return Mannequin.load().skeleton(Body.t_pose())[2]
