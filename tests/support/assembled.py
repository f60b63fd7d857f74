"""Writes ExecuTorch programs instruction by instruction, for cases that no export produces."""

from math import prod

from executorch.exir import schema
from executorch.exir._serialize._program import (
    PTEFile,
    _program_to_flatbuffer,
    serialize_pte_binary,
)
from executorch.exir.scalar_type import ScalarType


class Slot(int):
    """An index into the program's table of values."""


class Assembler:
    def __init__(self):
        self.values, self.instructions, self.operators, self.delegates = [], [], [], []
        self.constants, self.blobs, self.planned = [schema.Buffer(b"")], [], 0

    def slot(self, value):
        """Adds a Python constant or a list of ints or tensors to the table of values."""
        if isinstance(value, Slot):
            return value
        if isinstance(value, list):
            items = [self.slot(item) for item in value]
            has_tensors = any(isinstance(self.values[i].val, schema.Tensor) for i in items)
            value = (schema.TensorList if has_tensors else schema.IntList)(items)
        kinds = {int: schema.Int, bool: schema.Bool, float: schema.Double, str: schema.String}
        if type(value) in kinds:
            value = kinds[type(value)](value)
        self.values.append(schema.EValue(schema.Null() if value is None else value))
        return Slot(len(self.values) - 1)

    def tensor(self, *sizes, data=None, offset=None, is_planned=True, **fields):
        """Adds a float tensor: a constant if `data` is given, else the next in planned memory."""
        allocation = None
        if data is not None:
            self.constants.append(schema.Buffer(data))
        elif is_planned:
            allocation = schema.AllocationDetails(1, self.planned if offset is None else offset, 0)
            self.planned += -(-8 * abs(prod(sizes)) // 16) * 16
        fields = {
            "scalar_type": ScalarType.FLOAT,
            "storage_offset": 0,
            "sizes": list(sizes),
            "dim_order": list(range(len(sizes))),
            "requires_grad": False,
            "layout": 0,
            "data_buffer_idx": 0 if data is None else len(self.constants) - 1,
            "allocation_info": allocation,
            "shape_dynamism": schema.TensorShapeDynamism.STATIC,
            **fields,
        }
        return self.slot(schema.Tensor(**fields))

    def call(self, name, *stack):
        """Adds a kernel call and returns its last slot, which an out variant also returns."""
        bare, _, overload = name.partition(".")
        operator = schema.Operator(bare, overload)
        if operator not in self.operators:
            self.operators.append(operator)
        slots = [self.slot(value) for value in stack]
        slots += slots[-1:] if overload.endswith("out") else []
        self.emit(schema.KernelCall(self.operators.index(operator), slots))
        return slots[-1]

    def delegate(self, backend, blob, specs, *stack):
        data = schema.BackendDelegateDataReference(schema.DataLocation.INLINE, len(self.blobs))
        self.blobs.append(schema.BackendDelegateInlineData(blob))
        specs = [schema.CompileSpec(key, value) for key, value in specs.items()]
        self.emit(schema.DelegateCall(len(self.delegates), [self.slot(each) for each in stack]))
        self.delegates.append(schema.BackendDelegate(backend, data, specs))

    def move(self, source, target):
        self.emit(schema.MoveCall(self.slot(source), target))

    def jump_unless(self, condition, destination):
        self.emit(schema.JumpFalseCall(self.slot(condition), destination))

    def emit(self, instruction):
        self.instructions.append(schema.Instruction(instruction))

    def plan(self, name, inputs, outputs):
        inputs, outputs = list(map(self.slot, inputs)), list(map(self.slot, outputs))
        chain = schema.Chain([], [], self.instructions, None)
        parts = (self.values, inputs, outputs, [chain], self.operators, self.delegates)
        return schema.ExecutionPlan(
            name, schema.ContainerMetadata("", ""), *parts, [0, self.planned]
        )

    def save(self, path, inputs=(), outputs=(), names=("forward",), **options):
        inputs, outputs = list(map(self.slot, inputs)), list(map(self.slot, outputs))
        return self.save_plans(
            path, [self.plan(name, inputs, outputs) for name in names], **options
        )

    def save_plans(self, path, plans, has_old_layout=False, **options):
        nothing = schema.SubsegmentOffsets(0, [])
        program = schema.Program(0, plans, self.constants, self.blobs, [], nothing)
        if has_old_layout:  # The weights then stay in `constant_buffer`.
            path.write_bytes(_program_to_flatbuffer(program).data)
        else:
            path.write_bytes(bytes(serialize_pte_binary(PTEFile(program), **options)))
        return path
