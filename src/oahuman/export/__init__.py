"""The export stage: a finished model → files, pictures and a report."""

from oahuman.export.character import Character
from oahuman.export.formats import MODEL_SUFFIXES, companions, model_files
from oahuman.export.rendering import render

__all__ = ["MODEL_SUFFIXES", "Character", "companions", "model_files", "render"]
