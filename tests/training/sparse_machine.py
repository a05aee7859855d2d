"""The command line, on a machine that lacks the libraries for preparing data and reading photos."""

import sys
from dataclasses import replace

MISSING = (
    "ai_edge_litert",
    "anny",
    "fast_simplification",
    "gradio",
    "lpips",
    "pi_heif",
    "skimage",
    "trimesh",
)

if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(MISSING))
    from oahuman.cli import app
    from oahuman.training import loop

    loop.PRESETS["cpu"] = replace(loop.PRESETS["cpu"], validation_samples=1)  # They are slow.
    app()
