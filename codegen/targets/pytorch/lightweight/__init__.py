"""Unboxing wrappers and registrations for PyTorch's lite interpreter."""
