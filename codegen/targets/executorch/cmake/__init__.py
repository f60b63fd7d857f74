"""The CMake code of the ExecuTorch targets, and the scripts that it runs at link time."""
