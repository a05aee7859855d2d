"""A finished person → files."""
