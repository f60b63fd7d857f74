"""Builds custom operators with PyTorch, and loads them or packs them into a wheel."""
