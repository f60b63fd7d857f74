"""Analyses that prove facts about a kernel's IR, without changing it."""
