import numpy as np

from oahuman.mesh import baking


def test_strips_are_joined_and_the_gaps_repeat_the_nearest_chart(monkeypatch):
    monkeypatch.setattr(baking, "_STRIP", 5 * 16)
    uv = np.array([[0, 0], [0.25, 0], [0.25, 1], [0, 1]], np.float32)
    faces = np.array([[0, 1, 2], [0, 2, 3]])
    uv, faces = np.vstack([uv, uv + [0.75, 0]]), np.vstack([faces, faces + 4])

    def shade(texels, maps):
        places = texels.interpolate(16 * uv, faces)[texels.mask]
        for picture, axis in zip(maps, ([0], [1], 0, 1), strict=True):
            picture[texels.mask] = places[:, axis]

    colour, normal, observed, labels = baking.bake_maps(uv, faces, 16, shade)
    columns = [0, 1, 2, *[3] * 5, *[12] * 5, 13, 14, 15]
    assert (observed == columns).all() and (np.arange(16) == labels.T).all()
    assert (colour == observed[..., None]).all() and (normal == labels[..., None]).all()
