"""`codegen.trace` and `codegen.flatten`: finds the operators that running Python calls."""
