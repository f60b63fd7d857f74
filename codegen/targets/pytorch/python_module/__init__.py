"""The Python module that calls a library of custom operators, and completes them."""
