"""Code shared by the two targets that call ExecuTorch's kernels: the interpreter and direct."""
