"""A character's textures as pictures for an artist, and the roughness of what it wears."""

from PIL import Image

from oahuman.records import Label, Textures

ROUGHNESS = 0.8
"""Of cloth, and of all of a model whose format has room for one number."""
_ROUGHNESS = {Label.HAIR: 0.62, Label.SKIN: 0.55, Label.TIGHTS: 0.68, Label.SHOES: 0.45}
_ROUGHNESS_SIZE = 512

GARMENT_COLOURS = {
    Label.NONE: (0, 0, 0),
    Label.HAIR: (128, 64, 0),
    Label.HAT: (255, 255, 0),
    Label.SKIN: (255, 192, 160),
    Label.TOP: (255, 0, 0),
    Label.OUTER: (255, 128, 0),
    Label.DRESS: (255, 0, 255),
    Label.SKIRT: (128, 0, 255),
    Label.TROUSERS: (0, 0, 255),
    Label.TIGHTS: (0, 255, 255),
    Label.SHOES: (0, 255, 0),
}


def pictures(textures: Textures) -> dict[str, Image.Image]:
    """The garments' is indexed: each texel holds its `Label`, and the palette colours it."""
    garments = Image.fromarray(textures.labels)
    garments.putpalette([level for label in Label for level in GARMENT_COLOURS[label]])
    return {
        "colour": Image.fromarray(textures.colour),
        "normal": Image.fromarray(textures.normal),
        "garments": garments,
        "seen": Image.fromarray(textures.observed),
    }


def roughness_map(textures: Textures) -> Image.Image:
    """Grey. glTF reads roughness from its green, and the material sets metalness to 0."""
    levels = [round(255 * _ROUGHNESS.get(label, ROUGHNESS)) for label in Label]
    picture = Image.fromarray(textures.labels).point(levels + [0] * (256 - len(levels)))
    return picture.reduce(max(1, picture.width // _ROUGHNESS_SIZE))
