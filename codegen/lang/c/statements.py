"""Prints the IR as the lines of a C function, which returns nonzero if a check fails."""

from collections.abc import Mapping
from textwrap import wrap

from codegen.cpp.literals import comment
from codegen.lang import ir
from codegen.lang.analysis.scopes import Scopes
from codegen.lang.c.expressions import Binding
from codegen.lang.c.registers import constants_in
from codegen.lang.c.vectors import VectorPrinter


class FunctionPrinter(VectorPrinter):
    def __init__(
        self, body: ir.Block, dtypes: Mapping[ir.TensorVar, str], real: str, can_fail: bool
    ) -> None:
        """With `can_fail` the function returns an int, and otherwise nothing."""
        super().__init__(body, dtypes, real)
        self._scopes, self._labels = Scopes(body), dict[str, str]()
        statements = list(ir.statements_in(body))
        read = (part for each in statements for part in ir.read_by(each))
        self._read = {(p.tensor, constants_in(p.indices)) for p in read if isinstance(p, ir.Load)}
        values = [(each.target, each.value) for each in ir.assignments_in(body)]
        values += [(each.counter, each.start) for each in statements if isinstance(each, ir.For)]
        wide = {variable for variable, value in values if getattr(value, "name", "") != "narrow"}
        self.narrow = {variable for variable, _ in values} - wide
        self.lines = self._block(body) + ["return 0;"] * can_fail

    def _block(self, block: ir.Block) -> list[str]:
        lines = []
        for statement in block:
            if isinstance(statement, ir.For) and statement.counter in self.registers.lane_counts:
                self.lane = statement.counter
                lines += self._block(statement.body)
                self.lane = None
                continue
            prefix = ""
            for variable in self._scopes.declared_at(statement):
                if isinstance(statement, ir.Assign) and statement.target is variable:
                    prefix = f"{self.type_of(variable)} "
                else:
                    lines += self._declaration(variable)
            first, *rest = self._statement(statement)
            lines += [prefix + first, *rest]
        return lines

    def _declaration(self, each: ir.Var | ir.TensorVar) -> list[str]:
        type_, name = self.type_of(each), self.name(each)
        if isinstance(each, ir.Var):
            return [f"{type_} {name} = {'{0}' if each in self.registers.widths else '0'};"]
        if each not in self.registers.elements:
            sizes = "".join(f"[{self.text(size)}]" for size in each.sizes)
            is_read = any(array is each for array, _ in self._read)
            return [f"{type_} {name}{sizes};", *[f"(void){name};"] * (not is_read)]
        names = {at: self.element_name(each, at) for at in self.registers.elements[each]}
        lines = wrap(f"{type_} {', '.join(names.values())};", 80, subsequent_indent="    ")
        return lines + [f"(void){n};" for at, n in names.items() if (each, at) not in self._read]

    def _braced(self, head: str, block: ir.Block) -> list[str]:
        return [f"{head} {{".lstrip(), *(f"  {line}" for line in self._block(block)), "}"]

    def _statement(self, statement: ir.Statement) -> list[str]:
        match statement:
            case ir.Assign(target, value) | ir.Store(target, value) if self.lane:
                return self.vector_assignment(target, value)
            case ir.Assign(target, value):
                return [f"{self.name(target)} = {self.text(value)};"]
            case ir.Store(target, value):
                place = self.element(target)
                return [f"{place.text} = {self.code(value).cast(place.type).text};"]
            case ir.Check(condition, message):
                test = self.code(condition).within(Binding.PRIMARY)
                return [f"if (!{test}) return 1;  // {comment(message)}"]
            case ir.If(condition, body, otherwise):
                lines = self._braced(f"if ({self.text(condition)})", body)
                return lines[:-1] + self._braced("} else", otherwise) if otherwise else lines
            case ir.For():
                return self._braced(self._loop_head(statement), statement.body)
            case ir.While(condition, body):
                return self._braced(f"while ({self.text(condition)})", body)
            case ir.Inlined(label, body):
                self._labels[label] = name = self.names.new(label)  # Unrolling repeats a label.
                is_used = label in ir.jumps_out_of(body)
                return self._braced("", body) + [f"{name}:;"] * is_used
            case ir.Leave(label):
                return [f"goto {self._labels[label]};"]
        assert isinstance(statement, ir.Jump)
        return [f"{statement.word};"]

    def _loop_head(self, loop: ir.For) -> str:
        name = self.name(loop.counter)
        stop, step = (self.code(each).within(Binding.SUM) for each in (loop.stop, loop.step))
        condition = f"{step} > 0 ? {name} < {stop} : {name} > {stop}"
        if isinstance(loop.step, ir.Const):
            condition = f"{name} {'<' if loop.step.value > 0 else '>'} {stop}"
        advance = f"{name} += {step}"
        if step in ("1", "-1"):
            advance = f"++{name}" if step == "1" else f"--{name}"
        elif not loop.cannot_overflow:
            advance = f"{name} = py_advance({name}, {stop}, {step})"
        start = f"{self.type_of(loop.counter)} {name} = {self.text(loop.start)}"
        return f"for ({start}; {condition}; {advance})"
