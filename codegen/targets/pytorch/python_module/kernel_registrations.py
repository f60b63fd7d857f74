"""Describes a kernel written in Python to its module, which registers what its C++ lacks.

That is its behaviour under autocast, its derivative, and a shape function where C++ has none.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from codegen.diagnostics import InputError
from codegen.targets.pytorch.python_module.python_names import operator_expression

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

DERIVATIVES = "_derivatives"  # A list of Python functions, which a loaded module is given.


class KernelRegistration(NamedTuple):
    definition: str  # Of a derivative that is copied into the module.
    arguments: list[str]  # Of `_complete`.


def python_derivatives(kernels: Sequence[PythonKernel]) -> list[Callable[..., Any]]:
    return [kernel.backward_copy.runnable() for kernel in kernels if kernel.backward_copy]


def derivative_versions(kernels: Sequence[PythonKernel]) -> list[str]:
    """Returns a text for each Python derivative that changes whenever its meaning may."""
    from uuid import uuid4

    from codegen.targets.pytorch.python_module.embedding import factory_of

    versions = []
    for snapshot in filter(None, (kernel.backward_copy for kernel in kernels)):
        try:
            versions.append(factory_of(snapshot, "derivative"))
        except InputError:  # What cannot be printed cannot be compared.
            versions.append(uuid4().hex)
    return versions


def kernel_registrations(
    kernels: Sequence[PythonKernel], *, is_packaged: bool, has_meta_kernels: bool
) -> list[KernelRegistration]:
    with_functions, rows = [kernel for kernel in kernels if kernel.backward_copy], []
    for index, kernel in enumerate(kernels):
        arguments, definition = [operator_expression(kernel.schema.name), _tensors(kernel)], ""
        if kernel.declaration.bounded or not has_meta_kernels:
            schemas = kernel.schemas[:1] if kernel.declaration.bounded else kernel.schemas
            shaped = ", ".join(operator_expression(schema.name) for schema in schemas)
            arguments += [f"sizes={_sizes(kernel)}", f"shaped=[{shaped}]"]
        if kernel.backward and kernel.derivative:
            if not kernel.backward_copy:
                function = operator_expression(kernel.with_derivatives()[1].name)
            elif is_packaged:
                from codegen.targets.pytorch.python_module.embedding import factory_of

                function = f"_derivative_{index}()"
                definition = factory_of(kernel.backward_copy, function.removesuffix("()"))
            else:
                latest = f"{DERIVATIVES}[{with_functions.index(kernel)}]"
                function = f"lambda *args, **kwargs: {latest}(*args, **kwargs)"
            arguments.append(f"derivative=({function}, {', '.join(map(repr, kernel.derivative))})")
        rows.append(KernelRegistration(definition, arguments))
    return rows


def _tensors(kernel: PythonKernel) -> str:
    rows = {}
    # The first with `...` gives the leading dimensions, so it must not be optional.
    for name, type_ in sorted(kernel.declaration.tensors.items(), key=lambda t: t[1].is_optional):
        is_output = name in kernel.declaration.written and not type_.is_mutable
        role = "mutable" if type_.is_mutable else "output" if is_output else "input"
        sizes = list(map(_plain, type_.sizes))
        rows[name] = "bounded" if type_.is_bounded else role, type_.dtypes, type_.is_mapped, sizes
    return repr(rows)


def _sizes(kernel: PythonKernel) -> str:
    tensors = kernel.declaration.tensors
    return repr(
        {
            name: (
                [(tensor, tensors[tensor].dimension(i)) for tensor, i in places],
                _plain(formula),
            )
            for name, (places, formula) in kernel.declaration.size_sources.items()
        }
    )


def _plain(size: object) -> object:
    return tuple(map(_plain, size)) if isinstance(size, tuple) else size
