"""Prints the IR of a kernel with constant shapes as C99."""
