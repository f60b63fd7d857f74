"""Where operators are defined: schema files, kernel files and Python kernels, as one index."""
