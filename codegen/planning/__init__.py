"""Turns options into a plan: a decision for each operator, and the files to write."""
