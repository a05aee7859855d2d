import os
import subprocess
import sys

import typer
from huggingface_hub import constants
from PIL import Image
from skimage.data import astronaut
from typer.testing import CliRunner

from oahuman.cli.fetch import fetch
from oahuman.pipeline.loading import NETWORK_FILES, SHIPPED


def test_every_stage_ships_its_weights_within_48_megabytes():
    sizes = {path.name: path.stat().st_size for path in SHIPPED.iterdir()}
    assert sizes.keys() >= {*NETWORK_FILES, "mannequin.safetensors"} - {"strays.safetensors"}
    assert sum(sizes.values()) <= 48e6


def test_a_reconstruction_needs_no_network_display_opencv_or_opengl(reconstructor, tmp_path):
    """The fixture has fetched the third-party models."""
    Image.fromarray(astronaut()).save(tmp_path / "a.png")
    script = (
        "import sys; from oahuman import Reconstructor;"
        "Reconstructor.from_pretrained()('a.png', faces=5000, texture_size=512).save('b.glb');"
        "print(*sys.modules)"
    )
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    imported = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=headless | {"HF_HUB_OFFLINE": "1"}
    )
    unwanted = {"cv2", "mediapipe", "jax", "OpenGL", "moderngl", "pyglet", "glfw", "pyrender"}
    unwanted |= {"transformers", "timm", "torchvision", "sympy"}  # each takes a second to import
    assert not unwanted & set(imported.decode().split())
    assert (tmp_path / "b.glb").read_bytes().startswith(b"glTF")


def test_fetch_without_a_connection_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    app = typer.Typer()
    app.command()(fetch)
    result = CliRunner().invoke(app)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and line.startswith("error: cannot download facebook/")


def test_the_reference_has_every_public_name_and_option():
    from dataclasses import fields
    from pathlib import Path

    import oahuman
    from oahuman.pipeline.options import CheckedOptions

    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text()
    options = {field.name for field in fields(CheckedOptions)}
    assert options == oahuman.Options.__optional_keys__
    assert all(f"`{name}`" in page for name in (*options, *oahuman.__all__))
