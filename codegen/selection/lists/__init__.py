"""Reads operator lists and selectors. list_formats.py picks the reader for each file."""
