"""Immutable values in schema terms. Each prints back to its source."""
