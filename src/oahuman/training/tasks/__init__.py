"""What each stage learns from, and by which losses."""
