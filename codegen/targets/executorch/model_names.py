"""Chooses the C and C++ names of models and methods."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import PurePath

from codegen.cpp.identifiers import C_LIBRARY_NAMES, KEYWORDS
from codegen.runtimes import data_rows

# A model's name becomes a global namespace and a header, so it must not clash with these names.
_FUNCTIONS = "accept bind connect gets kill listen open poll raise send socket stat wait"
_HEADERS = """alloca assert complex ctype dirent dlfcn elf endian err errno error fcntl features
fenv glob inttypes limits locale malloc math memory newlib pthread reent regex sched search
semaphore setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings threads time uchar
unistd wchar wctype"""
_OURS = """at aten_codegen c10 exec_aten executorch std torch linux unix stdin stdout stderr
functions nativefunctions dtypepruning selected_op_variants pythonkernels pythonkernelbodies
kernelsupport kernelsupportexecutorch kerneltensors kernelloops kernelmath kernelvectors kernelrows
kernelrunning kernelthreads kerneloverlap kernelheaders
directframe directinputs directinstance directplatform directprimops directdelegates"""
_TAKEN = {*KEYWORDS, *C_LIBRARY_NAMES, *f"{_FUNCTIONS} {_HEADERS} {_OURS}".split()}
_MACROS = ("FILE", "DEBUG", "NDEBUG", "ERROR")  # In addition to the C library's macros.


@cache
def _c_names(kind: str) -> frozenset[str]:
    return frozenset(name for row in data_rows("c_names") if row[0] == kind for name in row[1:])


def _is_a_macro(name: str) -> bool:
    return name in _MACROS or name in _c_names("macro")


def is_library_name(name: str) -> bool:
    return _is_a_macro(name) or name in _c_names("global")


def model_name(path: str) -> str:
    """Returns the file's stem, changed only if it is not a usable name in C++."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", PurePath(path).stem).strip("_")
    if not name or name[0].isdigit():
        return f"model_{name}".rstrip("_")
    is_a_file_of_ours = re.fullmatch(r"selectedkernels(_\d+)+", name.lower())
    is_taken = name.lower() in _TAKEN or is_library_name(name)
    return f"{name}_model" if is_taken or is_a_file_of_ours else name


def source_names(name: str) -> tuple[str, str, str]:
    """Returns the names of a model's header, code file and weights file."""
    return f"{name}.h", f"{name}.cpp", f"{name}.weights.cpp"


def in_camel_case(method: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", method))


def class_names(methods: Iterable[str]) -> list[str]:
    """Returns a class name for each method: `GetSize` for `get_size`."""
    stems = map(in_camel_case, methods)
    return _numbered(stem if _can_name_a_class(stem) else f"Call{stem}" for stem in stems)


def constant_names(methods: Iterable[str]) -> list[str]:
    """Returns a constant's name for each method: `kGetSize` for `get_size`."""
    return _numbered(["kWeightBytes", *(f"k{in_camel_case(method)}" for method in methods)])[1:]


def _can_name_a_class(stem: str) -> bool:
    is_a_member = stem in ("WithoutState", "WithoutArena")
    return bool(stem) and not (stem[0].isdigit() or is_a_member or _is_a_macro(stem))


def _numbered(stems: Iterable[str]) -> list[str]:
    """Returns the names, with a number after each that repeats an earlier one."""
    names: dict[str, None] = {}
    for stem in stems:
        name, number = stem, 1
        while name in names:
            number += 1
            name = f"{stem}_{number}"
        names[name] = None
    return list(names)
