"""`oahuman benchmark`: each time beside that of a baseline from the same run."""
