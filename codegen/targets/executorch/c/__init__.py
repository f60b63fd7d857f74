"""The C target: compiles a program and its operators to plain C."""
