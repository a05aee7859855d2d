"""Real photos of people, and real things to hide them behind."""
