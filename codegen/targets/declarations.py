"""Describes the C++ functions that generated code calls, and checks their names."""

from collections.abc import Iterable
from typing import NamedTuple

from codegen.cpp.identifiers import C_LIBRARY_NAMES, is_function_name, split_namespace
from codegen.cpp.signatures import Signature
from codegen.diagnostics import Note, Position, Report, quoted
from codegen.model.function import NativeFunction


class KernelDeclaration(NamedTuple):
    """The name and signature of a C++ function that implements an operator."""

    path: str  # The qualified C++ name.
    signature: Signature
    function: NativeFunction
    position: Position
    leading: tuple[str, ...] = ()  # Parameters that come before the schema's, such as `context`.

    def __str__(self) -> str:
        return self.signature.declaration(self.path, *self.leading)

    @property
    def name(self) -> str:
        return split_namespace(self.path)[1]

    @property
    def address(self) -> str:
        """The function's address, cast to its type because the name may be overloaded."""
        result, types = self.signature.result, ", ".join(self.signature.types)
        return f"static_cast<{result} (*)({types})>(&::{self.path})"


def check_declarations(kernels: Iterable[KernelDeclaration], report: Report) -> None:
    """Reports kernels with an illegal C++ name, and overloads that differ only in return type."""
    first: dict[tuple[str, tuple[str, ...]], KernelDeclaration] = {}
    for kernel in kernels:
        other = first.setdefault((kernel.path, kernel.signature.types), kernel)
        if not is_function_name(kernel.path):
            message = f"the kernel {quoted(kernel.path)} has a C++ keyword in its name; rename it"
            report.error(message, kernel.position)
        elif "::" in kernel.path and kernel.path.partition("::")[0] in C_LIBRARY_NAMES:
            message = f"the namespace of {quoted(kernel.path)} clashes with a C library name"
            report.error(message, kernel.position, "put the kernel into another C++ namespace")
        elif other.signature.result != kernel.signature.result:
            message = f"the kernel {quoted(kernel.path)} is used with different return types"
            report.error(message, kernel.position, Note("it is also used here", other.position))
