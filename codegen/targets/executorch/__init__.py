"""The targets that call ExecuTorch's kernels, and the code that they share."""
