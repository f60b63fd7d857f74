"""Reads lists, selectors and models, and records which input asks for which operator."""
