"""The benchmarks of quality and speed."""
