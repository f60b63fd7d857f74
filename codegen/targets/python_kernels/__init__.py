"""Generates the C++ headers for kernels written in Python. All targets use this package."""
