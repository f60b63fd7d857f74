"""Reads a kernel's Python source, and lowers it to the IR."""
