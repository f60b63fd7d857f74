"""A method of an ExecuTorch program as a graph, with passes and a memory plan."""
