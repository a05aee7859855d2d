"""Poses, made from ranges of angles or from recordings. Angles are in degrees throughout."""
