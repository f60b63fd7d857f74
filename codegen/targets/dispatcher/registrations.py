"""Decides what each dispatch key of a custom operator gets, so that it behaves as PyTorch's do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from codegen.cpp import aten
from codegen.cpp.signatures import unsupported
from codegen.model.dispatch_keys import BACKEND_OF
from codegen.model.function import IMPLICIT_COMPOSITE, NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.model.types import TENSOR, BaseType
from codegen.targets.custom_kernels import CustomKernel, DispatchTable, needs_device_guard

_FOR_EVERY_BACKEND = {
    *(IMPLICIT_COMPOSITE, "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"),
    *("DefaultBackend", "CatchAll"),
}
_COMMON_BACKENDS = ("CPU", "CUDA", "Meta")
_HAVE_NO_AUTOGRAD_KEY = ("HIP", "VE", "MTIA", "MAIA")  # In some supported release.


class Registration(NamedTuple):
    key: str
    function: str  # An expression for `Library::impl`, in terms of CustomOpsDispatch.h.
    source: str | None = None  # The user's file that must make it.


def registrations(
    function: NativeFunction, table: DispatchTable, includes_sources: bool
) -> Iterator[Registration]:
    schema = function.func
    for key, kernel in table.items():
        yield _of_kernel(function, key, kernel, includes_sources)
    if IMPLICIT_COMPOSITE in table:  # The operators that it calls see to the rest.
        return
    tensors = [argument for argument in schema.arguments if argument.type.base is BaseType.TENSOR]
    if any(argument.is_write for argument in tensors) and "ADInplaceOrView" not in table:
        yield Registration("ADInplaceOrView", "aten_codegen::marking_writes()")
    backends = [BACKEND_OF[key] for key in table if key in BACKEND_OF]
    if tensors and "Autograd" not in table:
        keys = dict.fromkeys(f"Autograd{b}" for b in (*_COMMON_BACKENDS, *backends))
        for key in keys:
            if key not in table and not key.endswith(_HAVE_NO_AUTOGRAD_KEY):
                yield Registration(key, "aten_codegen::without_derivative()")
        yield Registration("TESTING_ONLY_GenericWrapper", "aten_codegen::raising_in_backward()")
    needs_no_tensor = all(argument.type != TENSOR for argument in tensors)
    if needs_no_tensor and not table.keys() & {*_FOR_EVERY_BACKEND, "BackendSelect"}:
        devices = [backend for backend in backends if backend != "Meta"]
        default = devices[0] if devices and "CPU" not in devices else "CPU"
        selector = f"aten_codegen::selecting_backend<c10::DispatchKey::{default}>()"
        yield Registration("BackendSelect", selector)


def _of_kernel(
    function: NativeFunction, key: str, kernel: CustomKernel, includes_sources: bool
) -> Registration:
    source = kernel.source if includes_sources else None
    address = f"&::{kernel.callee.path}" if source else kernel.callee.address
    if needs_device_guard(function, key):
        address = f"&aten_codegen::OnItsDevice<{address}>::call"
    if source or _needs_boxing(function.func):
        address = f"aten_codegen::boxed<{address}>()"
    return Registration(key, address, source)


def _needs_boxing(schema: FunctionSchema) -> bool:
    """Whether torch's own adapter would refuse the kernel, or its signature at load time."""
    if any(result.type.base is BaseType.SYM_INT for result in schema.returns):
        return True
    # Before 2.6, it takes only its own kind of string view.
    has_text = any(argument.type.base is BaseType.STR for argument in schema.arguments)
    return has_text or bool(unsupported(schema, aten.parameter_type, aten.result_type))
