"""Kernels written in a subset of Python: from source to a typed IR to C++. Needs no torch."""
