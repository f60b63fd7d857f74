"""Chooses each dispatch key's kernel, so that a custom operator behaves like PyTorch's own."""

from collections.abc import Iterator
from typing import NamedTuple

from codegen.cpp import aten
from codegen.cpp.signatures import unsupported
from codegen.model.dispatch_keys import BACKEND_OF
from codegen.model.function import IMPLICIT_COMPOSITE, NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.model.types import TENSOR, BaseType
from codegen.targets.pytorch.aten_kernels import call_chain, registering_source
from codegen.targets.pytorch.devices import (
    may_hide_all_tensors,
    needs_device_guard,
    tensor_arguments,
)
from codegen.targets.pytorch.dispatch_table import CustomKernel, DispatchTable, is_only_composite

_FOR_EVERY_BACKEND = {
    *(IMPLICIT_COMPOSITE, "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"),
    *("DefaultBackend", "CatchAll"),
}


class Registration(NamedTuple):
    """One call of `Library::impl`."""

    key: str
    function: str  # The kernel, as a C++ expression that may use CustomOpsDispatch.h.
    source: str | None = None  # The kernel's file, if this call must be compiled with that file.


def registrations(
    function: NativeFunction, table: DispatchTable, checks_devices: bool, includes_sources: bool
) -> Iterator[Registration]:
    """Yields the user's kernels, then any helper kernels needed from templates/dispatcher/."""
    schema = function.func
    for key, kernel in table.items():
        yield _of_kernel(key, kernel, includes_sources)
    if is_only_composite(table):  # Such a kernel only calls other operators: no helper is needed.
        return
    writes = any(argument.is_write for argument in schema.arguments)
    if writes and "ADInplaceOrView" not in table:
        yield Registration("ADInplaceOrView", "aten_codegen::marking_writes()")
    # torch's Conjugate and Negative fallbacks crash on a mutating op that returns nothing, so give
    # mutating ops our own kernel. But if the op also aliases an argument without mutating it, keep
    # torch's fallback, which refuses the call.
    if writes and all(each.is_write for each in schema.arguments if each.annotation):
        for key in ("Conjugate", "Negative"):
            if key not in table:
                yield Registration(key, "aten_codegen::resolving_views()")
    if writes or checks_devices:
        options = "<aten_codegen::kChecksDevices>" if checks_devices else ""
        yield Registration("PythonTLSSnapshot", f"aten_codegen::preparing_traced_calls{options}()")
    may_have_no_tensor = all(argument.type != TENSOR for argument in schema.arguments)
    needs_backend = may_have_no_tensor and not table.keys() & _FOR_EVERY_BACKEND
    is_needed = checks_devices or needs_backend or may_hide_all_tensors(schema)
    if is_needed and "BackendSelect" not in table:
        devices = [BACKEND_OF[key] for key in table if BACKEND_OF.get(key, "Meta") != "Meta"]
        default = devices[0] if needs_backend and devices and "CPU" not in devices else "CPU"
        flags = {"kChecksDevices": checks_devices, "kHasAutogradKernel": "Autograd" in table}
        options = " | ".join(f"aten_codegen::{name}" for name, is_set in flags.items() if is_set)
        parameters = filter(None, [f"c10::DispatchKey::{default}", options])
        selector = f"aten_codegen::selecting_backend<{', '.join(parameters)}>()"
        yield Registration("BackendSelect", selector)


def derivative_check(function: NativeFunction, table: DispatchTable) -> str:
    """Returns the C++ call that makes backward fail if no derivative is registered, or ""."""
    if is_only_composite(table) or not tensor_arguments(function.func):
        return ""
    taken = [key for key in table if key.startswith("Autograd") and key != "Autograd"]
    if "CompositeImplicitAutogradNestedTensor" in table:
        taken.append("AutogradNestedTensor")
    arguments = f'library, "{function.name.unqualified}"'
    if taken:
        arguments += f", {{{', '.join(f'c10::DispatchKey::{key}' for key in taken)}}}"
    options = "<aten_codegen::kHasAutogradKernel>" if "Autograd" in table else ""
    return f"aten_codegen::check_derivatives{options}({arguments})"


def _of_kernel(key: str, kernel: CustomKernel, includes_sources: bool) -> Registration:
    function, callee = kernel.function, call_chain(kernel)[-1]
    source = registering_source(kernel) if includes_sources else None
    address = f"&::{callee.path}" if source else callee.address
    if needs_device_guard(function, key):
        address = f"&aten_codegen::OnItsDevice<{address}>::call"
    if source or _needs_boxing(function.func):
        address = f"aten_codegen::boxed<{address}>()"
    return Registration(key, address, source)


def _needs_boxing(schema: FunctionSchema) -> bool:
    """Whether torch would refuse to register the kernel unboxed, at compile or load time."""
    if any(result.type.base is BaseType.SYM_INT for result in schema.returns):
        return True
    # Before 2.6, torch takes only c10::string_view, and not std::string_view.
    has_text = any(argument.type.base is BaseType.STR for argument in schema.arguments)
    return has_text or bool(unsupported(schema, aten.parameter_type, aten.result_type))
