"""The `measure` command: builds a model with the C target, runs it, and checks its output."""
