"""Renders templates, and writes the results to disk. Nothing here depends on operators."""
