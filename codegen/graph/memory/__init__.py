"""Gives each buffer of a graph an address, and checks the result."""
