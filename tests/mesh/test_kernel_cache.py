"""A copy of the package, run by a process that cannot write to it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import oahuman

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's permissions")

SCRIPT = """
import numpy as np
from oahuman import mesh
assert mesh.face_areas(np.eye(3), np.array([[0, 1, 2]])) > 0.8
print("compiled" if mesh.normals._area_vectors.stats.cache_misses else "loaded")
"""


def test_a_read_only_install_uses_the_kernels_that_it_has_and_compiles_the_others(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "weights")
    package = shutil.copytree(Path(oahuman.__file__).parent, tmp_path / "oahuman", ignore=ignored)
    home, temporary, kernels = tmp_path / "home", tmp_path / "tmp", package / "mesh/__pycache__"
    for folder in (home, temporary, kernels):
        folder.mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(temporary)}
    # Root ignores permissions unless it gives up that right.
    obedient = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run(*writable):
        for folder in (home, kernels):
            folder.chmod(0o755 if folder in writable else 0o555)
        command = [*obedient, sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert run() == "compiled" and not list(tmp_path.rglob("*.nbi"))
    assert run(kernels) == "compiled" and list(kernels.glob("*.nbi"))
    assert run() == "loaded" and not list(temporary.iterdir())
    assert run(home) == "loaded" and list(home.rglob("*.nbi"))
