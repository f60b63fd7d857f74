"""Checks every path through a method: values are set before use, and weights are not written."""

from codegen.diagnostics import quoted
from codegen.model.program import JumpIfFalse
from codegen.targets.executorch.direct.analysis import Analysis
from codegen.targets.executorch.direct.prim_ops import NUMBER_OF_TAG, VIEW
from codegen.targets.executorch.direct.refusals import CannotCompile, damaged


def check_flow(analysis: Analysis) -> None:
    set_by_steps = {step.sets for step in analysis.steps}
    if not set_by_steps.isdisjoint(analysis.method.inputs):
        raise damaged("an instruction replaces an input")
    views = {step.sets for step in analysis.steps if step.name == VIEW}
    if any(step.sets in views and step.name != VIEW for step in analysis.steps):
        raise CannotCompile("a tensor is both a view and the target of a move")
    _check_set_before_use(analysis)
    _check_weights_are_not_written(analysis)


def _successors(analysis: Analysis, index: int) -> list[int]:
    """Returns the steps that can run after a step."""
    jump = analysis.steps[index].instruction
    if not isinstance(jump, JumpIfFalse):
        return [index + 1]
    if jump.condition in analysis.variables or analysis.is_tensor(jump.condition):
        return [jump.destination, index + 1]
    return [index + 1 if analysis.values[jump.condition].number else jump.destination]


def _check_set_before_use(analysis: Analysis) -> None:
    """Refuses a method that may read a value before an instruction sets it."""
    # Only two kinds start unset: aliases of tensors, and numbers stored with another type or None.
    steps, values = analysis.steps, analysis.values
    retyped = [i for i, n in analysis.variables.items() if NUMBER_OF_TAG.get(values[i].tag) != n]
    bits = {index: 1 << place for place, index in enumerate([*analysis.aliases, *retyped])}
    is_set = {0: 0}  # For each reachable step, a bit for each value that is set on all paths.
    pending = [0]
    while pending:
        index = pending.pop()
        if index < len(steps):
            target = steps[index].sets
            after = is_set[index] | (0 if target is None else bits.get(target, 0))
            for successor in _successors(analysis, index):
                merged = is_set.get(successor, after) & after
                if is_set.get(successor) != merged:
                    is_set[successor] = merged
                    pending.append(successor)
    for index, known in sorted(is_set.items()):
        is_end = index == len(steps)
        used = analysis.method.outputs if is_end else steps[index].reads
        for value in used:
            if bits.get(value, 0) & ~known:
                user = "an output" if is_end else f"call {index}, {quoted(steps[index].name)},"
                raise CannotCompile(f"{user} may use value {value} before an instruction sets it")


def _check_weights_are_not_written(analysis: Analysis) -> None:
    aliases: dict[int, list[int]] = {}
    for step in analysis.steps:
        if step.sets is not None:
            for source in step.aliased:
                aliases.setdefault(source, []).append(step.sets)
    pending = [
        index
        for index, value in enumerate(analysis.values)
        if value.tensor and value.tensor.data and not value.tensor.allocation
    ]
    constant = set()
    while pending:
        if (index := pending.pop()) not in constant:
            constant.add(index)
            pending += aliases.get(index, ())
    if not constant.isdisjoint(analysis.method.inputs):
        raise damaged("an input is stored as a constant")
    for index, step in enumerate(analysis.steps):
        if not constant.isdisjoint(step.overwrites):
            raise CannotCompile(f"call {index}, {quoted(step.name)}, may write to the weights")
