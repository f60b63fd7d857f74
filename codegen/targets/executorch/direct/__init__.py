"""The direct target: compiles ExecuTorch programs to kernel calls."""
