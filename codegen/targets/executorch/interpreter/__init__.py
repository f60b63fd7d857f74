"""Wrappers, registrations and selective-build headers for ExecuTorch."""
