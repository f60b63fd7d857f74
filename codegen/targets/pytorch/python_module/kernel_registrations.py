"""Describes each Python kernel's autocast rule, fake implementation and derivative.

The generated module registers them by calling `_complete`, which is defined in
templates/python/kernel_registrations.py.j2.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from codegen.diagnostics import InputError
from codegen.targets.pytorch.python_module.python_names import operator_expression

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

DERIVATIVES = "_derivatives"  # The attribute where `codegen.load` puts the `backward=` functions.


class KernelRegistration(NamedTuple):
    definition: str  # The source of a derivative that is copied into the module, or "".
    arguments: list[str]  # The arguments of `_complete`.


def derivative_versions(kernels: Sequence[PythonKernel]) -> list[str]:
    """Returns a cache key for each `backward=` function: its source and the values it captures."""
    from uuid import uuid4

    from codegen.targets.pytorch.python_module.embedding import factory_source

    versions = []
    for snapshot in filter(None, (kernel.backward_copy for kernel in kernels)):
        try:
            versions.append(factory_source(snapshot, "derivative"))
        except InputError:  # The function cannot be turned into source, so never match the cache.
            versions.append(uuid4().hex)
    return versions


def kernel_registrations(
    kernels: Sequence[PythonKernel], *, is_packaged: bool, has_meta_kernels: bool
) -> list[KernelRegistration]:
    with_functions, rows = [kernel for kernel in kernels if kernel.backward_copy], []
    for index, kernel in enumerate(kernels):
        definition = ""
        arguments = [operator_expression(kernel.schema.name), _tensors_literal(kernel)]
        if kernel.declaration.bounded or not has_meta_kernels:
            schemas = kernel.schemas[:1] if kernel.declaration.bounded else kernel.schemas
            shaped = ", ".join(operator_expression(schema.name) for schema in schemas)
            arguments += [f"sizes={_sizes_literal(kernel)}", f"shaped=[{shaped}]"]
        if kernel.backward and kernel.derivative:
            if not kernel.backward_copy:
                function = operator_expression(kernel.with_derivatives()[1].name)
            elif is_packaged:
                from codegen.targets.pytorch.python_module.embedding import factory_source

                function = f"_derivative_{index}()"
                definition = factory_source(kernel.backward_copy, function.removesuffix("()"))
            else:
                latest = f"{DERIVATIVES}[{with_functions.index(kernel)}]"
                function = f"lambda *args, **kwargs: {latest}(*args, **kwargs)"
            arguments.append(f"derivative=({function}, {', '.join(map(repr, kernel.derivative))})")
        rows.append(KernelRegistration(definition, arguments))
    return rows


def _tensors_literal(kernel: PythonKernel) -> str:
    rows = {}
    # Optional tensors go last: `_complete` takes the batch sizes from the first batched tensor.
    for name, type_ in sorted(kernel.declaration.tensors.items(), key=lambda t: t[1].is_optional):
        is_output = name in kernel.declaration.written and not type_.is_mutable
        role = "mutable" if type_.is_mutable else "output" if is_output else "input"
        sizes = list(map(_as_tuples, type_.sizes))
        rows[name] = "bounded" if type_.is_bounded else role, type_.dtypes, type_.is_mapped, sizes
    return repr(rows)


def _sizes_literal(kernel: PythonKernel) -> str:
    tensors, rows = kernel.declaration.tensors, {}
    for name, (places, formula) in kernel.declaration.size_sources.items():
        dimensions = [(tensor, tensors[tensor].dimension(index)) for tensor, index in places]
        rows[name] = dimensions, _as_tuples(formula)
    return repr(rows)


def _as_tuples(size: object) -> object:
    return tuple(map(_as_tuples, size)) if isinstance(size, tuple) else size
