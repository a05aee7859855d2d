"""The Fourier occupancy field (Eq. 1)."""
