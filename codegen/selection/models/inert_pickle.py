"""Reads the tuples, strings and numbers of a pickle, without unpickling it.

`pickletools` only decodes instructions. Those that would import or call yield None here.
"""

from __future__ import annotations

import pickletools
import warnings

from codegen.selection.models.contents import DamagedModel

_DATA_TYPES = {"int", "int_or_bool", "str", "bytes_or_str"}
_SHORT_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


def read_plain_data(data: bytes) -> object:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of bad escapes in a damaged string.
            return _evaluate(data)
    except (ValueError, LookupError):
        raise DamagedModel("its bytecode does not decode") from None


def _evaluate(data: bytes) -> object:
    stack: list[object] = []
    marks: list[int] = []
    memo: dict[object, object] = {}
    for opcode, argument, _ in pickletools.genops(data):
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
            if name == "TUPLE" or name in _SHORT_TUPLES:
                stack.append(taken)
            else:
                stack += [argument if kind.name in _DATA_TYPES else None for kind in after]
    return stack[-1]
