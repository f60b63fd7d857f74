"""Kernels written in a subset of Python: compiled through a typed IR to C++, without torch."""
