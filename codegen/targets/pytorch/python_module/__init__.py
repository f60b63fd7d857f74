"""Generates the Python module that wraps custom operators, and registers what C++ cannot."""
