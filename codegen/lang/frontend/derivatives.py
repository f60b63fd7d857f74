"""Matches the parameters and results of a derivative (the `backward=` function) to its kernel."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from codegen.lang.frontend.declaration import Declaration
from codegen.lang.frontend.tensor_types import ELEMENT_TYPES


class Derivative(NamedTuple):
    """How to call `backward=`. Each argument is a kernel input's or output's name, or `grad y`."""

    positional: list[str]  # `grad y` stands for the gradient of the output `y`.
    keywords: dict[str, str]  # Maps a parameter of the derivative to its argument.
    results: list[str]  # The inputs whose gradients the derivative returns.


def derivative_of(forward: Declaration, backward: Declaration | Callable[..., Any]) -> Derivative:
    """Matches parameters by name. Other required parameters get the unused gradients, in order."""

    def refuse(message: str, hint: str = "") -> ValueError:
        return forward.source.fault(message, forward.source.definition, hint)

    if any(type_.is_mutable for type_ in forward.tensors.values()):
        raise refuse("PyTorch allows no derivative for a kernel that writes in place")
    if not (isinstance(backward, Declaration) or inspect.isfunction(backward)):
        raise refuse(f"'backward' takes a kernel or a Python function, not {backward!r}")
    inputs, outputs = ([leaf.name for leaf in each] for each in (forward.inputs, forward.outputs))
    floats = [
        name
        for name, type_ in forward.tensors.items()
        if any(ELEMENT_TYPES[dtype].kind == "float" for dtype in type_.dtypes)
    ]
    gradients = [f"grad {name}" for name in outputs if name in floats]
    by_name = {g.replace(" ", "_"): g for g in gradients} | {n: n for n in inputs + outputs}
    parameters = _parameters(backward)
    matched = {by_name.get(name) for name, _, _ in parameters}
    unmatched = [gradient for gradient in gradients if gradient not in matched]
    positional, keywords, is_skipping = [], {}, False
    for name, keyword_only, has_default in parameters:
        value = by_name.get(name)
        if value is None and not has_default:
            if not unmatched:
                message = f"the derivative's parameter '{name}' matches nothing in the kernel"
                raise refuse(message, f"rename it to one of {', '.join(by_name)}")
            value = unmatched.pop(0)
        is_skipping |= value is None
        if value and (keyword_only or is_skipping):
            keywords[name] = value
        elif value:
            positional.append(value)
    results = [name for name in inputs if name in floats]
    if isinstance(backward, Declaration):
        named = [leaf.name.removeprefix("grad_") for leaf in backward.outputs]
        all_have_prefix = all(leaf.name.startswith("grad_") for leaf in backward.outputs)
        if named and all_have_prefix and set(named) <= set(results):
            results = named
        elif len(named) != len(results):
            hint = f"name its outputs {', '.join(f'grad_{name}' for name in results)}"
            raise refuse("the derivative's outputs do not match the float inputs", hint)
    return Derivative(positional, keywords, results)


def _parameters(backward: Declaration | Callable[..., Any]) -> list[tuple[str, bool, bool]]:
    """Returns each parameter's name, whether it is keyword-only, and whether it has a default."""
    if isinstance(backward, Declaration):
        given = (parameter for parameter in backward.parameters if not parameter.is_output)
        return [(e.name, p.keyword_only, p.has_default) for p in given for e in p.leaves]
    return [
        (p.name, p.kind is p.KEYWORD_ONLY, p.default is not p.empty)
        for p in inspect.signature(backward).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
