"""Readers of selections that are text: one for each shape, behind the table in reading.py."""
