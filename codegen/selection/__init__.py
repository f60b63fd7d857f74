"""Lists, selectors and model files: who asked for which operator."""
