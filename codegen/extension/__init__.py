"""Builds, loads and traces with PyTorch. No other package imports torch."""
