"""Several photos of one person → one body, one surface and one texture."""
