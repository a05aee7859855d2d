"""Characters as Wavefront OBJ and MTL. Corners index their UVs apart, so surfaces stay closed."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from oahuman.export.character import Character
from oahuman.export.encoding import texture_pairs
from oahuman.export.maps import ROUGHNESS


def rows(pattern: str, values: np.ndarray) -> str:
    """One line of text for each row."""
    return (f"{pattern}\n" * len(values)) % tuple(values.ravel().tolist())


def obj_companions(path: Path, names: Iterable[str]) -> list[Path]:
    """The material library, then each character's colour map and normal map."""
    names = list(names)
    middles = [f".{name}" for name in names] if len(names) > 1 else [""]
    maps = [f"{middle}.{kind}.jpg" for middle in middles for kind in ("colour", "normal")]
    return [path.with_suffix(ending) for ending in (".mtl", *maps)]


def obj_files(characters: Mapping[str, Character], path: Path, generator: str) -> dict[Path, bytes]:
    library, *maps = obj_companions(path, characters)
    shapes, materials = [f"# {generator}\nmtllib {library.name}\n"], [f"# {generator}\n"]
    vertices = uvs = 1
    for index, (name, character) in enumerate(characters.items()):
        it = character.surface
        corners = np.stack([it.faces + vertices, it.uv_faces + uvs, it.faces + vertices], axis=-1)
        shapes += [
            f"o {name}\n",
            rows("v %.6f %.6f %.6f", it.vertices),
            rows("vt %.6f %.6f", it.uv * [1, -1] + [0, 1]),
            rows("vn %.4f %.4f %.4f", it.normals),
            f"usemtl {name}\ns 1\n",
            rows("f" + 3 * " %d/%d/%d", corners),
        ]
        materials.append(
            f"newmtl {name}\nKd 1 1 1\nKs 0.04 0.04 0.04\nNs {1000 * (1 - ROUGHNESS) ** 2:.0f}\n"
            f"illum 2\nmap_Kd {maps[2 * index].name}\nnorm {maps[2 * index + 1].name}\n"
        )
        vertices, uvs = vertices + len(it.vertices), uvs + len(it.uv)
    pairs = texture_pairs([one.textures for one in characters.values()], generator)
    files = dict(zip(maps, (picture for pair in pairs for picture in pair), strict=True))
    texts = {library: materials, path: shapes}
    return files | {
        at: "".join(text).encode(errors="surrogateescape") for at, text in texts.items()
    }
