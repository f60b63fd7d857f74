"""Checks of a compiled model: test cases, tolerances, the self-test and budgets of memory."""
