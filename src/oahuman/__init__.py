"""One photo of a partly hidden person in; a complete, clothed, textured, rigged 3D human out."""
