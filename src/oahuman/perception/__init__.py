"""Photo → people, visible mask and landmarks."""
