"""Finds the dtypes that a model's calls need, from a build's record instead of its kernel files."""

from collections.abc import Sequence

from codegen.model.capabilities import KernelLimits
from codegen.model.kernels import NUMBER_TAGS, Call
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.targets.executorch.dtypes import Dtypes, as_set, kept_dtypes
from codegen.targets.executorch.known_kernels import dtype_rules_of


def dtypes_needed(name: OperatorName, calls: Sequence[Call] | None, built: KernelLimits) -> Dtypes:
    """Returns the dtypes that the calls need from a kernel whose schema is known."""
    rules = dtype_rules_of(name, ())._replace(may_switch_on_scalars=built.switches_on_scalars)
    return as_set(kept_dtypes(FunctionSchema.parse(built.schema), calls, rules))


def dtypes_without_schema(
    name: OperatorName, calls: Sequence[Call] | None, known: Sequence[Call] | None
) -> Dtypes:
    """Returns the dtypes that the calls need, given that a build runs the `known` calls.

    Only a schema says which numbers are Scalars, whose dtype matters. So for a call like a known
    one, this gives the dtypes that any schema needs, and for others all that some schema needs.
    """
    if calls is None:
        return None
    familiar = set(map(_types_of, known or ()))
    rules = dtype_rules_of(name, ())
    schemas = ((c, _schema_of(name, c, has_scalars=_types_of(c) not in familiar)) for c in calls)
    return as_set(kept for call, schema in schemas for kept in kept_dtypes(schema, [call], rules))


def _types_of(call: Call) -> tuple[object, ...]:
    return tuple((value.tag, value.dtypes, value.is_computed) for value in call.stack or ())


def _schema_of(name: OperatorName, call: Call, has_scalars: bool) -> FunctionSchema:
    """Returns a schema that fits the call. With `has_scalars`, each number is a Scalar."""
    stack = call.stack or ()
    arguments = [
        f"{'Scalar' if has_scalars and (v.tag in NUMBER_TAGS or v.is_computed) else 'Tensor'} a{i}"
        for i, v in enumerate(stack)
    ]
    if name.overload.endswith("out") and len(stack) > 1:  # The last slot repeats the out argument.
        arguments[-2:] = ["*", "Tensor(a!) out"]
    return FunctionSchema.parse(f"f({', '.join(arguments)}) -> ()")._replace(name=name)
