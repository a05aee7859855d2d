import numpy as np
from outfits import SHIRT
from texture.portraits import PRINT, apart, portrait, within

from oahuman.records import Label
from oahuman.texture.blending import RegionBlur
from oahuman.texture.delighting import Delighting


def test_a_hard_shadow_goes_while_a_print_and_faint_creases_stay():
    surface = portrait().surface
    (x, y, _), places = surface.canonical.T, surface.canonical
    inked = within(places, 1.3, 1.38, (0, 0.09))
    albedo = np.where(inked[:, None], PRINT, SHIRT).astype(np.float32)
    shadow = np.abs(y - 1.17 + 0.4 * x) < 0.025
    creases = np.random.default_rng(0).normal(1, 0.03, (len(x), 1))
    photo, trust = albedo * np.where(shadow, 0.55, 1)[:, None], np.ones(len(x))
    blur = RegionBlur(surface, surface.labels.argmax(axis=1).astype(np.uint8))
    broad = Delighting.broad(photo, albedo, trust, blur)
    light = broad.sharpened(surface, photo, albedo, trust, blur, np.zeros(len(Label), bool))

    belly = within(places, 1.08, 1.27, (0, 0.1))
    steps = [
        it[belly & ~shadow, 1].mean() - it[belly & shadow, 1].mean()
        for it in (photo, broad(photo), light(photo))
    ]
    assert abs(steps[2]) < 0.25 * steps[0] < 0.5 * steps[1]
    assert apart(light(photo)[inked], PRINT).mean() < 0.15 * apart(np.array(SHIRT), PRINT)
    assert (light(photo * creases) / light(photo))[belly & ~shadow, 1].std() > 0.02
