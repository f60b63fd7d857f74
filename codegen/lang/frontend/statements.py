"""Lowers the statements of one function, and inlines the @codegen.macro functions it calls."""

import ast
import inspect
from collections.abc import Mapping
from functools import partial

from codegen.diagnostics import InputError, Note
from codegen.lang import ir, limits
from codegen.lang.frontend import hints
from codegen.lang.frontend.arrays import ArrayExpressions, is_array_syntax
from codegen.lang.frontend.builder import ZERO, Builder
from codegen.lang.frontend.inlining import Exit, join_exits
from codegen.lang.frontend.intrinsics import lanes, unrolled
from codegen.lang.frontend.source import FunctionSource, Syntax, assignments_in
from codegen.lang.frontend.values import (
    Aggregate,
    Lowered,
    Macro,
    Static,
    captured,
    described,
    map_numbers,
    prange,
)
from codegen.lang.ir.folding import converted, operation

_RANGES = (range, prange, unrolled, lanes)
_MAX_NOTES = 5  # An error in nested macros keeps this many notes, plus the outermost call.


class Statements(ArrayExpressions):
    """Lowers one function's body. `callers` are the functions that a macro is inlined into."""

    def __init__(
        self,
        builder: Builder,
        source: FunctionSource,
        arguments: dict[str, Lowered],
        callers: tuple[FunctionSource, ...] = (),
    ) -> None:
        super().__init__(builder, source, arguments)
        self.exits: list[Exit] = []
        self._callers = callers
        # For each enclosing loop, the names that are defined at each of its `break`s.
        self._breaks: list[list[set[str]]] = []
        self._variables: dict[str, ir.Var] = {}
        self._parameters = set(arguments)
        self.bounds: list[ir.Expr] = []  # The `n` of each output declared like `int64[<=n]`.
        for name, value in arguments.items():
            if name in source.assignments and isinstance(value, ir.Expr):
                self._assign_name(name, value, source.definition)

    def block(self, statements: list[ast.stmt]) -> bool:
        """Lowers statements up to the first jump, and returns whether control reaches the end."""
        return all(map(self._statement, statements))

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign([ast.Name(name)], value) if is_array_syntax(value):
                self.assign_array(name, value, node)
            case ast.Assign(targets, value):
                result = self.value(value)
                if len(targets) > 1 or isinstance(result, Aggregate):
                    result = self.builder.copied(result)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(ast.Name() as target, annotation, ast.expr() as value):
                number = self.scalar(value)
                if ast.unparse(annotation) == "float":
                    number = converted(number, "float")
                elif ast.unparse(annotation) != number.kind:
                    problem = f"the value is {described(number)}, which does not match this type"
                    raise self.fault(problem, annotation)
                self._assign(target, number)
            case ast.AugAssign(ast.Subscript() as target, sign, value):
                element = self._output_element(target)
                self._store(element, self.binary(sign, self.values([value], [element]), node), node)
            case ast.AugAssign(target, sign, value):
                self._assign(target, self.binary(sign, self.values([target, value]), node))
            case ast.If():
                return self._if(node)
            case ast.For(orelse=[_, *_]) | ast.While(orelse=[_, *_]):
                raise self.fault("'else' on a loop is not supported in a kernel", node)
            case ast.For() if self.is_call_of(node.iter, prange):
                self._parallel_for(node)
            case ast.For() if self.is_call_of(node.iter, unrolled):
                self._for(node).form = "unrolled"
            case ast.For() if self.is_call_of(node.iter, lanes):
                self._for(node).form = "lanes"
            case ast.For():
                self._for(node)
            case ast.While():
                return self._while(node)
            case ast.Break():
                self._breaks[-1].append(set(self.defined))
                self.builder.emit(ir.Jump("break"))
                return False
            case ast.Continue():
                self.builder.emit(ir.Jump("continue"))
                return False
            case ast.Return():
                self._return(node)
                return False
            case ast.Assert(test, message):
                text = self.value(message) if message else Static(ast.unparse(test))
                if not (isinstance(text, Static) and isinstance(text.value, str)):
                    raise self.fault("the message of an assert must be a constant string", node)
                failure = f"{self.source.place(node)}: assertion failed: {text.value}"
                self.builder.check(self.truth(test), failure)
            case ast.Expr(value):
                self.value(value)
            case ast.Pass():
                pass
            case _:
                raise self.unsupported(node)
        return True

    def _assign(self, target: ast.expr, value: Lowered) -> None:
        match target:
            case ast.Name(name):
                self._assign_name(name, self.number(value, target), target)
            case ast.Subscript():
                with self.builder.nested() as block:
                    element = self._output_element(target)
                if ir.has_stores(block):
                    value = self.builder.copied(value)  # Python evaluates the right side first.
                self.builder.emit(*block)
                self._store(element, self.number(value, target), target)
            case ast.Tuple(targets):
                if isinstance(value, Static) and isinstance(value.value, (tuple, list)):
                    value = Aggregate(dict(enumerate(map(captured, value.value))))
                if not (isinstance(value, Aggregate) and len(value.fields) == len(targets)):
                    message = f"cannot unpack {described(value)} into {len(targets)} names"
                    raise self.fault(message, target)
                for each, field in zip(targets, value.fields.values(), strict=True):
                    self._assign(each, field)
            case ast.Attribute():
                raise self.fault("a kernel cannot write to a field of an input", target)
            case _:
                raise self.unsupported(target)

    def _check_kind(self, name: str, kind: ir.NumberKind, node: Syntax) -> None:
        earlier = self._variables.get(name) or self.bound.get(name)
        if earlier and (not isinstance(earlier, ir.Expr) or earlier.kind != kind):
            message = f"'{name}' changes type: it is {described(earlier)}, but is assigned {kind}"
            raise self.fault(message, node, "convert with float() or int(), or start it as 0.0")

    def _assign_name(self, name: str, value: ir.Expr, node: Syntax) -> None:
        self._check_kind(name, value.kind, node)
        self.defined.add(name)
        is_fixed = isinstance(value, ir.Const) or (ir.is_fixed(value) and not self._breaks)
        if is_fixed and self.source.assignments[name] == 1 and name not in self._parameters:
            # Inline the value, so that after `n = len(x)`, `x[i]` in `range(n)` needs no check.
            self.bound[name] = value
            return
        if name not in self._variables:
            self._variables[name] = self.builder.variable(name, value.kind)
        self.bound[name] = self._variables[name]
        self.builder.emit(ir.Assign(self._variables[name], value))

    def _output_element(self, target: ast.Subscript) -> ir.Load:
        element, name = self.subscript(target), ast.unparse(target.value)
        if not isinstance(element, ir.Load) or element.tensor.storage == "table":
            raise self.fault(f"'{name}' is constant, and cannot be written to", target, hints.ARRAY)
        if not element.tensor.is_written:
            hint = "to update it in place, annotate it as a codegen.MutableTensor"
            raise self.fault(f"'{name}' is an input, and cannot be written to", target, hint)
        return element

    def _store(self, element: ir.Load, value: ir.Expr, node: Syntax) -> None:
        if ir.NUMBER_KINDS.index(value.kind) > ir.NUMBER_KINDS.index(element.kind):
            message = f"cannot store {described(value)} in a tensor of {element.kind}"
            hint = f"convert it with {element.kind}()"
            if element.tensor.storage == "local":
                hint += ", or start the array with 0.0"
            raise self.fault(message, node, hint)
        self.builder.emit(ir.Store(element, converted(value, element.kind)))

    def _if(self, node: ast.If) -> bool:
        condition = self.truth(node.test)
        if isinstance(condition, ir.Const):
            return self.block(node.body if condition.value else node.orelse)
        before, blocks, ends = self.defined, [], []
        for branch in (node.body, node.orelse):
            self.defined = set(before)
            with self.builder.nested() as block:
                if self.block(branch):
                    ends.append(self.defined)
            blocks.append(block)
        self.builder.emit(ir.If(condition, blocks[0], blocks[1]))
        return self._continue_from(ends)

    def _continue_from(self, ends: list[set[str]]) -> bool:
        """Keeps the names that every path to here defines. Returns whether there is any path."""
        self.defined = set.intersection(*ends) if ends else set()
        return bool(ends)

    def _while(self, node: ast.While) -> bool:
        before = set(self.defined)
        self._breaks.append([])
        body, condition = self.lower_separately(lambda: self.truth(node.test))
        is_endless = condition == ir.Const(True)
        if condition == ir.Const(False):
            self._breaks.pop()
            self.builder.emit(*body)
            return True
        if body and not is_endless:
            body.append(ir.If(operation("not", "bool", condition), [ir.Jump("break")]))
            condition = ir.Const(True)
        # The loop must hold this very list: `join_exits` appends to it if a macro returns here.
        with self.builder.nested() as whole:
            self.builder.emit(*body)
            self.block(node.body)
        self.builder.emit(ir.While(condition, whole))
        breaks = self._breaks.pop()
        return self._continue_from(breaks if is_endless else [before])

    def _range(self, node: ast.expr) -> list[ir.Expr]:
        if not (isinstance(node, ast.Call) and self.is_call_of(node, *_RANGES)):
            hint = "write 'for i in range(len(x))', and x[i]"
            raise self.fault("a kernel loops only over range()", node, hint)
        if node.keywords or not 1 <= len(node.args) <= 3:
            raise self.fault("range() takes one to three ints", node)
        given = [self.integer(v, node, "an argument of range()") for v in self.values(node.args)]
        start, stop = given[:2] if len(given) > 1 else (ZERO, given[0])
        step = given[2] if len(given) == 3 else ir.Const(1)
        stop, step = self.builder.copy(stop, "stop"), self.builder.copy(step, "step")
        message = f"{self.source.place(node)}: the step of range() is zero"
        self.builder.check(operation("!=", "bool", step, ZERO), message)
        return [start, stop, step]

    def _parallel_for(self, node: ast.For) -> None:
        """Lowers a parallel `prange` loop. Names that are unset before the loop are local to it."""
        outer = self._variables, self.arrays, dict(self.bound)
        self._variables = {n: v for n, v in self._variables.items() if n in self.defined}
        self.arrays = {n: array for n, array in self.arrays.items() if n in self.defined}
        self.bound = {n: value for n, value in self.bound.items() if n in self.defined}
        self._for(node).prange = self.source.position(node)
        self._variables, self.arrays, self.bound = outer

    def _for(self, node: ast.For) -> ir.For:
        start, stop, step = self._range(node.iter)
        if not isinstance(node.target, ast.Name):
            raise self.fault("the target of a loop must be one name", node.target)
        name, before = node.target.id, set(self.defined)
        self._check_kind(name, "int", node.target)
        is_reassigned = name in assignments_in(node.body)
        needs_variable = is_reassigned or name in before
        counter = self.builder.variable(f"next_{name}" if needs_variable else name, "int", True)
        self._breaks.append([])
        with self.builder.loop(counter, start, stop, step) as loop:
            if needs_variable:
                self._assign_name(name, counter, node.target)
            if not is_reassigned:
                self.bound[name] = counter
                self.defined.add(name)
            self.block(node.body)
        self._breaks.pop()
        self.bound[name] = self._variables.get(name, counter)
        self.defined = before  # The loop may not run at all.
        return loop

    def _return(self, node: ast.Return) -> None:
        value = self.value(node.value) if node.value else Static(None)
        if self._callers:
            self.exits.append(Exit(self.builder.block, value, node))
        elif self.bounds:
            if isinstance(value, Static):
                raise self.fault("this must return the length of the bounded output", node)
            length = self.builder.reusable(self.integer(value, node, "a length"), "length")
            for bound in self.bounds:
                ends = operation("<=", "bool", ZERO, length), operation("<=", "bool", length, bound)
                fits = operation("and", "bool", *ends)
                self.builder.check(fits, f"{self.source.place(node)}: the length is out of bounds")
            self.builder.emit(ir.SetLength(length), ir.Jump("return"))
        elif isinstance(value, Static) and value.value is None:
            self.builder.emit(ir.Jump("return"))
        else:
            hint = (
                "write results into a keyword-only tensor; "
                "'return' takes only the length of a bounded output, such as 'int64[<=n]'"
            )
            raise self.fault("a kernel cannot return a value", node, hint)

    def inline(
        self, macro: Macro, call: ast.Call, positional: list[Lowered], named: dict[str, Lowered]
    ) -> Lowered:
        """Emits the body of a macro in place of a call, and returns the macro's result."""
        source, callers = macro.source, (*self._callers, self.source)
        name = source.definition.name
        if source in callers:
            raise self.fault(f"'{name}' calls itself, and recursion is not supported", call)
        if extra := source.definition.args.vararg or source.definition.args.kwarg:
            raise source.fault("a macro cannot take *args or **kwargs", extra)
        self.builder.inlined += 1
        self.builder.files[source.path] = None
        if self.builder.inlined > limits.INLINED_MACROS:
            message = f"this kernel inlines more than the limit of {limits.INLINED_MACROS:,} macros"
            raise self.fault(message, call, "each call is inlined; call once and reuse the result")
        try:
            given = inspect.signature(source.function).bind(*positional, **named).arguments
        except TypeError as error:
            raise self.fault(f"cannot call '{name}': {error}", call) from None
        try:
            return inlined(self.builder, macro, given, callers)
        except InputError as error:
            note = Note(f"in '{name}', inlined here", self.source.position(call))
            raise InputError(
                d._replace(notes=(*d.notes[:_MAX_NOTES], note)) for d in error.diagnostics
            ) from None


def inlined(
    builder: Builder,
    macro: Macro,
    given: Mapping[str, Lowered],
    callers: tuple[FunctionSource, ...] = (),
) -> Lowered:
    """Emits the body of a macro for the given arguments, and returns its result."""
    source = macro.source
    parameters = inspect.signature(source.function).parameters
    arguments = {key: captured(each.default) for key, each in parameters.items()}
    for key, value in given.items():
        # A macro cannot assign to its caller's variables, so a variable needs no copy.
        arguments[key] = map_numbers(value, partial(builder.reusable, name=key))
    with builder.nested() as body:
        inner = Statements(builder, source, arguments, callers or (source,))
        if inner.block(source.definition.body):
            inner.exits.append(Exit(body, Static(None), source.definition))
    return join_exits(builder, source, body, inner.exits)
