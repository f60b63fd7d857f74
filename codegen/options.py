"""The options of a run, and the description of a flag that belongs to a target."""

from __future__ import annotations

from argparse import ArgumentTypeError
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, cast

from codegen.diagnostics import Severity
from codegen.selection.flags import SelectionFlags

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

T = TypeVar("T")
# The kind of a flag's values, so that CMake can make paths absolute. A "named_path" is
# NAME=PATH, and a "pattern" is a glob or a path inside the folders of kernel sources. For
# "libraries", the keyword takes CMake targets, and the flag gets a file that describes them.
ValueKind = Literal["text", "path", "named_path", "pattern", "libraries"]


class Flag(Generic[T]):
    """A flag that only some targets take. In CMake, its keyword is the name in capitals.

    `argparse` holds further arguments of `add_argument`. A flag with `nargs` may be repeated, and
    its value is a tuple. `if_ignored` is the severity of using it with a target that lacks it.
    """

    def __init__(
        self,
        name: str,
        default: T,
        help: str,
        kind: ValueKind = "text",
        if_ignored: Severity = "error",
        **argparse: Any,
    ) -> None:
        self.name, self.default, self.help = name, default, help
        self.kind, self.if_ignored, self.argparse = kind, if_ignored, argparse

    @property
    def is_list(self) -> bool:
        return self.argparse.get("nargs") in (1, "+", "*")


def number_between(least: int, most: int) -> Callable[[str], int]:
    """Returns an argparse `type` for a whole number in this range."""

    def number(text: str) -> int:
        is_number = text.isascii() and text.isdigit() and len(text) < 20
        if not (is_number and least <= int(text) <= most):
            raise ArgumentTypeError(f"{text!r} is not a number from {least} to {most}")
        return int(text)

    return number


class SchemaFlags(NamedTuple):
    source_path: str | None = None
    aten_yaml_path: str | None = None
    tags_path: str | None = None


class PythonModule(NamedTuple):
    """The module through which Python calls a library of custom operators."""

    name: str
    library: str | None = None  # A shared library beside the module, which the module loads.
    is_standalone: bool = False  # Whether it is imported without aten-codegen installed.


class Options(NamedTuple):
    """The inputs that every target takes, and the values of the target's own flags."""

    target: str
    schemas: SchemaFlags = SchemaFlags()
    selection: SelectionFlags = SelectionFlags()
    custom_ops: Sequence[str | PythonKernel] = ()
    sources: Sequence[str] = ()
    provided: Sequence[str] = ()
    strict: bool | None = None  # None if neither --strict nor --no-strict is given.
    target_flags: Mapping[Flag[Any], object] = {}
    python_module: PythonModule | None = None  # Set by `load` and wheels.
    check_every_entry: bool = False  # Set by `validate`, which also checks what is not selected.

    def get(self, flag: Flag[T]) -> T:
        return cast(T, self.target_flags.get(flag, flag.default))

    def has_any(self, flags: Iterable[Flag[Any]]) -> bool:
        return any(flag in self.target_flags for flag in flags)

    @property
    def unsupported_severity(self) -> Severity:
        """The severity of a missing operator that an operator list names, but no model needs.

        It is a warning by default, because lists often cover several releases.
        """
        return "error" if self.strict else "warning"

    @property
    def model_severity(self) -> Severity:
        """The severity of something that a model needs and the build lacks."""
        return "warning" if self.strict is False else "error"

    def severity_for(self, is_needed_by_a_model: bool) -> Severity:
        return self.model_severity if is_needed_by_a_model else self.unsupported_severity
