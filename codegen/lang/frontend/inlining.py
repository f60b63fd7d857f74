"""Joins the `return` statements of an inlined @codegen.macro function into one value."""

import ast
from typing import NamedTuple

from codegen.lang import ir
from codegen.lang.frontend.builder import Builder
from codegen.lang.frontend.source import FunctionSource
from codegen.lang.frontend.values import Aggregate, Lowered, Static, described
from codegen.lang.ir.folding import converted, widest


class Exit(NamedTuple):
    """A `return` of a macro, or the end of its body."""

    block: ir.Block  # The block that ends with this exit.
    value: Lowered
    node: ast.stmt


def join_exits(
    builder: Builder, source: FunctionSource, body: ir.Block, exits: list[Exit]
) -> Lowered:
    """Emits the macro's body, and returns its result."""
    if not exits or (len(exits) == 1 and exits[0].block is body):
        builder.emit(*body)
        return exits[0].value if exits else Static(None)
    name = source.definition.name
    result = _joined(builder, source, exits, [each.value for each in exits])
    # Call this after `_joined`, which may append an assignment after a final `if`.
    tails = _tail_blocks(body)
    early = [each.block for each in exits if not any(each.block is tail for tail in tails)]
    label = builder.names.new(f"end_of_{name}")
    for block in early:
        block.append(ir.Leave(label))
    builder.emit(*([ir.Inlined(label, body)] if early else body))
    return result


def _tail_blocks(block: ir.Block) -> list[ir.Block]:
    """Returns the blocks whose end is also the end of the macro."""
    last = block[-1] if block else None
    if isinstance(last, ir.If):
        return [block, *_tail_blocks(last.body), *_tail_blocks(last.otherwise)]
    return [block]


def _joined(
    builder: Builder, source: FunctionSource, exits: list[Exit], values: list[Lowered]
) -> Lowered:
    """Merges the returned values. Numbers go into a variable that each exit's block assigns."""
    first = values[0]
    if isinstance(first, (Static, ir.TensorVar)) and all(value == first for value in values):
        return first
    records = [value for value in values if isinstance(value, Aggregate)]
    if len(records) == len(values) and len({tuple(record.fields) for record in records}) == 1:
        fields = {
            key: _joined(builder, source, exits, [record.fields[key] for record in records])
            for key in records[0].fields
        }
        return Aggregate(fields, records[0].is_sequence)
    numbers = [v for v in values if isinstance(v, ir.Expr)]
    if len(numbers) < len(values):
        index = next((i for i, v in enumerate(values) if described(v) != described(first)), -1)
        message = f"this returns {described(values[index])}, but another returns {described(first)}"
        raise source.fault(message, exits[index].node, "return the same type on every path")
    result = builder.variable(source.definition.name, widest(*(n.kind for n in numbers)))
    for each, number in zip(exits, numbers, strict=True):
        each.block.append(ir.Assign(result, converted(number, result.kind)))
    return result
