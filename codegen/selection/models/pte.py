"""ExecuTorch programs."""

from __future__ import annotations

from codegen.selection.models.contents import Contents, operator_name
from codegen.selection.models.flatbuffer import Buffer, Table

# Field numbers, as TABLE_FIELD. A union takes two: its tag, then its value.
_PROGRAM_PLANS, _PROGRAM_CONSTANTS, _PROGRAM_DELEGATE_DATA, _PROGRAM_SEGMENTS = 1, 2, 3, 4
_PLAN_OPERATORS, _PLAN_DELEGATES = 6, 7


def read_pte(buffer: Buffer) -> Contents:
    program = buffer.root
    _check_whole(buffer, program)
    plans = program.tables(_PROGRAM_PLANS)
    operators = [op for plan in plans for op in plan.tables(_PLAN_OPERATORS)]
    delegates = {delegate.string(0) for plan in plans for delegate in plan.tables(_PLAN_DELEGATES)}
    return Contents(
        [operator_name(op.string(0), op.string(1)) for op in operators], sorted(delegates)
    )


def _check_whole(buffer: Buffer, program: Table) -> None:
    """Shows a file that is cut off in its weights, without reading them."""
    for field in (_PROGRAM_CONSTANTS, _PROGRAM_DELEGATE_DATA):
        for inline in program.tables(field):
            inline.extent(0)
    if buffer.data[8:12] == b"eh00":
        program_size, segments_start = buffer.number("Q", 16), buffer.number("Q", 24)
        buffer.require(0, program_size)
        for segment in program.tables(_PROGRAM_SEGMENTS):
            if size := segment.number(1, "Q"):
                buffer.require(segments_start + segment.number(0, "Q"), size)
