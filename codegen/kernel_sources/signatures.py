"""Looks at the user's C++ where an entry alone does not tell a kernel's signature or place."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cached_property

from typing_extensions import override

from codegen.cpp.signatures import kernel_path
from codegen.diagnostics import Position, Report, quoted
from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.private_kernels import (
    Definers,
    are_interchangeable,
    check_is_unambiguous,
    check_named_file,
    files_ending_in,
)
from codegen.kernel_sources.settings import SourceSettings
from codegen.kernel_sources.tree import CppFile, SourceTree
from codegen.model.function import NativeFunction, Operator, ParsedSignature
from codegen.model.schema import OperatorName
from codegen.model.types import BaseType

_REGISTRATION = re.compile(
    r"//[^\n]*|/\*.*?\*/|TORCH_LIBRARY(?:_FRAGMENT)?\s*\(\s*(?P<namespace>\w+)"
    r'|\.def\s*\(\s*"(?P<name>[\w:.]+)',
    re.DOTALL,
)


class ListedSources(SourceTree):
    """Files that are named one by one, with the headers beside them or on `include_paths`."""

    def __init__(self, paths: Sequence[str], include_paths: Sequence[str] = ()) -> None:
        super().__init__((), Report())
        self._include_paths = include_paths
        self.sources = list(dict.fromkeys(map(self.file, paths)))

    @override
    def resolve(self, name: str, includer: CppFile) -> list[CppFile]:
        bases = (os.path.dirname(includer.path), *self._include_paths)
        paths = (os.path.normpath(os.path.join(base, name)) for base in bases)
        return [self.file(path) for path in paths if os.path.isfile(path)][:1]


class KernelSignatures:
    """Reads nothing until an operator needs it."""

    def __init__(self, settings: SourceSettings, reads_every_kernel: bool) -> None:
        self._settings, self._reads_every_kernel = settings, reads_every_kernel
        self._listed = ListedSources(settings.listed)

    @property
    def files_read(self) -> list[str]:
        return self._listed.searched

    @cached_property
    def _sources(self) -> list[CppFile]:
        tree = SourceTree(self._settings.folders, Report(), self._settings.excluded)
        return self._listed.sources + tree.sources

    def noted(self, operator: Operator) -> Operator:
        """Returns the operator with what the C++ says of its kernels."""
        function = operator.autogen_source or operator.function
        if not (operator.is_custom or operator.kernels):
            return operator
        if self._settings.includes_listed and self._has_only_a_schema(function):
            return operator._replace(
                function=operator.function._replace(manual_kernel_registration=True)
            )
        names = [(row.kernel, row.file) for row in function.dispatch]
        names += [(kernel.name, "") for kernel in operator.kernels]
        names += [] if names else [(function.default_kernel, "")]
        may_differ = self._reads_every_kernel or _has_two_forms(function)
        looked_at = (pair for pair in names if pair[0].startswith("::") or may_differ)
        found = (self._written(name, file, function) for name, file in dict.fromkeys(looked_at))
        return _with_names_as_written(operator._replace(signatures=tuple(filter(None, found))))

    def check_files(self, function: NativeFunction, report: Report) -> None:
        """Reports a kernel that is not in the file that its entry names, or must name one."""
        is_included = self._settings.includes_listed
        for row in function.dispatch:
            if not (row.file or (is_included and row.kernel.startswith("::"))):
                continue
            definers = _definers(self._named(kernel_path(row.kernel)), function)
            if not row.file:
                check_is_unambiguous(row, definers, self._sources, report)
                continue
            # The linker would find another file's function in place of a converted private one.
            has_public = any(each.kind is EntityKind.EXTERNAL for each in definers.values())
            is_wrapped = bool(function.autogen) or (has_public and _has_two_forms(function))
            is_linked = not is_included or (is_wrapped and not self._reads_every_kernel)
            check_named_file(row, definers, self._sources, is_linked, report)

    def warn_of_second_definition(self, function: NativeFunction, report: Report) -> None:
        """Says it before the build. `#if` may hide the line, so only the trial load is sure."""
        if place := self._definitions.get(function.name):
            message = f"this defines {quoted(function.name.qualified)} too, which torch refuses"
            report.warning(message, place, "remove its registration, which is generated now")

    @cached_property
    def _definitions(self) -> dict[OperatorName, Position]:
        """The operators that the sources define in blocks such as TORCH_LIBRARY."""
        found = {}
        for file in self._listed.sources:
            namespace = ""
            for match in _REGISTRATION.finditer(file.text):
                namespace = match["namespace"] or namespace
                if namespace and match["name"]:
                    name = OperatorName.split(match["name"])._replace(namespace=namespace)
                    found[name] = Position(file.path, file.text.count("\n", 0, match.start()) + 1)
        return found

    def _has_only_a_schema(self, function: NativeFunction) -> bool:
        """Whether an entry has no table, and no source has the kernel that this implies."""
        if function.dispatch or function.manual_kernel_registration:
            return False
        texts = [file.text for source in self._sources for file in source.with_headers]
        mention = re.compile(rf'(?<![\w"]){function.default_kernel}\b')
        in_at_native = re.compile(r"\bat\s*(::|\{\s*namespace)\s*native\b")
        return not (any(map(mention.search, texts)) and any(map(in_at_native.search, texts)))

    def _written(self, name: str, file: str, function: NativeFunction) -> ParsedSignature | None:
        found = self._named(kernel_path(name))
        if file:
            found = [pair for pair in found if files_ending_in(file, [pair[0]])]
        elif name.startswith("::") and not found:  # Version 0.1.0 ignores the leading colons.
            name = name.removeprefix("::")
            found = self._named(kernel_path(name))
        count = len(function.func.arguments)
        fitting = [pair for pair in found if len(_own_parameters(pair[1])) == count]
        if not fitting:
            return None
        definers = _definers(found, function)
        is_overloaded = len({len(_own_parameters(entity)) for _, entity in found}) > 1 or (
            len({entity.line for _, entity in fitting if "{" in entity.tokens}) > 1
        )
        is_known = file or (
            not is_overloaded and (len(definers) == 1 or are_interchangeable(definers))
        )
        entity = fitting[-1][1]
        result = entity.tokens[: entity.tokens.index(entity.name)]
        source = min((each.path for each in definers), default=None) if is_known else None
        return ParsedSignature(
            name, result, _own_parameters(entity), source, frozenset(entity.tokens), file
        )

    def _named(self, path: str) -> list[tuple[CppFile, Entity]]:
        """Returns the functions of this name, each with the source that has or includes it."""
        parts = tuple(path.split("::"))
        kinds = (EntityKind.EXTERNAL, EntityKind.INTERNAL, EntityKind.DECLARATION)
        return [
            (source, entity)
            for source in self._sources
            for file in (source.with_headers if source in self._listed.sources else [source])
            if parts[-1] in file.text
            for entity in file.entities
            if entity.path == parts and entity.kind in kinds and entity.parameters is not None
            if entity.tokens[0] != "template" and entity.name in entity.tokens
        ]


def _definers(found: list[tuple[CppFile, Entity]], function: NativeFunction) -> Definers:
    count = len(function.func.arguments)
    return {f: e for f, e in found if "{" in e.tokens and len(_own_parameters(e)) == count}


def _with_names_as_written(operator: Operator) -> Operator:
    """Takes `::a::f` for `a::f` where only `a::native::f` is written."""
    names = {f"::{kernel.name}": kernel.name for kernel in operator.signatures}

    def renamed(function: NativeFunction) -> NativeFunction:
        rows = (row._replace(kernel=names.get(row.kernel, row.kernel)) for row in function.dispatch)
        return function._replace(dispatch=tuple(rows))

    return operator._replace(
        function=renamed(operator.function),
        autogen_source=operator.autogen_source and renamed(operator.autogen_source),
        kernels=tuple(k._replace(name=names.get(k.name, k.name)) for k in operator.kernels),
    )


def _own_parameters(entity: Entity) -> tuple[tuple[str, ...], ...]:
    """Without ExecuTorch's context."""
    parameters = entity.parameters or ()
    has_context = parameters and any(word.endswith("RuntimeContext") for word in parameters[0])
    return parameters[1:] if has_context else parameters


def _has_two_forms(function: NativeFunction) -> bool:
    """Whether torchgen and ExecuTorch give a kernel another signature than we do."""
    schema = function.func
    return any(argument.is_optional_write for argument in schema.arguments) or any(
        result.type.base in (BaseType.SYM_INT, BaseType.STR) or schema.writes_elsewhere(result)
        for result in schema.returns
    )
