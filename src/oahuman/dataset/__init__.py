"""Training people: their preparation, and pictures of them made from a seed."""
