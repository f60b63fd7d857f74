"""The targets that run inside PyTorch, and the code that they share."""
