"""Reads the sweep's records of the dtypes that ExecuTorch's kernels switch on."""

from functools import cache
from typing import NamedTuple

from codegen import FunctionSchema
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import Call, LibraryKernel, StackValue, ValueTag
from codegen.runtimes import data_rows
from codegen.targets.executorch.dtype_labels import LabelUser
from codegen.targets.executorch.dtypes import kept_dtypes
from codegen.targets.executorch.known_kernels import dtype_rules_of
from tests.support.environment import ROOT


class Record(NamedTuple):
    operator: str
    slots: str  # The call's tensors and scalars, such as "Float scalar:int out:Float".
    kernel: str
    switched_on: dict  # The names of the dtypes that the kernel switched on, by label.


def records():
    for line in (ROOT / "tests/unit/targets/dtype_records.txt").read_text().splitlines():
        if not line.startswith("#"):
            operator, kernel, slots, labels = line.split(" | ")
            pairs = (item.rsplit("=", 1) for item in labels.strip("-").split())
            switched_on = {label: dtypes.split(",") for label, dtypes in pairs}
            yield Record(operator, slots, f"torch::executor::{kernel}", switched_on)


@cache
def _first_swept_kernels():
    return dict(row[:2] for row in data_rows("swept_kernels"))


def user_of(name, slots, kernel=None):
    """Returns an operator with the dtypes that it keeps for one call, written as in a record."""
    name = name if "::" in name else f"aten::{name}"
    kernel = kernel or _first_swept_kernels().get(name, "my::f")
    arguments, stack = [], []
    for number, slot in enumerate(slots.split()):
        role, _, kind = slot.rpartition(":")
        if role == "scalar":
            tag = ValueTag.INT if kind == "computed" else ValueTag[kind.upper()]
            arguments.append(f"Scalar a{number}")
            stack.append(StackValue(tag, is_computed=kind == "computed"))
        else:
            star = "*, " if role and "*" not in "".join(arguments) else ""
            arguments.append(f"{star}Tensor{'(a!)' if role else ''} a{number}")
            dtypes = frozenset(ScalarType[each] for each in kind.split("+"))
            stack.append(StackValue(ValueTag.TENSOR, dtypes))
    schema = FunctionSchema.parse(f"{name}({', '.join(arguments)}) -> ()")
    rules = dtype_rules_of(schema.name, [LibraryKernel(kernel, None, None)])
    kept = kept_dtypes(schema, [Call((), tuple(stack))], rules)
    return LabelUser(schema.name, kept, rules.extra_stems)
