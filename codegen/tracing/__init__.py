"""`codegen.trace`, which records the operators that a function calls, and `codegen.flatten`."""
