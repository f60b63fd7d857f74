"""Reads lite-interpreter models that were saved as a flatbuffer."""

from codegen.formats.contents import ModelContents, ModelFile, lite_contents, operator_name
from codegen.formats.flatbuffer import mapped

# Field numbers in PyTorch's mobile_bytecode.fbs, named _<table>_<field>.
_MODULE_VALUES, _MODULE_STORAGE, _MODULE_OPERATOR_VERSION = 4, 6, 10
_FUNCTION_NAME, _FUNCTION_OPERATORS, _OPERATOR_COUNT = 0, 2, 2
_FUNCTION_TAG = 16  # An IValue is a function if its field 0 has this tag. Field 1 is the content.


def read_lite_flatbuffer(file: ModelFile) -> ModelContents:
    module = mapped(file.stream).root
    for storage in module.tables(_MODULE_STORAGE):
        storage.extent(0)  # Detects a file that is truncated within its weights.
    values = module.tables(_MODULE_VALUES)
    functions = [value.table(1) for value in values if value.number(0, "B") == _FUNCTION_TAG]
    names, calls = [], []
    for function in functions:
        names.append(function.string(_FUNCTION_NAME))
        for op in function.tables(_FUNCTION_OPERATORS):
            count = op.number(_OPERATOR_COUNT, "i", default=-1)
            calls.append((names[-1], operator_name(op.string(0), op.string(1)), count))
    return lite_contents(calls, names, module.number(_MODULE_OPERATOR_VERSION, "I"))
