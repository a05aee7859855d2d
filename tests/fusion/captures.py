"""Portraits of the painted mannequin, as the fusion is given them."""

from dataclasses import replace

import numpy as np
from outfits import BLANK

from oahuman.fusion.capture import Capture, Shaped
from oahuman.photo import read_photo
from oahuman.records import Observation
from oahuman.wear import bodymap
from oahuman.wear.garments import coverings


def captured(portrait, light=1.0):
    photo = read_photo((portrait.pixels * np.array(light)).clip(0, 255).astype(np.uint8))
    rows = bodymap.locate(portrait.canonical)[..., 1]
    fitted = replace(portrait.fitted, labels=coverings(portrait.fitted.garments, rows))
    seen = Observation(portrait.fitted.labels > 0, np.zeros((23, 3)), parsing=BLANK)
    return Capture(photo, seen, None, fitted)


def shaped(portrait, field=None):
    return Shaped(captured(portrait), portrait.fitted, field or portrait.field)
