"""One photo of a partly hidden person in; a complete, clothed, textured, rigged 3D human out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oahuman import fof
    from oahuman.errors import OAHumanError
    from oahuman.pipeline.group import Group
    from oahuman.pipeline.human import Human
    from oahuman.pipeline.options import Options
    from oahuman.pipeline.reconstructor import Reconstructor
    from oahuman.pipeline.stage_cache import StageCache

__version__ = "0.1.0"
__all__ = ["Group", "Human", "OAHumanError", "Options", "Reconstructor", "StageCache", "fof"]

_HOMES = {
    "Group": "pipeline.group",
    "Human": "pipeline.human",
    "OAHumanError": "errors",
    "Options": "pipeline.options",
    "Reconstructor": "pipeline.reconstructor",
    "StageCache": "pipeline.stage_cache",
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
