"""One photo of a partly hidden person in; a complete, clothed, textured, rigged 3D human out."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"
__all__ = ["Group", "Human", "OAHumanError", "Reconstructor", "StageCache", "fof"]

_HOMES = {
    "Group": "group",
    "Human": "human",
    "OAHumanError": "errors",
    "Reconstructor": "pipeline",
    "StageCache": "stage_cache",
}


def __getattr__(name: str) -> Any:
    """Imports on first use: torch alone takes seconds, and `oahuman --help` does not need it."""
    if name == "fof":
        return import_module("oahuman.fof")
    if name in _HOMES:
        return getattr(import_module(f"oahuman.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'oahuman' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
