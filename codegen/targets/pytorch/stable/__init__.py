"""Calls and custom operators through LibTorch's stable ABI."""
