"""Prints each instruction as a step: a C++ function that `Frame::run` in DirectFrame.h calls."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegen.cpp.executorch import signature_of
from codegen.cpp.identifiers import split_namespace
from codegen.cpp.literals import comment
from codegen.cpp.signatures import kernel_path
from codegen.diagnostics import quoted
from codegen.model.dtypes import ScalarType
from codegen.model.program import DelegateCall, JumpIfFalse, KernelCall, Move
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.targets.executorch.direct import prim_ops
from codegen.targets.executorch.direct.analysis import OTHER_VERSION, Analysis, Step
from codegen.targets.executorch.direct.arguments import BOOL, INT, INT_LIST, Arguments, WrongType
from codegen.targets.executorch.direct.prim_ops import Number
from codegen.targets.executorch.direct.refusals import CannotCompile, damaged, within
from codegen.targets.executorch.direct.tensor_table import TensorTable

_LINE_LENGTH = 98
_NO_OPERATOR = OperatorName("", "")


class StepRow(NamedTuple):
    operator: OperatorName
    index: int  # type: ignore[assignment]
    title: str
    parameters: str
    lines: list[str]


class KernelRow(NamedTuple):
    name: str
    function_type: str
    path: str


KernelRows = dict[tuple[str, OperatorName], KernelRow]  # By the kernel's name and its operator.


class StepWriter:
    """Prints the steps of one method, and adds the kernels that they call to `kernels`."""

    def __init__(self, analysis: Analysis, tensors: TensorTable, kernels: KernelRows) -> None:
        self._analysis, self._tensors, self._kernels = analysis, tensors, kernels

    def rows(self) -> Iterator[StepRow]:
        for index, step in enumerate(self._analysis.steps):
            arguments = Arguments(self._analysis, self._tensors)
            with within(f"call {index}, {quoted(step.name)}"):
                try:
                    statements = list(self._statements(step, arguments))
                except WrongType:
                    self._analysis.refuse_symbolic_inputs(step.reads)
                    raise damaged("an operand has the wrong type") from None
            lines = [*arguments.declarations.values(), *statements]
            call = step.instruction
            operator = call.operator if isinstance(call, KernelCall) else _NO_OPERATOR
            yield StepRow(operator, index, comment(step.name), _parameters(lines), lines)

    def _statements(self, step: Step, arguments: Arguments) -> Iterator[str]:
        match step.instruction:
            case KernelCall() as call if step.kernel:
                yield from self._kernel_call(step, call, arguments)
            case KernelCall() as call:
                yield self._prim_op(call, arguments)
            case DelegateCall() as call:
                yield from self._delegate_call(call, arguments)
            case Move(source, target) if self._analysis.is_tensor(source):
                yield f"{arguments.tensor(target)} = {arguments.tensor(source)};"
            case Move(source, target) if step.sets is not None:
                number = self._analysis.number(source)
                yield self._set_number(target, number, arguments.number(source))
            case Move(source, target) if not all(map(self._analysis.is_none, (source, target))):
                raise WrongType
            case JumpIfFalse() as jump:
                yield from self._jump(jump, arguments)

    def _kernel_call(self, step: Step, call: KernelCall, arguments: Arguments) -> Iterator[str]:
        assert step.kernel and step.schema
        words = ["context"]
        for argument, index in zip(step.schema.arguments, call.stack, strict=False):
            try:
                words.append(f"/*{argument.name}=*/{arguments.of_type(argument.type, index)}")
            except WrongType:
                self._analysis.refuse_symbolic_inputs([index])
                problem = f"{quoted(argument.name)} is not of the type '{argument.type}'"
                raise CannotCompile(problem, OTHER_VERSION) from None
        head = f"kernels::{self._kernel_name(step.kernel.name, step.schema)}("
        if step.sets is None:
            yield from _wrapped(head, words, ");")
        elif self._analysis.is_tensor(step.sets):
            yield from _wrapped(f"{arguments.tensor(step.sets)} = {head}", words, ");")
        else:
            slot = self._analysis.slots[step.sets]
            yield from _wrapped(f"frame.set_number({slot}, {head}", words, "));")

    def _kernel_name(self, kernel: str, schema: FunctionSchema) -> str:
        """Returns a kernel's unique name in the generated `kernels` namespace."""
        rows = self._kernels
        if (kernel, schema.name) not in rows:
            path, signature = kernel_path(kernel), signature_of(schema, namespace="")
            name = split_namespace(path)[1]
            # Use only lower case, because a name such as `Tensor` would shadow a type.
            while not name.islower() or any(row.name == name for row in rows.values()):
                name = f"{name.lower()}_{len(rows)}"
            with_context = signature._replace(types=("Context&", *signature.types))
            rows[kernel, schema.name] = KernelRow(name, with_context.function_type, path)
        return rows[kernel, schema.name].name

    def _prim_op(self, call: KernelCall, arguments: Arguments) -> str:
        analysis, (*operands, last) = self._analysis, call.stack
        if call.operator.qualified == prim_ops.VIEW:
            base, sizes = arguments.tensor(operands[0]), arguments.of_type(INT_LIST, operands[1])
            row, shape = self._tensors.row_of[last], self._tensors.describe(last)
            return f"prim::view(context, frame, {row}, {base}, {sizes}); // t{row}: {shape}"
        if call.operator.qualified == prim_ops.COPY_INDEX:
            tensors = ", ".join(map(arguments.tensor, operands))
            return f"prim::copy_index(context, {tensors}, {arguments.of_type(INT, last)});"
        formula = analysis.formula(call)
        words = [
            arguments.tensor(index) if analysis.is_tensor(index) else arguments.number(index)
            for index in operands
        ]
        return self._set_number(last, formula.result, formula.expression.format(*words))

    def _set_number(self, index: int, number: Number | None, expression: str) -> str:
        if number is not self._analysis.variables[index]:
            raise CannotCompile(f"value {index} is assigned numbers of two different types")
        return f"frame.set_number({self._analysis.slots[index]}, {expression});"

    def _delegate_call(self, call: DelegateCall, arguments: Arguments) -> Iterator[str]:
        values, results = [], []
        for place, index in enumerate(call.stack):
            if self._analysis.is_tensor(index):
                values.append(f"EValue({arguments.tensor(index)})")
                results.append(f"take_tensor(context, {arguments.tensor(index)}, values[{place}]);")
            elif (slot := self._analysis.slots.get(index)) is not None:
                values.append(f"EValue(frame.number({slot}))")
                results.append(f"take_number(context, frame, {slot}, values[{place}]);")
            else:
                values.append("EValue()")
        yield from _wrapped("EValue values[] = {", values or ["EValue()"], "};")
        yield f"call_delegate(context, frame, {call.delegate}, values, {len(values)});"
        yield from results

    def _jump(self, jump: JumpIfFalse, arguments: Arguments) -> Iterator[str]:
        analysis, statement = self._analysis, f"frame.jump({jump.destination});"
        if analysis.is_tensor(jump.condition):
            if analysis.tensor(jump.condition).dtype != ScalarType.Bool:
                raise WrongType
            condition = f"prim::all({arguments.tensor(jump.condition)})"
        else:
            condition = arguments.of_type(BOOL, jump.condition)
        if condition == "false":
            yield statement
        elif condition != "true":
            yield from (f"if (!{condition}) {{", f"  {statement}", "}")


def _parameters(lines: Sequence[str]) -> str:
    """Returns a step's parameter list. Unused parameters get no name, for -Wunused-parameter."""
    code = re.sub(r'"(?:\\.|[^"\\])*"|/\*\w+=\*/|//.*', "", "\n".join(lines))
    context = " context" if "context" in code else ""
    frame = " frame" if re.search(r"frame[.,]", code) else ""
    return f"Context&{context}, Frame&{frame}"


def _wrapped(head: str, words: Sequence[str], tail: str) -> list[str]:
    """Joins `words` with commas between `head` and `tail`, on several lines if necessary."""
    one_line = head + ", ".join(words) + tail
    if len(one_line) <= _LINE_LENGTH:
        return [one_line]
    lines = [head, "   "]
    for word in [*(f"{word}," for word in words[:-1]), words[-1] + tail]:
        if lines[-1].strip() and len(lines[-1]) + len(word) >= _LINE_LENGTH:
            lines.append("   ")
        lines[-1] += f" {word}"
    return lines
