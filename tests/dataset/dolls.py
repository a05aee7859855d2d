"""Small people for tests that must run without any data."""

import numpy as np

from oahuman.dataset.items import Item, Kind
from oahuman.dataset.store import PreparedSet
from oahuman.mannequin import SHAPES, Mannequin, Part
from oahuman.mesh import vertex_normals
from oahuman.records import Covering

COLOURS = {
    Covering.HAIR: (60, 40, 30),
    Covering.SKIN: (200, 150, 120),
    Covering.TOP: (40, 90, 200),
    Covering.BOTTOM: (50, 140, 60),
    Covering.SHOES: (30, 30, 30),
}
NAMES = ("Male_Adult_01", "Male_Adult_11", "Male_Adult_04")  # train, validation, test


def doll(name="Male_Adult_01", source="dolls"):
    """The mannequin in painted, slightly padded clothes of one colour each."""
    mannequin = Mannequin.load()
    vertices, faces = mannequin.template, mannequin.faces
    parts = mannequin.parts
    worn = np.full(len(vertices), Covering.TOP, np.uint8)
    worn[parts >= Part.LEFT_THIGH] = Covering.BOTTOM
    worn[np.isin(parts, (Part.HEAD, Part.NECK, Part.LEFT_HAND, Part.RIGHT_HAND))] = Covering.SKIN
    worn[np.isin(parts, (Part.LEFT_FOOT, Part.RIGHT_FOOT))] = Covering.SHOES
    worn[vertices[:, 1] > vertices[:, 1].max() - 0.06] = Covering.HAIR
    padding = 0.01 * (worn >= Covering.TOP)[:, None] * vertex_normals(vertices, faces)
    labels = worn[faces[:, 0]]
    swatches = np.array([(0, 0, 0), *COLOURS.values()], np.uint8)
    return Item(
        name=name,
        source=source,
        kind=Kind.PERSON,
        loose=False,
        shape=np.zeros(SHAPES, np.float32),
        vertices=(vertices + padding).astype(np.float32),
        faces=faces,
        uv=np.array([[(label + 0.5) / len(Covering), 0.5] for label in Covering], np.float32),
        uv_faces=np.repeat(labels[:, None], 3, axis=1).astype(np.int32),
        texture=np.tile(np.repeat(swatches, 16, axis=0), (16, 1, 1)),
        labels=labels,
        anchors=np.arange(len(vertices), dtype=np.int32),
    )


def doll_set(folder):
    """A prepared set with one person in each split."""
    prepared = PreparedSet.create(folder)
    for name in NAMES:
        prepared.add(doll(name))
    return prepared
