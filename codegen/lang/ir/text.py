"""Prints the IR. A `!`, as in `+!`, means that C's own operator is proved safe to use there."""

from collections.abc import Iterator

from codegen.lang import ir


def function_text(name: str, function: ir.KernelBody) -> str:
    parameters = ", ".join(map(_parameter, function.parameters))
    return "\n".join([f"kernel {name}({parameters}):", *_block(function.body)])


def _parameter(parameter: ir.Var | ir.TensorVar) -> str:
    if isinstance(parameter, ir.Var):
        return f"{parameter.name}: {parameter.kind}"
    mutable = "mutable " if parameter.is_written else ""
    role = "out " if parameter.is_output else mutable
    leading = ["..."] if parameter.slice else []
    sizes = ", ".join([*leading, *map(_expression, parameter.sizes)])
    return f"{role}{parameter.name}: {parameter.kind}[{sizes}]{'?' if parameter.given else ''}"


def _listed(expressions: tuple[ir.Expr, ...]) -> str:
    return ", ".join(map(_expression, expressions))


def _expression(expression: ir.Expr) -> str:
    match expression:
        case ir.Const(value):
            return repr(value)
        case ir.Var(name):
            return name
        case ir.Load(tensor, indices):
            return f"{tensor.name}[{_listed(indices)}]"
        case ir.Op(name, (left, right)) if name in ("and", "or") or not name[0].isalpha():
            sign = f"{name}!" if expression.is_native else name
            return f"({_expression(left)} {sign} {_expression(right)})"
    return f"{expression.name}({_listed(expression.operands)})"


def _reducing(reductions: dict[ir.Var, str]) -> str:
    return "".join(f", reducing {each.name} by {name}" for each, name in reductions.items())


def _block(block: ir.Block) -> Iterator[str]:
    lines = [line for statement in block for line in _statement(statement)]
    return ("    " + line for line in lines or ["pass"])


def _statement(statement: ir.Statement) -> list[str]:
    match statement:
        case ir.Assign(target, value):
            return [f"{target.name}: {target.kind} = {_expression(value)}"]
        case ir.Store(element, value):
            return [f"{_expression(element)} = {_expression(value)}"]
        case ir.Fill(tensor, value):
            return [f"{tensor.name}[:] = {_expression(value)}"]
        case ir.SetLength(value):
            return [f"length = {_expression(value)}"]
        case ir.Check(condition, message):
            return [f"check {_expression(condition)}, {message!r}"]
        case ir.If(condition, body, otherwise):
            rest = ["else:", *_block(otherwise)] if otherwise else []
            return [f"if {_expression(condition)}:", *_block(body), *rest]
        case ir.For(counter, start, stop, step, body, prange, reductions):
            span = f"{'prange' if prange else 'range'}({_listed((start, stop, step))})"
            notes = _reducing(reductions) + (", independent" if statement.is_independent else "")
            return [f"for {counter.name} in {span}{notes}:", *_block(body)]
        case ir.Parallel(first, end, start, stop, step, _, body, reductions):
            span = f"pieces({_listed((start, stop, step))}){_reducing(reductions)}"
            return [f"parallel {first.name}, {end.name} in {span}:", *_block(body)]
        case ir.While(condition, body):
            return [f"while {_expression(condition)}:", *_block(body)]
        case ir.Inlined(label, body):
            return [f"block {label}:", *_block(body)]
        case ir.Leave(label):
            return [f"leave {label}"]
    return [statement.word]
