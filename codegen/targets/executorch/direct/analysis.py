"""Finds which values each instruction of a method reads, overwrites and aliases."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from codegen.diagnostics import counted, quoted
from codegen.model.calls import kernel_key
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import NUMBER_TAGS, LibraryKernel, StackValue, ValueTag
from codegen.model.program import (
    DelegateCall,
    Instruction,
    JumpIfFalse,
    KernelCall,
    Method,
    Move,
    ProgramTensor,
)
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.model.types import BaseType, Type
from codegen.targets.executorch.binding import RegisteredOperator, kernel_for
from codegen.targets.executorch.call_checks import fits_type
from codegen.targets.executorch.direct import prim_ops
from codegen.targets.executorch.direct.prim_ops import NUMBER_OF_TAG, NUMBER_OF_TYPE, Number
from codegen.targets.executorch.direct.refusals import CannotCompile, damaged, within
from codegen.targets.executorch.direct.tensors import check_tensor

OTHER_VERSION = "the model and the schema may be from different versions"
_RESULTS = {**NUMBER_OF_TYPE, BaseType.SCALAR: Number.SCALAR}


@dataclass
class Step:
    """An instruction and its effects. Each int is an index into `Method.values`."""

    instruction: Instruction
    name: str  # The operator, the backend, or the kind of instruction.
    reads: list[int] = field(default_factory=list)  # Includes the items of lists.
    overwrites: list[int] = field(default_factory=list)  # Tensors whose elements it changes.
    sets: int | None = None  # Its result, if that is a number or a tensor that aliases another.
    aliased: list[int] = field(default_factory=list)  # The tensors that `sets` may be an alias of.
    schema: FunctionSchema | None = None
    kernel: LibraryKernel | None = None


class Analysis:
    """The steps of one method. Raises CannotCompile if an instruction has unusable operands."""

    def __init__(self, method: Method, operators: Mapping[OperatorName, RegisteredOperator]):
        self.method, self.values, self._operators = method, method.values, operators
        self.variables: dict[int, Number] = {}  # The type of each number that instructions set.
        self.long_lived: set[int] = set()  # Tensors whose TensorImpl must stay alive between steps.
        self.steps: list[Step] = []
        self._checked: set[int] = set()
        for index, instruction in enumerate(method.instructions):
            step = Step(instruction, self._name(instruction))
            with within(f"call {index}, {quoted(step.name)}"):
                self._find_effects(step)
            self.steps.append(step)
        self._with_items([*method.inputs, *method.outputs])  # Called only to validate the tensors.
        # The tensors that get their data from a view, a move or a kernel's return value.
        self.aliases = {s.sets for s in self.steps if s.sets is not None and self.is_tensor(s.sets)}
        numbers = [*self.variables, *filter(self.number, (*method.inputs, *method.outputs))]
        # For each number that is stored at run time, its position in the `Frame` of DirectFrame.h.
        self.slots = {index: slot for slot, index in enumerate(dict.fromkeys(numbers))}

    def is_tensor(self, index: int) -> bool:
        return self.values[index].tensor is not None

    def tensor(self, index: int) -> ProgramTensor:
        tensor = self.values[index].tensor
        if tensor is None:
            raise damaged(f"value {index} is not a tensor")
        return tensor

    def number(self, index: int) -> Number | None:
        """Returns the type that a number has at run time, or None for any other value."""
        return self.variables.get(index) or NUMBER_OF_TAG.get(self.values[index].tag)

    def is_none(self, index: int) -> bool:
        return self.values[index].tag is ValueTag.NONE and index not in self.variables

    def fits(self, type_: Type, index: int) -> bool:
        """Returns whether a value can be passed as `type_`, whatever it holds at run time."""
        value, number = self.values[index], self.variables.get(index)
        if number is None:
            integer = int(value.number) if value.tag is ValueTag.INT else 0
            return fits_type(type_, StackValue(value.tag, number=integer))
        tags = [tag for tag in NUMBER_TAGS if number in (Number.SCALAR, NUMBER_OF_TAG[tag])]
        return all(fits_type(type_, StackValue(tag)) for tag in tags)

    def formula(self, call: KernelCall) -> prim_ops.Formula:
        operands: list[prim_ops.Operand] = [
            ScalarType(self.tensor(index).dtype) if self.is_tensor(index) else self.number(index)
            for index in call.stack[:-1]
        ]
        formula = prim_ops.FORMULAS[call.operator.qualified].get(tuple(operands))
        if formula is None:
            self.refuse_symbolic_inputs(call.stack[:-1])
            words = [
                f"a {each.name} tensor" if isinstance(each, ScalarType) else each.name.lower()
                for each in operands
                if each is not None
            ]
            given = " and ".join(words) if words and None not in operands else "these operands"
            raise CannotCompile(f"this prim op cannot be compiled for {given}")
        return formula

    def refuse_symbolic_inputs(self, indices: Iterable[int]) -> None:
        """Refuses a None input among `indices`. The exporter stores a dynamic int input as None."""
        for index in self._with_items(indices):
            if index in self.method.inputs and self.is_none(index):
                text = f"input {self.method.inputs.index(index)} is stored as None"
                raise CannotCompile(text, "an int input cannot be dynamic; pass it in a tensor")

    def _name(self, instruction: Instruction) -> str:
        if isinstance(instruction, KernelCall):
            return instruction.operator.qualified
        if isinstance(instruction, DelegateCall):
            return self.method.delegates[instruction.delegate].backend
        if isinstance(instruction, Move):
            return "move"
        return "jump" if isinstance(instruction, JumpIfFalse) else "free"

    def _with_items(self, indices: Iterable[int]) -> list[int]:
        """Returns `indices` plus the items of any lists among them, and validates each tensor."""
        found = [i for index in indices for i in (index, *self.values[index].items) if i != -1]
        for index in found:
            if index not in self._checked and (tensor := self.values[index].tensor):
                self._checked.add(index)
                check_tensor(tensor, index)
        return found

    def _find_effects(self, step: Step) -> None:
        match step.instruction:
            case KernelCall(operator, stack) as call:
                if not stack:
                    raise damaged("the call has neither arguments nor a result")
                step.reads = self._with_items(stack[:-1])
                if operator.qualified in prim_ops.PRIM_OPS:
                    self._prim_op(step, call)
                else:
                    self._kernel(step, call)
            case DelegateCall(_, stack):
                step.reads = self._with_items(stack)
                step.overwrites = list(filter(self.is_tensor, stack[-1:]))  # Outputs come last.
                self._delegate(stack)
            case Move(source, target):
                step.reads = self._with_items([source])
                self._move(step, source, target)
            case JumpIfFalse(condition, _):
                step.reads = self._with_items([condition])

    def _prim_op(self, step: Step, call: KernelCall) -> None:
        name, stack = call.operator.qualified, call.stack
        if name not in (prim_ops.VIEW, prim_ops.COPY_INDEX):
            self._set_number(step, stack[-1], self.formula(call).result)
        elif len(stack) != 3:
            raise damaged(f"it has {counted(len(stack), 'stack slot')}")
        elif name == prim_ops.VIEW:
            self._alias(step, stack[2], [stack[0]])
            if len(self.values[stack[1]].items) != len(self.tensor(stack[2]).sizes):
                raise damaged("the length of its size list is not its result's rank")
        else:
            step.reads, step.overwrites = self._with_items(stack), [stack[0]]
            if self.tensor(stack[0]).dtype != self.tensor(stack[1]).dtype:
                raise damaged("its tensors differ in dtype")

    def _kernel(self, step: Step, call: KernelCall) -> None:
        operator = self._operators[call.operator]
        schema = step.schema = operator.function.func
        if len(call.stack) != len(schema.arguments) + 1:
            raise CannotCompile("its argument count does not match its schema", OTHER_VERSION)
        step.kernel = kernel_for(operator.kernels, kernel_key(self.values[i] for i in call.stack))
        if step.kernel is None:
            hint = "a kernel with 'arg_meta: null' serves every call"
            raise CannotCompile("no kernel serves its dtypes and dim orders", hint)
        pairs = list(zip(schema.arguments, call.stack, strict=False))
        written = self._with_items(index for argument, index in pairs if argument.is_write)
        step.overwrites = list(filter(self.is_tensor, written))
        if schema.outs:
            return
        (result,), slot = schema.returns, call.stack[-1]
        if result.type.base is not BaseType.TENSOR:
            self._set_number(step, slot, _RESULTS[result.type.base])
            return
        declared = [i for a, i in pairs if result.annotation and a.annotation == result.annotation]
        if declared == [slot]:  # The kernel works in place, so the slot already has the result.
            return
        # Unless the schema says which argument the result aliases, it may alias any of them.
        candidates = list(filter(self.is_tensor, self._with_items(declared) or step.reads))
        self.long_lived.update(candidates)
        self._alias(step, slot, candidates if declared else [])
        step.aliased = candidates

    def _delegate(self, stack: Iterable[int]) -> None:
        """Keeps all arguments alive between steps, as a .pte does not say how many are outputs."""
        for index in stack:
            if self.is_tensor(index):
                self.long_lived.add(index)
            elif number := self.number(index):
                self.variables[index] = number
            elif not self.is_none(index):
                raise CannotCompile("it passes a list or a string to a delegate")

    def _move(self, step: Step, source: int, target: int) -> None:
        if number := self.number(source):
            self._set_number(step, target, number)
        elif self.is_tensor(source) and self.is_tensor(target):
            self.long_lived.add(source)
            self._alias(step, target, [source])
        elif not (self.is_none(source) and self.is_none(target)):
            raise CannotCompile("it moves a list or a string, or moves between different types")

    def _alias(self, step: Step, target: int, sources: list[int]) -> None:
        self._with_items([target])
        if any(self.tensor(each).dtype != self.tensor(target).dtype for each in sources):
            raise damaged("its tensors differ in dtype")
        self.tensor(target)  # Raises unless the target is a tensor.
        self.long_lived.add(target)
        step.sets, step.aliased = target, sources

    def _set_number(self, step: Step, index: int, number: Number) -> None:
        if self.values[index].tag not in (ValueTag.NONE, *NUMBER_OF_TAG):
            raise damaged(f"it puts a number into value {index}, which is not a number")
        if self.variables.setdefault(index, number) is not number:
            raise CannotCompile(f"value {index} is assigned numbers of two different types")
        step.sets = index
