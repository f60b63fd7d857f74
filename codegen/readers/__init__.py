"""Parses schema, kernel and tags files into the values of codegen.model."""
