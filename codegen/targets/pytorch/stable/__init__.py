"""Calls of ATen, and registrations of custom operators, through LibTorch's stable ABI."""
