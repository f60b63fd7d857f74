"""Passes that choose the layouts of a method's tensors, and that fuse and reorder its layers."""
