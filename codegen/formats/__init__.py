"""Decodes model files into plain values. No reader runs code from a file or reads its weights."""
