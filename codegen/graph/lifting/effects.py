"""Turns each instruction into a node, and finds what it reads, writes and aliases."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from codegen.diagnostics import counted, quoted
from codegen.graph import prim_ops
from codegen.graph.lifting.operands import Operands
from codegen.graph.nodes import Kind, Node
from codegen.graph.refusals import CannotCompile, damaged, within
from codegen.graph.values import (
    Items,
    NumberType,
    Operand,
    Tensor,
    number_type,
    tensors_in,
    values_in,
)
from codegen.model.calls import kernel_key
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import ValueTag
from codegen.model.program import DelegateCall, Free, Instruction, JumpIfFalse, KernelCall, Move
from codegen.model.schema import Argument, FunctionSchema, OperatorName
from codegen.model.types import BaseType

Schemas = Callable[[OperatorName], FunctionSchema | None]
OTHER_VERSION = "the model and the schema may be from different versions"
COPY_INTO = OperatorName("aten", "copy_")
_RESULT_TYPES = {
    "int": NumberType.INT,
    "SymInt": NumberType.INT,
    "float": NumberType.DOUBLE,
    "bool": NumberType.BOOL,
    "SymBool": NumberType.BOOL,
    "Scalar": NumberType.SCALAR,
}


def nodes_of(operands: Operands, schemas: Schemas) -> list[Node]:
    """Returns a method's nodes. Raises CannotCompile if an instruction has unusable operands."""
    instructions = operands.method.instructions
    nodes = _NodeMaker(operands, schemas).nodes()
    if operands.variable_count:  # A loop reads its counter before the instruction that sets it.
        nodes = _NodeMaker(operands, schemas).nodes()
    # Each jump has a label of its own. Where loops start together, the outer label comes first.
    labels: dict[int, list[Node]] = {}
    for index, jump in reversed(list(enumerate(instructions))):
        if isinstance(jump, JumpIfFalse):
            position = 0 if index < jump.destination else len(labels.get(jump.destination, ()))
            labels.setdefault(jump.destination, []).insert(position, Node(Kind.LABEL, target=index))
    placed = ((*labels.get(i, ()), nodes.get(i)) for i in range(len(instructions) + 1))
    return [node for group in placed for node in group if node]


class _NodeMaker:
    def __init__(self, operands: Operands, schemas: Schemas) -> None:
        self._operands, self._schemas, self._method = operands, schemas, operands.method

    def nodes(self) -> dict[int, Node]:
        """Returns the node of each instruction that does something, by the instruction's index."""
        nodes = {}
        for index, instruction in enumerate(self._method.instructions):
            with within(f"call {index}, {quoted(self._name(instruction))}"):
                if node := self._node(instruction, index):
                    nodes[index] = replace(node, instruction=index)
        return nodes

    def _name(self, instruction: Instruction) -> str:
        if isinstance(instruction, KernelCall):
            return instruction.operator.qualified
        if isinstance(instruction, DelegateCall):
            return self._method.delegates[instruction.delegate].backend
        return "move" if isinstance(instruction, Move) else "jump"

    def _node(self, instruction: Instruction, index: int) -> Node | None:
        match instruction:
            case KernelCall(operator, stack):
                if not stack:
                    raise damaged("the call has neither arguments nor a result")
                if operator in prim_ops.PRIM_OPS:
                    return replace(self._prim_op(operator, stack), operator=operator)
                key = kernel_key(self._method.values[each] for each in stack)
                return replace(self._kernel(operator, stack), operator=operator, kernel_key=key)
            case DelegateCall(delegate, stack):
                return self._delegate(delegate, stack)
            case Move(source, target):
                return self._move(source, target)
            case JumpIfFalse(condition, _):
                tested = self._operands[condition]
                if prim_ops.operand_types([tested])[0] not in (NumberType.BOOL, ScalarType.Bool):
                    raise self._wrong_type([condition])
                return _node(Kind.JUMP, [tested], target=index)
            case Free():  # It frees memory from the heap, which a planned tensor does not have.
                return None

    def _wrong_type(self, stack: Sequence[int]) -> CannotCompile:
        self._operands.refuse_dynamic_ints(stack)
        return damaged("an operand has the wrong type")

    def _prim_op(self, operator: OperatorName, stack: Sequence[int]) -> Node:
        operands = self._operands
        if operator in prim_ops.RESULT_TYPES:
            node = _node(Kind.PRIM_OP, operands.all_of(stack[:-1]))
            result = self._result_type(operator, stack[:-1])
            return replace(node, sets=operands.assigned(stack[-1], result))
        if len(stack) != 3:
            raise damaged(f"it has {counted(len(stack), 'stack slot')}")
        first = operands.tensor(stack[0])
        if operator == prim_ops.VIEW:
            sizes, view = operands[stack[1]], operands.tensor(stack[2])
            if not (isinstance(sizes, Items) and len(sizes.items) == len(view.sizes)):
                raise damaged("the length of its size list is not its result's rank")
            if sizes.tag is not ValueTag.INT_LIST or not all(map(_is_int, sizes.items)):
                raise self._wrong_type(stack)
            _check_dtypes(view, [first])
            return replace(_node(Kind.PRIM_OP, [first, sizes]), sets=view, aliased=(first,))
        _check_dtypes(first, [operands.tensor(stack[1])])
        if not _is_int(operands[stack[2]]):
            raise self._wrong_type(stack)
        return replace(_node(Kind.PRIM_OP, operands.all_of(stack)), writes=(first,))

    def _result_type(self, operator: OperatorName, stack: Sequence[int]) -> NumberType:
        types = prim_ops.operand_types(self._operands.all_of(stack))
        if result := prim_ops.RESULT_TYPES[operator].get(types):
            return result
        self._operands.refuse_dynamic_ints(stack)
        words = [
            f"a {each.name} tensor" if isinstance(each, ScalarType) else each.name.lower()
            for each in types
            if each is not None
        ]
        given = " and ".join(words) if words and None not in types else "these operands"
        raise CannotCompile(f"this prim op cannot be compiled for {given}")

    def _kernel(self, operator: OperatorName, stack: Sequence[int]) -> Node:
        arguments, schema = self._operands.all_of(stack[:-1]), self._schemas(operator)
        if schema is None:
            return self._kernel_without_schema(operator, stack)
        if len(arguments) != len(schema.arguments):
            raise CannotCompile("its argument count does not match its schema", OTHER_VERSION)
        self._operands.refuse_dynamic_ints(
            index
            for index, argument in zip(stack, schema.arguments, strict=False)
            if not argument.type.is_optional
        )
        pairs = list(zip(schema.arguments, arguments, strict=True))
        is_output = [_is_output(operator, argument) for argument in schema.arguments]
        node = Node(
            Kind.KERNEL,
            arguments,
            tuple(values_in(a for a, out in zip(arguments, is_output, strict=True) if not out)),
            tensors_in(
                x for (a, x), out in zip(pairs, is_output, strict=True) if out or a.is_write
            ),
        )
        if schema.outs or len(schema.returns) != 1:
            return node
        (result,) = schema.returns
        if result.type.base is not BaseType.TENSOR:
            type_ = _RESULT_TYPES.get(str(result.type))
            return replace(node, sets=type_ and self._operands.assigned(stack[-1], type_))
        returned = self._operands.tensor(stack[-1])
        declared = [x for a, x in pairs if result.annotation and a.annotation == result.annotation]
        if declared == [returned]:  # The kernel works in place, so the slot already has the result.
            return node
        _check_dtypes(returned, tensors_in(declared))
        # Unless the schema says which argument the result aliases, it may alias any of them.
        return replace(node, sets=returned, aliased=tensors_in(declared or arguments))

    def _kernel_without_schema(self, operator: OperatorName, stack: Sequence[int]) -> Node:
        """Relies on the exporter's convention: a call returns the arguments that it writes."""
        arguments, returned = self._operands.all_of(stack[:-1]), self._operands[stack[-1]]
        writes = tuple(t for t in tensors_in([returned]) if t in tensors_in(arguments))
        reads = list(values_in(arguments))
        if operator == COPY_INTO or not operator.is_inplace:
            for tensor in dict.fromkeys(writes):
                reads.remove(tensor)
        node = Node(Kind.KERNEL, arguments, tuple(reads), writes)
        if isinstance(returned, Tensor) and not writes:
            return replace(node, sets=returned, aliased=tensors_in(arguments))
        if type_ := number_type(returned):
            return replace(node, sets=self._operands.assigned(stack[-1], type_))
        return node

    def _delegate(self, delegate: int, stack: Sequence[int]) -> Node:
        """Outputs come last. Unless the blob says how many there are, only the last is certain."""
        for index in stack:
            operand = self._operands[index]
            if type_ := number_type(operand):
                self._operands.assigned(index, type_)
            elif isinstance(operand, Items | bytes):
                raise CannotCompile("it passes a list or a string to a delegate")
        arguments = self._operands.all_of(stack)
        count = self._method.delegates[delegate].output_count(len(stack))
        first = max(0, len(stack) - (1 if count is None else count))
        numbers = (each for each in arguments[first:] if not isinstance(each, Tensor))
        reads = tuple(values_in((*arguments[:first], *numbers)))
        return Node(Kind.DELEGATE, arguments, reads, tensors_in(arguments[first:]), target=delegate)

    def _move(self, source: int, target: int) -> Node | None:
        moved, old = self._operands[source], self._operands[target]
        node = _node(Kind.MOVE, [moved])
        if type_ := number_type(moved):
            return replace(node, sets=self._operands.assigned(target, type_))
        if isinstance(moved, Tensor) and isinstance(old, Tensor):
            _check_dtypes(old, [moved])
            return replace(node, sets=old, aliased=(moved,))
        if moved is None and old is None:
            return None
        raise CannotCompile("it moves a list or a string, or moves between different types")


def _node(kind: Kind, arguments: Sequence[Operand], target: int = 0) -> Node:
    """Returns a node that only reads its arguments."""
    return Node(kind, tuple(arguments), tuple(values_in(arguments)), target=target)


def _is_int(operand: Operand) -> bool:
    return number_type(operand) is NumberType.INT


def _is_output(operator: OperatorName, argument: Argument) -> bool:
    """Whether a kernel writes the argument, and does not depend on what it held before."""
    if operator.namespace == "cortex_m" and argument.name.endswith("scratch"):
        return True  # These schemas declare their scratch tensors as inputs.
    return argument.is_out or (operator == COPY_INTO and argument.is_write)


def _check_dtypes(tensor: Tensor, others: Sequence[Tensor]) -> None:
    if any(other.dtype != tensor.dtype for other in others):
        raise damaged("its tensors differ in dtype")
