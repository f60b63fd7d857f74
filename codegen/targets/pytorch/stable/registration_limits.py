"""Reports the dispatch keys and tags that the stable ABI cannot register."""

import sys
from collections.abc import Collection

from codegen.diagnostics import Report, listed, quoted
from codegen.model.dispatch_keys import DISPATCH_KEYS
from codegen.model.function import IMPLICIT_COMPOSITE, NativeFunction

# The ABI takes keys by name. libtorch 2.10 or 2.13 aborts on these names, such as "AutogradHIP".
_UNPARSED_BACKENDS = {
    "Autograd": "HIP MAIA MTIA VE",
    "NestedTensor": "HIP IPU Lazy MAIA MPS MTIA PrivateUse2 PrivateUse3 VE XLA",
    "Quantized": "HIP HPU IPU Lazy MAIA MPS MTIA Meta PrivateUse2 PrivateUse3 VE XLA",
    "Sparse": "HPU IPU Lazy MAIA MTIA PrivateUse2 PrivateUse3 XLA",
    "SparseCsr": "HPU IPU Lazy MAIA MTIA PrivateUse2 PrivateUse3 XLA",
}
_INTERNAL_KEYS = """DeferredInit FuncTorchDynamicLayerBackMode FuncTorchDynamicLayerFrontMode
FuncTorchGradWrapper PythonDispatcher PythonTLSSnapshot"""
STABLE_KEYS = (DISPATCH_KEYS | {*_INTERNAL_KEYS.split()}) - {
    "Named",
    *(kind + backend for kind, each in _UNPARSED_BACKENDS.items() for backend in each.split()),
}
_TAGS = """core cudagraph_unsafe data_dependent_output dynamic_output_shape flexible_layout
generated inplace_view maybe_aliasing_or_mutating needs_contiguous_strides needs_exact_strides
needs_fixed_stride_order nondeterministic_bitwise nondeterministic_seeded out_variant pointwise
pt2_compliant_tag reduction view_copy"""
STABLE_TAGS = frozenset(_TAGS.split())  # Each has a C function, `torch_tag_NAME`.


def check_keys(function: NativeFunction, report: Report) -> None:
    for row in function.dispatch:
        if row.dispatch_key not in STABLE_KEYS:
            is_autograd = row.dispatch_key.startswith("Autograd")
            wider = "Autograd" if is_autograd else "CompositeExplicitAutograd"
            hint = f"write '{wider}', which serves every backend, or build without the stable ABI"
            message = f"the stable ABI cannot register the dispatch key {quoted(row.dispatch_key)}"
            report.error(message, row.position, hint if row.dispatch_key in DISPATCH_KEYS else "")


def warn_of_lost_tags(
    function: NativeFunction, functional: Collection[str], report: Report
) -> None:
    """Warns of the operator's tags that the stable ABI drops.

    `functional` holds the bare names that have a functional overload. torch.compile calls that
    overload, so losing the `inplace` or `out` tag of another overload does no harm.
    """
    schema, name = function.func, quoted(function.name.qualified)
    keys = {row.dispatch_key for row in function.dispatch}
    has_own_kernel = function.manual_kernel_registration or keys - {IMPLICIT_COMPOSITE}
    is_needed = has_own_kernel and function.name.bare not in functional
    if is_needed and schema.kind in ("inplace", "out") and any(r.is_write for r in schema.returns):
        message = f"torch.compile will fail on {name}: the stable ABI has no '{schema.kind}' tag"
        hint = "return nothing: write '-> ()' in the schema, and 'void' in the kernel"
        report.warning(message, function.position, hint)
    # StableLibrary.h looks up `torch_tag_NAME` with dlsym, which Windows lacks.
    has_dlsym = sys.platform != "win32"
    if lost := sorted(function.tags - {"inplace", "out"} - (STABLE_TAGS if has_dlsym else set())):
        where = "" if has_dlsym else " on Windows"
        message = f"the stable ABI{where} drops these tags of {name}: {listed(lost)}"
        hint = "remove them, or build without the stable ABI if torch.compile needs them"
        report.warning(message, function.position, hint)
