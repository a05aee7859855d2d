"""Visible pixels and the mesh → a whole texture."""
