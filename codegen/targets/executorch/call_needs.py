"""Finds the dtypes that a model's calls need, from a build's record instead of its kernel files."""

from collections.abc import Sequence

from codegen.model.capabilities import KernelLimits
from codegen.model.kernels import NUMBER_TAGS, Call
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.targets.executorch.dtypes import as_set, kept_dtypes
from codegen.targets.executorch.known_kernels import dtype_rules_of


def limits_for_calls(
    name: OperatorName, calls: Sequence[Call] | None, built: KernelLimits | None = None
) -> KernelLimits:
    """Returns the dtypes that the calls need from the kernel `built`, or else from a swept one."""
    rules = dtype_rules_of(name, ())
    if built and built.schema:
        rules = rules._replace(may_switch_on_scalars=built.switches_on_scalars)
        kept = kept_dtypes(FunctionSchema.parse(built.schema), calls, rules)
    elif calls is None:
        return KernelLimits()
    else:
        kept = tuple(d for c in calls for d in kept_dtypes(_schema_of(name, c), [c], rules))
    return KernelLimits(dtypes=as_set(kept))


def _schema_of(name: OperatorName, call: Call) -> FunctionSchema:
    """Returns a schema in which every number is a Scalar, which errs towards more dtypes."""
    stack = call.stack or ()
    types = (
        "Scalar" if each.tag in NUMBER_TAGS or each.is_computed else "Tensor" for each in stack
    )
    arguments = ", ".join(f"{type_} a{index}" for index, type_ in enumerate(types))
    return FunctionSchema.parse(f"f({arguments}) -> ()")._replace(name=name)
