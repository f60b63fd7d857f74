"""The commands: their flags, their messages and their exit codes."""
