"""Turns schemas and their values into C++ names, types, literals and signatures."""
