"""Decides whether the stable ABI supports an operator, in every torch from `--oldest-torch` on."""

from codegen.cpp import stable
from codegen.cpp.signatures import unsupported
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.model.types import BaseType
from codegen.runtimes import Release, aten_change, release_text

WITH_GENERATORS: Release = (2, 13)  # The first release whose stable ABI can pass a Generator.
_NEEDS_GENERATORS = f"Generator arguments need --oldest-torch {release_text(WITH_GENERATORS)}"
# What to call instead of some ATen operators that take a Scalar. `a` and `b` are tensors.
WORKAROUNDS = {
    "add": "torch::stable::subtract(a, b, -1.0)",
    "add_": "torch::stable::copy_(a, torch::stable::subtract(a, b, -1.0))",
    "sub": "torch::stable::subtract(a, b)",
    "sub_": "torch::stable::copy_(a, torch::stable::subtract(a, b))",
    "full": "torch::stable::full(size, value, dtype)",
    "full_like": "torch::stable::fill_(torch::stable::empty_like(a), value)",
    "new_full": "torch::stable::fill_(torch::stable::new_empty(a, size), value)",
    "fill_": "torch::stable::fill_(a, value)",
}


def why_not_callable(schema: FunctionSchema, oldest: Release) -> str:
    """Returns why the stable ABI cannot call an ATen operator, or "" if it can."""
    if problem := _types_problem(schema):
        return problem
    generators = (a for a in schema.arguments if a.type.base is BaseType.GENERATOR)
    if oldest < WITH_GENERATORS and any(a.type.shape != "?" for a in generators):
        return _NEEDS_GENERATORS
    results = [stable.result_type(result) for result in schema.returns]
    if results != results[::-1]:
        return "libtorch converts results in reverse order, which fails for these result types"
    if (added := aten_change("added", schema)) and added > oldest:
        return f"torch added this schema in {release_text(added)}; raise --oldest-torch to match"
    return ""


def why_not_implementable(schema: FunctionSchema, oldest: Release) -> str:
    """Returns why a custom operator cannot have a kernel in the stable ABI, or "" if it can."""
    bases = {item.type.base for item in (*schema.arguments, *schema.returns)}
    if BaseType.GENERATOR in bases and oldest < WITH_GENERATORS:
        return _NEEDS_GENERATORS
    if BaseType.SCALAR in bases:
        return f"{_types_problem(schema)}; use 'int' or 'float' instead"
    return _types_problem(schema)


def workaround(name: OperatorName, *, has_overloads: bool) -> str:
    """Returns what to write in place of an ATen operator that cannot be called."""
    if call := WORKAROUNDS.get(name.name):
        limit = "only for floating-point tensors" if "subtract" in call else "'value' is a double"
        return f"include <torch/csrc/stable/ops.h>, and write {call}; {limit}"
    hint = "call it in Python and pass the result to your operator, or build without the stable ABI"
    return "" if has_overloads else f"no overload is callable: {hint}"


def _types_problem(schema: FunctionSchema) -> str:
    problems = dict.fromkeys(unsupported(schema, stable.parameter_type, stable.result_type))
    return f"the stable ABI cannot {' or '.join(problems)}" if problems else ""
