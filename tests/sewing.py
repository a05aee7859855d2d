"""A small wardrobe in MakeHuman's formats, cut from the mannequin itself."""

import numpy as np
from PIL import Image

from oahuman import mesh
from oahuman.dataset.garments import anatomy
from oahuman.mannequin import Mannequin, Part

MANNEQUIN = Mannequin.load()


def write_material(path, colour=(90, 120, 200, 255)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGBA", (16, 16), colour).save(path.with_suffix(".png"))
    path.with_suffix(".mhmat").write_text(f"# a comment\ndiffuseTexture {path.stem}.png\n")
    return path.with_suffix(".mhmat")


def write_garment(path, vertices, faces, **material):
    """Every vertex is an offset, in decimetres, from the base mesh's first."""
    write_material(path, **material)
    low, size = vertices[:, :2].min(axis=0), np.ptp(vertices[:, :2], axis=0)
    lines = [f"vt {u} {v}" for u, v in (vertices[:, :2] - low) / size]
    lines += [f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in faces + 1]
    path.with_suffix(".obj").write_text("\n".join(lines))
    lines = [f"obj_file {path.stem}.obj", f"material {path.stem}.mhmat", "verts 0"]
    lines += [
        f"0 0 0 1 0 0 {x} {y} {z}" for x, y, z in 10 * (vertices - MANNEQUIN.source_vertices[0])
    ]
    path.with_suffix(".mhclo").write_text("\n".join([*lines, "delete_verts", "1 - 5"]))
    return path.with_suffix(".mhclo")


def second_skin(low, high, standoff, arms=False):
    """The body between two heights, moved outward."""
    heights = MANNEQUIN.template[:, 1]
    left_out = anatomy.HANDS if arms else anatomy.ARM_PARTS
    chosen = (heights > low) & (heights < high) & ~np.isin(MANNEQUIN.parts, left_out)
    if low > 0.6:
        chosen &= MANNEQUIN.parts == Part.HEAD
    used, faces = mesh.compact(MANNEQUIN.faces[chosen[MANNEQUIN.faces].all(axis=1)])
    return (MANNEQUIN.template + standoff * anatomy.body_normals())[used], faces


def skirt(rows=16, columns=32):
    down, turn = np.meshgrid(
        np.linspace(0, 1, rows), np.arange(columns) * 2 * np.pi / columns, indexing="ij"
    )
    widening = np.sqrt(down)
    x, z = (0.17 + 0.1 * widening) * np.sin(turn), (0.135 + 0.04 * widening) * np.cos(turn)
    vertices = np.stack([x, 0.08 - 0.62 * down, z + 0.015], axis=-1).reshape(-1, 3)
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b = index[:-1], index[1:]
    c, d = np.roll(b, -1, axis=1), np.roll(a, -1, axis=1)
    return vertices, np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def write_wardrobe(folder):
    top, bottom = second_skin(-0.08, 0.49, 0.014, arms=True), second_skin(-0.85, 0.09, 0.007)
    suit = np.concatenate([top[0], bottom[0]]), np.concatenate([top[1], bottom[1] + len(top[0])])
    garments = {
        "clothes/suit/suit": suit,
        "clothes/vest/vest": second_skin(0.12, 0.45, 0.008),
        "clothes/skirt/skirt": skirt(),
        "clothes/shoes/shoes": second_skin(-1, -0.78, 0.005),
        "hair/crop/crop": second_skin(0.7, 1, 0.015),
    }
    for name, garment in garments.items():
        write_garment(folder / name, *garment)
    write_material(folder / "skins/adult/adult", (200, 150, 120, 255))
