"""Reads the test cases that a .bpte bundles with its program."""

from typing import NamedTuple

from codegen.formats.contents import DamagedModel
from codegen.formats.flatbuffer import Buffer, Table

IDENTIFIER = b"BP08"
# Field numbers in ExecuTorch's bundled_program_schema.fbs.
_BUNDLE_SUITES, _SUITE_METHOD, _SUITE_CASES, _CASE_INPUTS, _CASE_OUTPUTS = 1, 0, 1, 0, 1
_TENSOR_DTYPE, _TENSOR_SIZES, _TENSOR_DATA, _TENSOR_DIM_ORDER = 0, 1, 2, 3
_TENSOR_TAG = 1


class BundledTensor(NamedTuple):
    dtype: int
    sizes: tuple[int, ...]
    dim_order: tuple[int, ...]
    data: bytes


class BundledCase(NamedTuple):
    """Has only the values that are tensors."""

    inputs: list[BundledTensor]
    outputs: list[BundledTensor]


def bundled_cases(bundle: Buffer, method: str) -> list[BundledCase]:
    """Raises DamagedModel."""

    def tensors(case: Table, field: int) -> list[BundledTensor]:
        values = (each for each in case.tables(field) if each.number(0, "B") == _TENSOR_TAG)
        return [_tensor(bundle, each.table(1)) for each in values]

    return [
        BundledCase(tensors(case, _CASE_INPUTS), tensors(case, _CASE_OUTPUTS))
        for suite in bundle.root.tables(_BUNDLE_SUITES)
        if suite.string(_SUITE_METHOD) == method
        for case in suite.tables(_SUITE_CASES)
    ]


def _tensor(bundle: Buffer, table: Table) -> BundledTensor:
    sizes, order = table.numbers(_TENSOR_SIZES, "i"), table.numbers(_TENSOR_DIM_ORDER, "B")
    if min(sizes, default=0) < 0 or sorted(order) != list(range(len(sizes))):
        raise DamagedModel("a tensor of a test case has an invalid shape")
    data = bytes(bundle.part(*table.extent(_TENSOR_DATA)).data)
    return BundledTensor(table.number(_TENSOR_DTYPE, "B"), sizes, order, data)
