import gc
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    if "OAHUMAN_DATA" not in os.environ:
        pytest.skip("OAHUMAN_DATA is not set")
    return Path(os.environ["OAHUMAN_DATA"])


@pytest.fixture(scope="session")
def reconstructor():
    from oahuman import Reconstructor

    return Reconstructor.from_pretrained(device="cpu")


def pytest_sessionfinish():
    """Commands run in this process and freeze its objects, which nanobind would report as leaks."""
    gc.unfreeze()
