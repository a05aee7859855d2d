"""Sparse systems over a surface or a picture, such as a Laplacian's."""

from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu


def factorised(system: sparse.spmatrix) -> SuperLU:
    """For a symmetric, positive definite matrix. Wide panels would only slow so sparse a one."""
    return splu(
        system.tocsc(), "MMD_AT_PLUS_A", 0.0, relax=1, panel_size=1, options={"SymmetricMode": True}
    )
