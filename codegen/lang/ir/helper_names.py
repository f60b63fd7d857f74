"""The helper functions that both printers call for an int operator that is not proved safe."""

INT_HELPERS = {
    "+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide", "%": "modulo",
    "**": "power", "<<": "shift_left", ">>": "shift_right", "neg": "negate", "abs": "absolute",
}  # fmt: skip
