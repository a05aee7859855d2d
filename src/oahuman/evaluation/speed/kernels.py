"""The field's kernels and the atlas, each beside its baseline."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oahuman import fof
from oahuman.evaluation.speed import baselines
from oahuman.evaluation.speed.rows import Row, seconds
from oahuman.mesh import Faces, Vertices
from oahuman.records import ClothedField, DressedBody
from oahuman.surface.atlas import unwrap
from oahuman.surface.build import DEFAULTS, fine_shape
from oahuman.surface.rig import bind
from oahuman.surface.simplify import simplify

TERMS = 32


def in_cube(vertices: Vertices) -> Vertices:
    """Centred, and scaled to nearly fill [-1, 1]^3."""
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    return ((2 * vertices - low - high) * (0.95 / (high - low).max())).astype(np.float32)


def field_rows(vertices: Vertices, faces: Faces, size: int = 512) -> Iterator[Row]:
    vertices = in_cube(vertices)
    yield Row(
        f"fof.encode, {len(faces):,} faces, {size}² × {TERMS}",
        seconds(lambda: fof.encode(vertices, faces, size, TERMS), 15, 1),
        baseline="Embree, all hits",
        baseline_value=seconds(lambda: baselines.embree_hits(vertices, faces, size), 5, 1),
        most=1 / 10,
    )
    field = fof.encode(vertices, faces, size, TERMS)
    yield Row(
        f"fof.decode, {size}³",
        seconds(lambda: fof.decode(field), 7, 1),
        baseline="dense evaluation + scikit-image",
        baseline_value=seconds(lambda: baselines.dense_decode(field), 3),
        most=1 / 10,
    )


def extraction_row(field: ClothedField, dressed: DressedBody) -> Row:
    """What a reconstruction runs in place of `fof.decode`, with the grafts and the details."""
    extract = partial(fine_shape, field, dressed.body, dressed.outfit, DEFAULTS)
    return Row(
        f"Extracting the surface, {len(extract()[0].faces):,} faces",
        seconds(extract, 3),
        baseline="dense evaluation + scikit-image",
        baseline_value=seconds(lambda: baselines.dense_decode(field.coefficients)),
    )


def atlas_row(field: ClothedField, dressed: DressedBody) -> Row:
    """xatlas is given the mesh already simplified."""
    fine, importance, spread = fine_shape(field, dressed.body, dressed.outfit, DEFAULTS)
    draft = simplify(fine, importance, DEFAULTS.faces)
    rig = bind(draft, spread, dressed.outfit)
    stages = {
        "simplify": seconds(lambda: simplify(fine, importance, DEFAULTS.faces), 3),
        "unwrap": seconds(lambda: unwrap(draft, rig, spread, DEFAULTS.padding), 3),
    }
    vertices = np.ascontiguousarray(draft.posed)
    return Row(
        f"Simplify + unwrap, {len(draft.faces):,} faces",
        sum(stages.values()),
        baseline="xatlas alone",
        baseline_value=seconds(lambda: baselines.xatlas_unwrap(vertices, draft.faces)),
        most=1 / 12,
        stages=stages,
    )
