"""Compares aten-codegen with the tools that it replaces. `make bench` runs these benchmarks."""
