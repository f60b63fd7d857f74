"""Costs beside those of the generators that aten-codegen replaces. Run by `make bench`."""
