"""Rewrites of the IR that make a kernel faster."""
