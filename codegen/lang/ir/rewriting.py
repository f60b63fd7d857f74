"""Helpers for passes: functions that return rewritten copies of IR, and predicates on loops."""

from collections.abc import Callable, Mapping, Set
from dataclasses import replace
from operator import is_not
from typing import Any

from codegen.lang import ir

Change = Callable[[ir.Expr], ir.Expr]
_MIN_VECTOR_ITERATIONS = 16


def map_expression(expression: ir.Expr, change: Change) -> ir.Expr:
    """Returns the expression with `change` applied to every node, from the leaves up."""
    # Most nodes do not change, and copying them would take most of a pass's time.
    if isinstance(expression, ir.Op):
        operands = tuple([map_expression(operand, change) for operand in expression.operands])
        if any(map(is_not, operands, expression.operands)):
            expression = ir.Op(expression.name, operands, expression.kind, expression.is_native)
    elif isinstance(expression, ir.Load):
        indices = tuple([map_expression(index, change) for index in expression.indices])
        if any(map(is_not, indices, expression.indices)):
            expression = ir.Load(expression.tensor, indices)
    return change(expression)


def substituted(expression: ir.Expr, values: Mapping[ir.Expr, ir.Expr]) -> ir.Expr:
    return map_expression(expression, lambda part: values.get(part, part))


def with_blocks(statement: ir.Statement, rewrite: Callable[[ir.Block], ir.Block]) -> ir.Statement:
    if isinstance(statement, ir.If):
        return ir.If(statement.condition, rewrite(statement.body), rewrite(statement.otherwise))
    if isinstance(statement, ir.Compound):
        return replace(statement, body=rewrite(statement.body))
    return statement


def rewritten(block: ir.Block, rewrite: Callable[[ir.Statement], ir.Block]) -> ir.Block:
    """Returns the block with `rewrite` applied to every statement, nested statements first."""
    done = (with_blocks(statement, lambda inner: rewritten(inner, rewrite)) for statement in block)
    return [new for statement in done for new in rewrite(statement)]


def with_expressions(statement: ir.Statement, change: Change) -> ir.Statement:
    """Returns the statement with `change` applied to its own expressions, including its target."""
    return with_whole_expressions(statement, lambda value: map_expression(value, change))


def with_whole_expressions(statement: ir.Statement, change: Change) -> ir.Statement:
    """Like `with_expressions`, but `change` gets each expression once, and not its parts."""
    fields = vars(statement).items()
    changed: dict[str, Any] = {
        name: change(value) if isinstance(value, ir.Expr) else value for name, value in fields
    }
    return type(statement)(**changed)


def with_all_expressions(block: ir.Block, change: Change) -> ir.Block:
    return rewritten(block, lambda statement: [with_expressions(statement, change)])


def is_simple_loop(loop: ir.For) -> bool:
    """Returns whether a loop is innermost, steps by one, and has no jumps and no checks."""
    if loop.step != ir.Const(1) or ir.has_loops(loop.body) or ir.jumps_out_of(loop.body):
        return False
    return not any(isinstance(each, ir.Check) for each in ir.statements_in(loop.body))


def is_short(loop: ir.For) -> bool:
    """Returns whether a loop is known to have too few iterations to be worth vectorising."""
    match loop.start, loop.stop:
        case ir.Const(start), ir.Const(stop):
            return stop - start < _MIN_VECTOR_ITERATIONS
    return False


def is_invariant(value: ir.Expr, changing: Set[ir.Var | ir.TensorVar]) -> bool:
    """Returns whether a value reads none of the variables and tensors in `changing`."""
    for part in ir.subexpressions(value):
        read = (part.tensor, part.tensor.slice) if isinstance(part, ir.Load) else (part,)
        if not isinstance(part, ir.Op) and any(each in changing for each in read):
            return False
    return True


class LoopCopier:
    """Copies loops. A copy's local variables and labels are renamed, so the two do not clash."""

    def __init__(self, function: ir.KernelBody) -> None:
        self._names, self._uses = function.names, ir.use_counts(function.body)

    def copy_of(self, loop: ir.For, original: ir.For) -> ir.For:
        """Returns a renamed copy of `loop`, which is a rewrite of the kernel's loop `original`."""
        new_name, inside = self._names.new, ir.use_counts(original.body)
        written = ir.written_in(original.body)
        statements = list(ir.statements_in(loop.body))
        variables, arrays = dict[ir.Expr, ir.Expr](), dict[ir.TensorVar, ir.TensorVar]()
        own = [each for each, n in inside.items() if n == self._uses[each] and each in written]
        for each in own:
            if isinstance(each, ir.Var) and not each.is_fixed:
                variables[each] = replace(each, name=new_name(each.name))
            elif isinstance(each, ir.TensorVar) and each.storage == "local":
                arrays[each] = replace(each, name=new_name(each.name))
        labels = {s.label: new_name(s.label) for s in statements if isinstance(s, ir.Inlined)}

        def change(value: ir.Expr) -> ir.Expr:
            if isinstance(value, ir.Load):
                return replace(value, tensor=arrays.get(value.tensor, value.tensor))
            return variables.get(value, value) if isinstance(value, ir.Var) else value

        def rewrite(statement: ir.Statement) -> ir.Block:
            if isinstance(statement, (ir.Inlined, ir.Leave)):
                return [replace(statement, label=labels.get(statement.label, statement.label))]
            if isinstance(statement, ir.Fill):
                statement = ir.Fill(arrays.get(statement.tensor, statement.tensor), statement.value)
            return [with_expressions(statement, change)]

        return replace(loop, body=rewritten(loop.body, rewrite))
