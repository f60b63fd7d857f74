"""Reads the operators of a model file. No reader runs code from the file or reads weights."""
