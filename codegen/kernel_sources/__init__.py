"""Scans the user's C++, without a compiler, for kernels and the files that they need."""
