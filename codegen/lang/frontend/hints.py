"""Hints for error messages, which suggest a replacement for an unsupported call."""

import math

_LOOP = "write a loop, as in 'total = 0.0', then 'total += x[j]' under 'for j in range(len(x)):'"
ARRAY = "a local array is written as '[0.0] * 8', with a constant length"
_ALLOCATORS = ("zeros", "ones", "empty", "full", "tensor", "array", "list", "bytearray")
_REDUCERS = ("sum", "fsum", "prod", "mean", "any", "all", "dot", "max", "min", "amax", "amin")
_FORMULAS = {
    "sigmoid": "1 / (1 + math.exp(-v))",
    "relu": "max(v, 0.0)",
    "rsqrt": "1 / math.sqrt(v)",
    "clamp": "min(max(v, low), high)",
    "clip": "min(max(v, low), high)",
    "where": "a if condition else b",
    "divmod": "a // b, a % b",
    "exp2": "2.0 ** v",
    "abs": "abs(v)",
    "maximum": "max(a, b)",
    "minimum": "min(a, b)",
    "size": "x.shape[0]",
    "numel": "len(x)",
    "item": "x[i], which is a number already",
}


def instead_of(name: str, module: str = "") -> str:
    """Returns a hint for a call of `module.name`. Without a module, `name` is a tensor method."""
    if name.removesuffix("_like").removeprefix("new_") in _ALLOCATORS:
        return f"{ARRAY}; for a result, add a keyword-only tensor, which starts as zeros"
    if name in _REDUCERS:
        return _LOOP
    if name in _FORMULAS:
        return f"write {_FORMULAS[name]}"
    if module != "math" and hasattr(math, name):
        return f"call math.{name} on each element"
    if module in ("", "torch", "numpy"):
        return "a kernel works on single elements, as in 'x[i, j]', in loops over range()"
    if module in ("builtins", "math"):
        return "the manual lists the functions that a kernel may call"
    return "to call your own function, decorate it with @codegen.macro"
