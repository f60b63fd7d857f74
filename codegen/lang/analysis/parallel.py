"""Finds the loops over `prange` whose iterations plainly depend on each other."""

from __future__ import annotations

from codegen.lang import ir


def why_not_parallel(loop: ir.For, outer: set[ir.TensorVar], has_exit: bool) -> str:
    """`outer` has the tensors and arrays that exist before it. `has_exit` is for a macro's."""
    if not (isinstance(loop.step, ir.Const) and loop.step.value > 0):
        return "the step of a prange must be a positive constant"
    if has_exit or any(jump != "continue" for jump in ir.jumps_out_of(loop.body)):
        return "'break' and 'return' cannot leave a prange"
    for tensor in ir.written_in(loop.body) & outer:
        if isinstance(tensor, ir.TensorVar) and tensor.storage == "local":
            return f"the threads of this prange would share the array '{tensor.name}'"
    varying: set[object] = {loop.counter}
    while True:
        count, shared = len(varying), _same_stores(loop.body, varying, is_conditional=False)
        if len(varying) == count:
            return (
                f"each iteration of this prange writes one element of '{shared[0]}'"
                if shared
                else ""
            )


def _same_stores(block: ir.Block, varying: set[object], is_conditional: bool) -> list[str]:
    """Returns the tensors that all iterations write at one place. Adds to `varying`."""
    found = []
    for statement in block:
        parts = ir.read_by(statement)
        if isinstance(statement, ir.Store) and statement.target.tensor.storage != "local":
            parts = [part for index in statement.target.indices for part in ir.parts_of(index)]
        varies = is_conditional or any(
            (part.tensor if isinstance(part, ir.Load) else part) in varying for part in parts
        )
        match statement:
            case ir.Assign(target) | ir.For(target) if varies:
                varying.add(target)
            case ir.Store(ir.Load(tensor)) | ir.Fill(tensor) if tensor.storage == "local":
                varying.update([tensor] if varies else [])
            case ir.Store(ir.Load(tensor)) if not varies:
                found.append(tensor.name)
        for inner in ir.blocks_of(statement):
            found += _same_stores(
                inner,
                varying,
                varies if isinstance(statement, (ir.If, ir.While)) else is_conditional,
            )
        is_conditional |= varies and bool(ir.jumps_out_of([statement]))
    return found
