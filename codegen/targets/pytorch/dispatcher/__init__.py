"""Schemas and kernel registrations for PyTorch's dispatcher."""
