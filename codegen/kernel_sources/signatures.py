"""Reads a kernel's signature and source file from the user's C++, where YAML cannot give them."""

import re
from functools import cached_property

from codegen.cpp.signatures import kernel_path
from codegen.diagnostics import Note, Position, Report, quoted
from codegen.kernel_sources.definitions import KernelMatches
from codegen.kernel_sources.entities import EntityKind
from codegen.kernel_sources.file_local_kernels import (
    are_interchangeable,
    check_is_unambiguous,
    check_named_file,
    files_ending_in,
)
from codegen.kernel_sources.index import SourceIndex
from codegen.model.function import Dispatch, NativeFunction, Operator, ParsedSignature
from codegen.model.kernel_sources import SourceSettings
from codegen.model.schema import OperatorName
from codegen.model.types import BaseType

# Matches a comment (to skip it), the start of a TORCH_LIBRARY block, or a call of `.def`.
_REGISTRATION = (
    r"(?s)//[^\n]*|/\*.*?\*/|TORCH_LIBRARY(?:_FRAGMENT)?\s*\(\s*(?P<namespace>\w+)"
    r'|\.def\s*\(\s*"(?P<name>[\w:.]+)'
)


class KernelSignatures:
    """Compares operators with the user's C++. It reads no file until an operator needs that.

    With `reads_every_kernel`, it reads the signatures of all kernels. Otherwise it reads only those
    that the YAML names with a leading `::`, or that torchgen would declare with other C++ types.
    """

    def __init__(self, settings: SourceSettings, reads_every_kernel: bool) -> None:
        self._settings, self._reads_every_kernel = settings, reads_every_kernel
        self.index = SourceIndex(settings)

    def with_signatures(self, operator: Operator) -> Operator:
        """Returns the operator with the signatures that its kernels have in the C++ sources."""
        function = operator.autogen_source or operator.function
        if not (operator.is_custom or operator.kernels):
            return operator
        if self._settings.includes_listed and self._has_only_a_schema(function):
            manual = operator.function._replace(manual_kernel_registration=True)
            return operator._replace(function=manual)
        kernels = [(row.kernel, row.file) for row in function.dispatch]
        kernels += [(kernel.name, "") for kernel in operator.kernels]
        reads_all = self._reads_every_kernel or _allows_two_signatures(function)
        signatures = (
            self._signature(name, file, function)
            for name, file in dict.fromkeys(kernels or [(function.default_kernel, "")])
            if reads_all or name.startswith("::")
        )
        return operator._replace(signatures=tuple(filter(None, signatures)))

    def check(self, function: NativeFunction, report: Report) -> None:
        """Reports an ambiguous or missing `::name` kernel, and a schema that C++ also registers."""
        is_included, sources = self._settings.includes_listed, self.index.sources
        for row in function.dispatch:
            if not row.kernel.startswith("::"):
                continue
            matches = self._matches(row.kernel, function)
            if row.file:
                definers = matches.definers
                is_called_from_outside = not is_included
                if not self._reads_every_kernel:
                    # Two generated callers live in another file: an `autogen` variant, and the
                    # adapter for torchgen's C++ types (see targets/pytorch/aten_kernels.py). If
                    # another source exports this name, the adapter would call that by mistake.
                    has_public = any(e.kind is EntityKind.EXTERNAL for e in definers.values())
                    has_converter = has_public and _allows_two_signatures(function)
                    is_called_from_outside |= bool(function.autogen) or has_converter
                check_named_file(row, definers, sources, is_called_from_outside, report)
            elif not matches.overloads:
                self._check_is_not_in_native(row, function, report)
            elif is_included:
                check_is_unambiguous(row, matches.definers, sources, report)
        # This is only a warning, because an `#if` may disable the `.def` call.
        if is_included and (position := self._registered_schemas.get(function.name)):
            message = f"this defines {quoted(function.name.qualified)} too, an error in PyTorch"
            report.warning(message, position, "remove this call: the generated code defines it")

    def _check_is_not_in_native(
        self, row: Dispatch, function: NativeFunction, report: Report
    ) -> None:
        """Reports a kernel written `::a::f` if the sources have only `a::native::f`.

        The user probably meant that function, but the linker might silently use a library's `a::f`.
        """
        relative = row.kernel.removeprefix("::")
        if found := self._matches(relative, function).fitting:
            report.error(
                f"no source declares {quoted(row.kernel)}",
                row.position,
                Note(f"to call this function, write {quoted(relative)}", found[0].position),
                f"if another library defines it, declare {quoted(row.kernel)} in a source",
            )

    @cached_property
    def _registered_schemas(self) -> dict[OperatorName, Position]:
        """The operators that `--sources` define with `.def` in a TORCH_LIBRARY block."""
        found = {}
        for file in self.index.listed:
            namespace = ""
            for match in re.finditer(_REGISTRATION, file.text):
                namespace = match["namespace"] or namespace
                if namespace and match["name"]:
                    name = OperatorName.split(match["name"])._replace(namespace=namespace)
                    found[name] = Position(file.path, file.text.count("\n", 0, match.start()) + 1)
        return found

    def _has_only_a_schema(self, function: NativeFunction) -> bool:
        """Whether the entry has no dispatch table, and no source has `at::native::<its name>`."""
        if function.dispatch or function.manual_kernel_registration:
            return False
        texts = [file.text for source in self.index.sources for file in source.with_headers]
        mention = re.compile(rf'(?<![\w"]){function.default_kernel}\b')
        in_at_native = re.compile(r"\bat\s*(::|\{\s*namespace)\s*native\b")
        return not (any(map(mention.search, texts)) and any(map(in_at_native.search, texts)))

    def _signature(self, name: str, file: str, function: NativeFunction) -> ParsedSignature | None:
        """Returns the signature of the kernel `name`, which must be in `file` if that is given."""
        matches = self._matches(name, function)
        if file:
            named = files_ending_in(file, self.index.sources)
            matches = matches._replace(overloads=[d for d in matches.overloads if d.file in named])
        if not matches.fitting:
            return None
        definers = matches.definers
        is_unique = len(definers) == 1 or are_interchangeable(definers)
        source = None
        if file or (is_unique and not matches.is_overloaded):
            source = min((each.path for each in definers), default=None)
        entity = (matches.definitions or matches.fitting)[-1].entity
        result = entity.tokens[: entity.tokens.index(entity.name)]
        return ParsedSignature(
            name, result, entity.parameters_after_context, source, frozenset(entity.tokens), file
        )

    def _matches(self, name: str, function: NativeFunction) -> KernelMatches:
        return self.index.finder.of_kernel(kernel_path(name), len(function.func.arguments))


def _allows_two_signatures(function: NativeFunction) -> bool:
    """Whether torchgen or ExecuTorch's generator declares the kernel differently than we do."""
    schema = function.func
    return any(argument.is_optional_write for argument in schema.arguments) or any(
        result.type.base in (BaseType.SYM_INT, BaseType.STR) or schema.writes_elsewhere(result)
        for result in schema.returns
    )
