"""Turns a program's instructions into a graph."""
