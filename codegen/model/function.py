"""An operator as a schema file describes it."""

from __future__ import annotations

from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.model.schema import FunctionSchema, OperatorName

IMPLICIT_COMPOSITE = "CompositeImplicitAutograd"
# The back ends whose kernel can serve a CPU tensor, best first.
CPU_BACKENDS = (
    "CPU",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    IMPLICIT_COMPOSITE,
)


class Dispatch(NamedTuple):
    """One row of an entry's dispatch table."""

    backend: str
    kernel: str
    position: Position


class NativeFunction(NamedTuple):
    """The fields from `variants` on are the entry's keys, with their defaults."""

    func: FunctionSchema
    position: Position
    derived_from: OperatorName | None = None
    variants: tuple[str, ...] = ("function",)
    tags: frozenset[str] = frozenset()
    dispatch: tuple[Dispatch, ...] = ()
    autogen: tuple[str, ...] = ()
    structured: bool = False
    structured_delegate: str | None = None
    structured_inherits: str | None = None
    precomputed: tuple[str, ...] = ()
    ufunc_inner_loop: tuple[tuple[str, str], ...] = ()
    manual_cpp_binding: bool = False
    manual_kernel_registration: bool = False
    use_const_ref_for_mutable_tensors: bool = False
    cpp_no_default_args: tuple[str, ...] = ()
    python_module: str | None = None
    category_override: str | None = None
    device_check: str | None = None
    device_guard: bool = True

    def __str__(self) -> str:
        return self.func.qualified

    @property
    def name(self) -> OperatorName:
        return self.func.name

    @property
    def namespace(self) -> str:
        return self.func.name.namespace

    @property
    def root_name(self) -> str:
        return self.func.name.root

    @property
    def is_implicit_composite(self) -> bool:
        if self.dispatch:
            return any(row.backend == IMPLICIT_COMPOSITE for row in self.dispatch)
        return not (self.structured or self.structured_delegate)
