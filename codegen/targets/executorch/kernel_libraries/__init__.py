"""What the targets that call ExecuTorch's kernels share."""
