"""The C++ of kernels written in Python, which all targets share."""
