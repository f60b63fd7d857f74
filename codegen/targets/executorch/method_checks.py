"""Refuses what a graph can express and neither the direct target nor the C target can compile."""

from collections.abc import Iterable

from codegen.diagnostics import quoted
from codegen.graph.lifting.effects import OTHER_VERSION, Schemas
from codegen.graph.lifting.lifter import LiftedMethod
from codegen.graph.lifting.operands import label
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.refusals import CannotCompile, within
from codegen.graph.values import (
    Items,
    NumberType,
    Operand,
    Storage,
    Tensor,
    Variable,
    number_type,
    tensors_in,
)
from codegen.graph.verifier import describe
from codegen.model.kernels import NUMBER_TAGS, StackValue, ValueTag
from codegen.model.program import Dynamism, Program
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.model.types import ENUM_ENDS, BaseType, Type
from codegen.targets.executorch.call_checks import fits_type

_MAX_BYTES = 2**31 - 2**20  # Linkers can address only 2 GiB of static data.
_MAX_MEMORIES = 250  # A `TensorRow` of DirectFrame.h has 8 bits for its place.
_DEVICE_TYPES = (0, 1)  # CPU and CUDA, which are all that ExecuTorch's DeviceType has.
_INT = Type(BaseType.INT)


def check_size(size: int, subject: str) -> None:
    if size > _MAX_BYTES:
        raise CannotCompile(f"{subject} {size:,} bytes, and the limit is 2 GiB")


def check_method(lifted: LiftedMethod, program: Program, schemas: Schemas) -> None:
    """Checks a method as it was exported, so that no pass hides a fault."""
    graph = lifted.graph
    if len(lifted.method.buffer_sizes) > _MAX_MEMORIES:
        raise CannotCompile(f"it has more than {_MAX_MEMORIES} memories")
    ports = set(tensors_in((*graph.inputs, *graph.outputs)))
    for tensor in graph.tensors:
        _check_tensor(lifted, tensor, tensor in ports)
    for node in graph.nodes:
        if node.kind is Kind.KERNEL and (schema := schemas(node.operator)):
            with within(describe(graph, node)):
                check_arguments(node, schema)
    for tensor in lifted.lost_views:
        name = label(lifted.stored[tensor], tensor.name)
        text = f"nothing writes {name}, a view of an operand of a map or scan"
        raise CannotCompile(text, "export with ExecutorchBackendConfig(remove_view_copy=False)")
    if any(isinstance(port, Items) for port in (*graph.inputs, *graph.outputs)):
        raise CannotCompile("an input or output is a list", "take or return its items one by one")
    for delegate in graph.delegates:
        if any(key not in program.named_data for key in delegate.named_data_keys):
            text = f"weights of the delegate {quoted(delegate.backend)} are in another file"
            raise CannotCompile(text, "export with the weights in the .pte, not in a .ptd file")


def missing_kernels(graphs: Iterable[Graph], operators: Iterable[OperatorName]) -> list[str]:
    """Returns the names of the operators that the graphs call and that are not in `operators`."""
    called = {n.operator for graph in graphs for n in graph.nodes if n.kind is Kind.KERNEL}
    return sorted(name.qualified for name in called.difference(operators))


def check_arguments(node: Node, schema: FunctionSchema) -> None:
    if len(node.arguments) != len(schema.arguments):
        raise CannotCompile("its argument count does not match its schema", OTHER_VERSION)
    for argument, operand in zip(schema.arguments, node.arguments, strict=True):
        if not _fits(argument.type, operand):
            problem = f"{quoted(argument.name)} is not of the type '{argument.type}'"
            raise CannotCompile(problem, OTHER_VERSION)


def _check_tensor(lifted: LiftedMethod, tensor: Tensor, is_port: bool) -> None:
    stored = lifted.stored[tensor]
    name = label(stored, tensor.name)
    if stored.is_external:
        hint = "export without external_constants, so that the .pte has the weights"
        raise CannotCompile(f"the data of {name} is in another file", hint)
    if not stored.is_on_cpu:
        raise CannotCompile(f"{name} is in the memory of another device")
    if stored.dynamism is Dynamism.UNBOUNDED:
        hint = "give each dynamic dimension a maximum, as in Dim('n', max=64)"
        raise CannotCompile(f"{name} has a dynamic shape with no upper bound", hint)
    if lifted.graph.storage(tensor) is Storage.UNPLANNED and tensor.nbytes and not is_port:
        hint = "only inputs and outputs may be unplanned; export with alloc_mutable_buffers=True"
        raise CannotCompile(f"no memory is planned for {name}", hint)


def _fits(type_: Type, operand: Operand) -> bool:
    """Returns whether an operand can be passed as `type_`, whatever it holds at run time."""
    if isinstance(operand, Items):
        if not (type_.required.is_list and fits_type(type_, StackValue(operand.tag))):
            return False
        if operand.tag is ValueTag.INT_LIST:
            return all(_fits(_INT, item) for item in operand.items)
        return True
    if number := number_type(operand):
        is_enum = type_.base in ENUM_ENDS or type_.base is BaseType.DEVICE
        if is_enum and isinstance(operand, Variable):
            return False
        if type_.base is BaseType.DEVICE and operand not in _DEVICE_TYPES:
            return False
        tags = NUMBER_TAGS if number is NumberType.SCALAR else [ValueTag[number.name]]
        integer = operand if isinstance(operand, int) else 0
        return all(fits_type(type_, StackValue(tag, number=integer)) for tag in tags)
    if operand is None:
        return type_.is_optional
    tag = ValueTag.TENSOR if isinstance(operand, Tensor) else ValueTag.STRING
    return fits_type(type_, StackValue(tag))
