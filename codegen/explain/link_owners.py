"""Finds the owner of each section in a link map: an operator, a helper, the runtime or libc."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PureWindowsPath  # It splits at both kinds of slash.
from typing import NamedTuple

from codegen.diagnostics import listed
from codegen.formats.link_maps import Piece
from codegen.planning.plan import Plan

KINDS = ("weights", "operator", "helper", "generated", "runtime", "libc", "app", "linker")
_SYSTEM_FILE = re.compile(
    r"lib(c|g|m|m-[\d.]+|mvec|gcc|gcc_eh|stdc\+\+|supc\+\+|c\+\+|c\+\+abi|unwind|nosys|rdimon"
    r"|pthread|dl|rt|atomic|gomp|clang_rt\..*)(_nano|_nonshared|_static)?\.(a|so.*)"
    r"|[Sr]?crt\w*\.o|clang_rt\..*"
)
_RUNTIME_ARCHIVE = re.compile(r"lib(executorch|extension_|torch|c10).*")
_RUNTIME_SYMBOL = re.compile(
    r"_Z[A-Z]*(10executorch(7runtime|9extension)|21executorch_flatbuffer|11flatbuffers)"
    r"|^executorch::(runtime|extension)::|et_pal_"
)
# GNU ld lists its own tables as sections of the first object.
_LINKERS_SECTION = re.compile(
    r"\.(interp|dyn|gnu\.(hash|version)|hash|rel|got|i?plt|eh_frame_hdr|note\.gnu)"
)
_WEIGHTS = re.compile(r"(\w+)_weight_\d+|aten_codegen_weights_(\w+)_[0-9a-f]{8}")
_LTO_OBJECT = re.compile(r"ltrans|(^|\.)lto[.-]")


class Owner(NamedTuple):
    kind: str
    name: str


class _Function(NamedTuple):
    path: Sequence[str]  # Its namespaces, and then its own name.
    owner: Owner

    def is_in(self, text: str) -> bool:
        """Takes symbols, mangled or not. That of a lambda contains the name of its function."""
        *spaces, name = self.path
        if not spaces:
            own = re.escape(name)
            return bool(re.search(rf"(^|[. ]){own}([.( ]|$)|_ZZ?L?{len(name)}{own}", text))
        has_spaces = all(f"{len(each)}{each}" in text for each in spaces)
        is_mangled = has_spaces and any(f"{len(name)}{name}{end}" in text for end in "EI")
        return is_mangled or f"{'::'.join(self.path)}(" in text


class Owners:
    """A section belongs to the owner of the function that it has, or else to that of its object.

    An object is known by its functions, because CMake numbers the files of kernels in its own way.
    """

    def __init__(self, pieces: Iterable[Piece], plan: Plan) -> None:
        self._functions: dict[str, list[_Function]] = {}  # By their own name.
        for function in (functions := dict.fromkeys(_known_functions(plan))):
            self._functions.setdefault(function.path[-1], []).append(function)
        self._generated = {
            _stem(f.name): f.name for f in plan.files if f.name.endswith((".c", ".cpp"))
        }
        self._in_objects: dict[str, set[Owner]] = {}
        symbols: dict[str, list[str]] = {}
        for piece in pieces:
            self._in_objects.setdefault(piece.file, set()).update(self._owners_in(piece))
            symbols.setdefault(piece.file, []).extend(_symbols(piece))
        self._model_objects = _model_objects(symbols, self._generated)
        self.missing = sorted(
            {each.owner.name for each in functions if each.owner.kind == "operator"}
            - {each.name for owners in self._in_objects.values() for each in owners}
        )
        # The other objects in a library of kernels are their helpers.
        with_kernels = (_names(file) for file, owners in self._in_objects.items() if owners)
        self._kernel_archives = {
            a for a, name in with_kernels if _stem(name) not in self._generated
        }
        self._runtime_objects = {file for file, own in symbols.items() if _are_runtime(own)}

    def _owners_in(self, piece: Piece) -> set[Owner]:
        text = " ".join(_symbols(piece))
        named = (each for name in self._functions if name in text for each in self._functions[name])
        return {each.owner for each in named if each.is_in(text)}

    def of(self, piece: Piece) -> Owner:
        archive, member = _names(piece.file)
        stem, is_merged = _stem(member), bool(_LTO_OBJECT.search(member))
        if piece.file in ("", "linker stubs") or _LINKERS_SECTION.match(piece.section):
            return Owner("linker", "padding, tables and merged constants")
        if _SYSTEM_FILE.fullmatch(archive or member):
            return Owner("libc", archive or "start-up files")
        if stem in self._generated and stem.endswith(".weights"):
            return Owner("weights", stem.removesuffix(".weights"))
        for match in filter(None, map(_WEIGHTS.fullmatch, _symbols(piece)[:1])):
            if f"{match[1] or match[2]}.weights" in self._generated:
                return Owner("weights", match[1] or match[2])
        if owners := self._owners_in(piece):
            return _joined(owners)
        is_a_kernel_file = stem.startswith("SelectedKernels_")
        if stem in self._generated and not is_a_kernel_file:
            return Owner("generated", self._generated[stem])
        if piece.file in self._model_objects and not is_merged:
            return Owner("generated", self._model_objects[piece.file])
        if (owners := self._in_objects[piece.file]) and not is_merged:
            return _joined(owners)
        name = "merged by link-time optimisation" if is_merged else stem
        is_runtime = (
            _are_runtime(_symbols(piece)) if is_merged else piece.file in self._runtime_objects
        )
        if (is_runtime and not is_a_kernel_file) or _RUNTIME_ARCHIVE.fullmatch(archive):
            return Owner("runtime", name)
        if is_a_kernel_file or (archive and archive in self._kernel_archives):
            return Owner("helper", name)
        return Owner("app", archive or name)


def _model_objects(
    symbols: Mapping[str, list[str]], generated: Mapping[str, str]
) -> dict[str, str]:
    """Finds the C target's objects, which have random names if one command compiles and links."""
    files: dict[str, str] = {}
    for model in (stem for stem in generated if f"{stem}.weights" in generated):
        files |= dict.fromkeys([f"{model}_init", f"{model}_forward"], generated[model])
        files[f"{model}_self_test"] = f"{model}.self_test.c"
    return {file: files[each] for file, own in symbols.items() for each in own if each in files}


def _symbols(piece: Piece) -> list[str]:
    """Returns the symbol that a section is named after, or else all its symbols."""
    if named := re.search(r"\.(_Z\w+)", piece.section):
        return [named[1]]
    own = [each for each in piece.symbols if not each.startswith(("$", ".L"))]
    # GNU ld lists no static function, which only the name of its section shows.
    return own or re.findall(r"^\.(?:text|rodata|data|bss)\.(?!str|cst)(\w+)", piece.section)


def _are_runtime(symbols: Sequence[str]) -> bool:
    """Whether most are in the runtime's namespaces. An app has only a few, which are inline."""
    own = [each for each in symbols if _RUNTIME_SYMBOL.search(each)]
    return 2 * len(own) > len(symbols) and "main" not in symbols


def _names(file: str) -> tuple[str, str]:
    """Returns the name of the archive, if there is one, and that of the object."""
    match = re.fullmatch(r"(.*\.(?:a|lib))\((.*)\)", file)
    archive, member = match.groups() if match else ("", file)
    return PureWindowsPath(archive).name, PureWindowsPath(member).name


def _stem(path: str) -> str:
    return re.sub(r"(\.(c|cc|cpp|cxx|S|s))?(\.(o|obj))?$", "", PureWindowsPath(path).name)


def _joined(owners: Collection[Owner]) -> Owner:
    """Returns one owner for what several share. Operators go before helpers."""
    kind = min((each.kind for each in owners), key=KINDS.index)
    return Owner(kind, listed(sorted(each.name for each in owners if each.kind == kind), 3))


def _known_functions(plan: Plan) -> Iterable[_Function]:
    for binding in plan.bindings:
        owner = Owner("operator", binding.function.name.qualified)
        yield from (_Function(tuple(each.path.split("::")), owner) for each in binding.callees())
    for layer in (each for method in plan.methods for each in method.costs.layers):
        owner = Owner("operator", layer.name)
        yield from (_Function(tuple(path.split("::")), owner) for path in layer.functions)
    sources = plan.kernel_sources
    with_kernels = {path for each in sources.of_operator.values() for path in each.files}
    for file in (each for pool in sources.pools for unit in pool.units for each in unit):
        if file.path not in with_kernels:
            yield from (
                _Function(path, Owner("helper", _stem(file.path))) for path in file.functions
            )
