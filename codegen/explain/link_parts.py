"""Sorts the bytes of a linked program by their owner: an operator, a helper, the runtime, libc."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath  # It splits at both kinds of slash.
from typing import NamedTuple, TypedDict

from codegen.formats.link_maps import Piece
from codegen.planning.plan import Plan

_KINDS = ("weights", "operator", "helper", "generated", "runtime", "libc", "app", "linker")
_SYSTEM = re.compile(
    r"lib(c|g|m|m-[\d.]+|mvec|gcc|gcc_eh|stdc\+\+|supc\+\+|c\+\+|c\+\+abi|unwind|nosys|rdimon"
    r"|pthread|dl|rt|atomic|gomp|clang_rt\..*)(_nano|_nonshared|_static)?\.(a|so.*)"
    r"|[Sr]?crt\w*\.o|clang_rt\..*"
)
_RUNTIME = re.compile(r"lib(executorch|extension_|prim_ops|torch|c10).*")
_RUNTIME_SYMBOLS = ("10executorch7runtime", "executorch::runtime::", "et_pal_")
# By the words in a section's name. `size` counts the middle group as data: it is in flash and RAM.
_IN_RAM = r"[st]?bss|COMMON|noinit|heap|stack|relro_padding"
_IN_BOTH = r"[st]?datas?|got|dynamic|(pre)?init_array|fini_array|[cd]tors|tm_clone_table"
_IN_FLASH = (
    r"text|s?rodata|vectors?|init|fini|i?plt|eh_frame(_hdr)?|except_table|exidx|extab|interp|note"
    r"|hash|dynsym|dynstr|version|rel[ar]?|glue|veneer|v4_bx|sframe|freeres_fn"
)


class PartFacts(TypedDict):
    kind: str
    name: str
    flash: int
    ram: int
    other: int  # In sections whose names do not say which memory they are in.


class LinkFacts(TypedDict):
    flash: int
    ram: int
    parts: list[PartFacts]  # By kind, and then the largest first.
    other_sections: list[str]


class _Owner(NamedTuple):
    kind: str
    name: str


def link_facts(pieces: Sequence[Piece], plan: Plan) -> LinkFacts:
    owners, parts, other_sections = _Owners(pieces, plan), dict[_Owner, PartFacts](), set()
    for piece in pieces:
        kind, name = owner = owners.of(piece)
        part = parts.setdefault(owner, PartFacts(kind=kind, name=name, flash=0, ram=0, other=0))
        memories = _memories(piece.output_section) or _memories(piece.section)
        if memories := memories or ((True, False) if kind == "weights" else None):
            part["flash"] += piece.size * memories[0]
            part["ram"] += piece.size * memories[1]
        else:
            part["other"] += piece.size
            other_sections.add(piece.output_section)
    rows = sorted(parts.values(), key=lambda p: (_KINDS.index(p["kind"]), -p["flash"], p["name"]))
    flash, ram = sum(each["flash"] for each in rows), sum(each["ram"] for each in rows)
    return LinkFacts(flash=flash, ram=ram, parts=rows, other_sections=sorted(other_sections))


def _memories(section: str) -> tuple[bool, bool] | None:
    """Returns whether a section takes flash and whether it takes RAM, by its first telling word."""
    words = rf"(?<![a-z])(?:({_IN_RAM})|({_IN_BOTH})|{_IN_FLASH})(?![a-z])"
    match = re.search(words, section, re.IGNORECASE)
    return match and (not match[1], bool(match[1] or match[2]))


def _split(file: str) -> tuple[str, str]:
    """Returns the name of the archive, if any, and that of the object without its suffixes."""
    match = re.fullmatch(r"(.*\.(?:a|lib))\((.*)\)", file)
    archive, member = match.groups() if match else ("", file)
    return PureWindowsPath(archive).name, PureWindowsPath(member).name


def _stem(name: str) -> str:
    return re.sub(r"(\.(c|cc|cpp|cxx|S|s))?(\.(o|obj))?$", "", PureWindowsPath(name).name)


class _Function(NamedTuple):
    """A function that belongs to an operator."""

    names: Sequence[str]  # Its namespaces, and then its own name.
    operator: str

    def is_in(self, text: str) -> bool:
        """Takes a symbol, mangled or not. That of a lambda contains its function's."""
        *spaces, name = self.names
        if not spaces:
            return bool(re.search(rf"(^|\.){name}(\.|\(|$)|_ZZ?L?{len(name)}{name}", text))
        is_mangled = re.search(rf"{len(name)}{name}[EI]", text)
        is_mangled = is_mangled if all(f"{len(each)}{each}" in text for each in spaces) else None
        return bool(is_mangled) or f"{'::'.join(self.names)}(" in text


class _Owners:
    """A section belongs to the operator whose function it has, or else to its object's owner."""

    def __init__(self, pieces: Iterable[Piece], plan: Plan) -> None:
        self._functions: dict[str, list[_Function]] = {}  # By their own name.
        for binding in plan.bindings:
            for path in (each.path for each in binding.callees()):
                self._add_function(path, binding.function.name.qualified)
        for layer in (each for method in plan.methods for each in method.costs.layers):
            if layer.function:
                self._add_function(layer.function, layer.name)
        self._by_stem = _owners_of_sources(plan)

        # For prebuilt libraries, only the symbols tell what an object is.
        kernels: dict[str, set[str]] = {}
        for piece in pieces:
            kernels.setdefault(piece.file, set()).update(self._operators_in(piece))
        self._kernels = {file: names for file, names in kernels.items() if names}
        self._kernel_archives = {_split(file)[0] for file in self._kernels} - {""}

    def _add_function(self, path: str, operator: str) -> None:
        names = path.split("::")
        self._functions.setdefault(names[-1], []).append(_Function(names, operator))

    def _operators_in(self, piece: Piece) -> set[str]:
        # A section without a function's name in it may hold many functions.
        text = piece.section if "_Z" in piece.section else " ".join([piece.section, *piece.symbols])
        named = (each for name in self._functions if name in text for each in self._functions[name])
        return {each.operator for each in named if each.is_in(text)}

    def of(self, piece: Piece) -> _Owner:
        archive, member = _split(piece.file)
        if not piece.file or piece.file == "linker stubs" or _is_made_by_the_linker(piece):
            return _Owner("linker", "padding, tables and merged constants")
        if _SYSTEM.fullmatch(archive or member):
            return _Owner("libc", archive or "start-up files")
        if re.search(r"aten_codegen_weights_", " ".join([piece.section, *piece.symbols])):
            return self._by_stem.get(_stem(member), _Owner("weights", "of the direct target"))
        if operators := self._operators_in(piece):
            return _operator(operators)
        if owner := self._by_stem.get(_stem(member)):
            return owner
        if re.search(r"ltrans|\.lto\.|^lto[.-]", member):
            is_runtime = any(word in piece.section for word in _RUNTIME_SYMBOLS)
            return _Owner("runtime" if is_runtime else "app", "merged by link-time optimisation")
        if operators := self._kernels.get(piece.file, set()):
            return _operator(operators)
        if _RUNTIME.fullmatch(archive):
            return _Owner("runtime", _stem(member))
        if archive in self._kernel_archives:
            return _Owner("helper", _stem(member))
        return _Owner("app", archive or _stem(member))


def _is_made_by_the_linker(piece: Piece) -> bool:
    """GNU ld lists its tables for dynamic linking as sections of the first object."""
    return bool(
        re.match(
            r"\.(interp|dyn|gnu\.(hash|version)|hash|rel|got|i?plt|eh_frame_hdr|note\.gnu)",
            piece.section,
        )
    )


def _operator(names: Iterable[str]) -> _Owner:
    return _Owner("operator", ", ".join(sorted(names)))


def _owners_of_sources(plan: Plan) -> dict[str, _Owner]:
    """Returns the owner of each generated file and each kernel source, by its stem."""
    defined: dict[str, set[str]] = {}
    for name, sources in plan.kernel_sources.of_operator.items():
        for path in sources.files:
            defined.setdefault(path, set()).add(name.qualified)

    def owner(paths: Sequence[str]) -> _Owner:
        if len(paths) == 1 and paths[0] in defined:
            return _operator(defined[paths[0]])
        return _Owner("helper", ", ".join(map(_stem, paths)))

    found = {_stem(path): owner([path]) for path in plan.kernel_sources.needed}
    for file in (each for each in plan.files if each.name.endswith((".c", ".cpp"))):
        kind = "weights" if _stem(file.name).endswith(".weights") else "generated"
        found[_stem(file.name)] = owner(file.includes) if file.includes else _Owner(kind, file.name)
    return found
