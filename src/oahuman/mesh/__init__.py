"""Rasterising and other work on triangle meshes."""
