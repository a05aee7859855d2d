"""The experiments. Each scores one view, and returns an `Entry`."""
