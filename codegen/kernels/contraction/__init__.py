"""The one kernel of convolutions and matrix products."""
