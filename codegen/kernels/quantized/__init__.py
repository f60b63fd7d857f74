"""The int8 kernels: what they compute, how their constants are stored, and their inner loops."""
