"""Visible pixels and the body → the clothed field and its normals."""
