"""Finds the C++ files that a build's kernels need, without a compiler."""
