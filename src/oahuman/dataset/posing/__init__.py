"""The parts that `dataset.poses` makes a pose from. Angles are in degrees throughout."""
