"""Immutable values that describe operators: their names, types, schemas and kernels."""
