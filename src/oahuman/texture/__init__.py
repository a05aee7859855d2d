"""Colour for the whole surface, from the part of it that a photo shows (the paper's III-C)."""
