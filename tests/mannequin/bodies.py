import numpy as np
from scipy.spatial.transform import Rotation

from oahuman.mannequin import JOINTS, SHAPES, Body


def random_body(seed, radians=0.3):
    rng = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(rng.normal(0, radians, (len(JOINTS), 3)))
    return Body(rng.normal(0, 0.7, SHAPES), turns.as_matrix(), rng.normal(size=3))
