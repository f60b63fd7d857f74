"""Reads the tuples, strings and numbers of a pickle, without unpickling it.

`pickletools` only decodes the instructions. An instruction that would import a name or call a
function is not run: None stands in for its result.
"""

import pickletools
import warnings
from collections.abc import Iterator
from io import BytesIO

from codegen import limits
from codegen.formats.contents import DamagedModel

_DATA_TYPES = {"int", "int_or_bool", "str", "bytes_or_str"}
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}


def read_plain_data(data: bytes) -> object:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A damaged string may have invalid escapes.
            return _evaluate(data)
    except (ValueError, LookupError):
        raise DamagedModel("its bytecode does not decode") from None


def _instructions(data: bytes) -> Iterator[tuple[pickletools.OpcodeInfo, object]]:
    """Works like `pickletools.genops`, but accepts TorchScript's strings that are not UTF-8."""
    stream = BytesIO(data)
    for _ in range(limits.PICKLE_INSTRUCTIONS):
        opcode = _OPCODES[stream.read(1)]
        if opcode.name == "BINUNICODE":
            size = int.from_bytes(stream.read(4), "little")
            yield opcode, stream.read(size).decode(errors="replace")
        else:
            yield opcode, opcode.arg.reader(stream) if opcode.arg else None
    raise DamagedModel(f"it is past the limit of {limits.PICKLE_INSTRUCTIONS:,} instructions")


def _evaluate(data: bytes) -> object:
    stack: list[object] = []
    marks: list[int] = []
    memo: dict[object, object] = {}
    for opcode, argument in _instructions(data):
        name = opcode.name
        if name.endswith("GET"):
            stack.append(memo[argument])
        elif name.endswith("PUT") or name == "MEMOIZE":
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name == "MARK":
            marks.append(len(stack))
        elif name == "STOP":
            break
        else:
            before, after = opcode.stack_before, opcode.stack_after
            if pickletools.markobject in before:
                start = marks.pop() - before.index(pickletools.markobject)
            else:
                start = len(stack) - len(before)
            if not 0 <= start <= len(stack):
                raise ValueError("stack underflow")
            taken = tuple(stack[start:])
            del stack[start:]
            if "TUPLE" in name:
                stack.append(taken)
            else:
                stack += [argument if kind.name in _DATA_TYPES else None for kind in after]
    return stack[-1]
