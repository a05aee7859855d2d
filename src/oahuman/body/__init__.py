"""What was seen → a whole posed body and a camera."""
