"""Prints each node as a step: a C++ function that `Frame::run` in DirectFrame.h calls."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from codegen.cpp.executorch import signature_of
from codegen.cpp.identifiers import split_namespace
from codegen.cpp.literals import comment, string_literal
from codegen.cpp.signatures import kernel_path
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.prim_ops import COPY_INDEX, VIEW
from codegen.graph.values import Tensor, Variable
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.targets.executorch.binding import Callee
from codegen.targets.executorch.direct import prim_ops
from codegen.targets.executorch.direct.arguments import INT_LIST, Arguments
from codegen.targets.executorch.direct.tensor_table import TensorTable

_LINE_LENGTH = 98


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

    def __init__(
        self,
        graph: Graph,
        callees: Mapping[Node, Callee],
        tensors: TensorTable,
        slots: Mapping[Variable, int],
        kernels: KernelRows,
        hook_name: str | None,  # What the layer hooks call the method, if there are hooks.
    ) -> None:
        self._hook_name = hook_name
        self._graph, self._callees, self._kernels = graph, callees, kernels
        self._tensors, self._slots = tensors, slots
        self._steps: list[Node] = []
        self._step_at_label: dict[int, int] = {}
        for node in graph.nodes:
            if node.has_code:
                self._steps.append(node)
            elif node.kind is Kind.LABEL:
                self._step_at_label[node.target] = len(self._steps)

    def rows(self) -> Iterator[StepRow]:
        for index, node in enumerate(self._steps):
            arguments = Arguments(self._tensors, self._slots)
            statements = self._statements(node, arguments)
            lines = [*arguments.declarations.values(), *statements]
            name = self._graph.node_name(node)
            if self._hook_name:
                rest = f'_layer("{self._hook_name}", {index}, {string_literal(name)});'
                lines = [f"aten_codegen_before{rest}", *lines, f"aten_codegen_after{rest}"]
            yield StepRow(node.operator, index, comment(name), _parameters(lines), lines)

    def _statements(self, node: Node, arguments: Arguments) -> list[str]:
        match node.kind:
            case Kind.KERNEL:
                return self._kernel_call(node, arguments)
            case Kind.PRIM_OP:
                return [self._prim_op(node, arguments)]
            case Kind.DELEGATE:
                return self._delegate_call(node, arguments)
            case Kind.JUMP:
                return self._jump(node, arguments)
            case Kind.COPY:
                return [f"prim::copy({', '.join(map(arguments.plain, node.arguments))});"]
        before, after = self._assignment(node, arguments)
        return [before + arguments.plain(node.arguments[0]) + after]

    def _assignment(self, node: Node, arguments: Arguments) -> tuple[str, str]:
        """Returns the code before and after an expression that stores it as the node's result."""
        if isinstance(node.sets, Variable):
            return f"frame.set_number({self._slots[node.sets]}, ", ");"
        return (f"{arguments.plain(node.sets)} = " if node.sets else ""), ";"

    def _kernel_call(self, node: Node, arguments: Arguments) -> list[str]:
        schema, kernel = self._callees[node]
        pairs = zip(schema.arguments, node.arguments, strict=True)
        words = ["context", *(f"/*{a.name}=*/{arguments.of_type(a.type, x)}" for a, x in pairs)]
        before, after = self._assignment(node, arguments)
        head = f"{before}kernels::{self._kernel_name(kernel.name, schema)}("
        return _wrapped(head, words, f"){after}")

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

    def _prim_op(self, node: Node, arguments: Arguments) -> str:
        if node.operator == VIEW:
            assert isinstance(node.sets, Tensor)
            base, sizes = (arguments.of_type(INT_LIST, each) for each in node.arguments)
            row, shape = self._tensors.row_of[node.sets], self._tensors.describe(node.sets)
            return f"prim::view(context, frame, {row}, {base}, {sizes}); // t{row}: {shape}"
        operands = list(map(arguments.plain, node.arguments))
        if node.operator == COPY_INDEX:
            return f"prim::copy_index(context, {', '.join(operands)});"
        before, after = self._assignment(node, arguments)
        return before + prim_ops.expression(node, operands) + after

    def _delegate_call(self, node: Node, arguments: Arguments) -> list[str]:
        values, results = [], []
        for place, operand in enumerate(node.arguments):
            if isinstance(operand, Tensor):
                values.append(f"EValue({arguments.plain(operand)})")
                results.append(
                    f"take_tensor(context, {arguments.plain(operand)}, values[{place}]);"
                )
            elif isinstance(operand, Variable):
                slot = self._slots[operand]
                values.append(f"EValue(frame.number({slot}))")
                results.append(f"take_number(context, frame, {slot}, values[{place}]);")
            else:
                values.append("EValue()")
        array = _wrapped("EValue values[] = {", values or ["EValue()"], "};")
        call = f"call_delegate(context, frame, {node.target}, values, {len(values)});"
        return [*array, call, *results]

    def _jump(self, node: Node, arguments: Arguments) -> list[str]:
        (tested,), statement = node.arguments, f"frame.jump({self._step_at_label[node.target]});"
        if isinstance(tested, bool):
            return [] if tested else [statement]
        condition = arguments.plain(tested)
        if isinstance(tested, Tensor):
            condition = f"prim::all({condition})"
        return [f"if (!{condition}) {{", f"  {statement}", "}"]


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
