"""Prints the IR as C++."""
