"""What is known of clothes without learning: where garments end, and how cloth folds."""
