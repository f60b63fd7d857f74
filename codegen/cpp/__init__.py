"""C++ names, literals and signatures for values of the model."""
