"""Compares two builds, models or lists, for the `compare` command."""
