"""Generates the files of an extension, for `load` and for wheels alike."""

from __future__ import annotations

import keyword
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Union

from codegen.diagnostics import Position, Report, fault
from codegen.extension.python_module import python_module
from codegen.model.function import NativeFunction
from codegen.options import Options, SchemaFlags
from codegen.output.render import Renderer
from codegen.planning.planner import make_plan
from codegen.resources import installed_package
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.files import SourceFile

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

# The last two change no result, and let loops with branches or square roots be vectorised.
OPTIMISATION = ["-O3", "-fno-trapping-math", "-fno-math-errno"]

PathLike = str | os.PathLike[str]
Ops = Union[PathLike, "PythonKernel", Iterable[Union[PathLike, "PythonKernel"]]]


class Generated(NamedTuple):
    texts: dict[str, str]
    functions: list[NativeFunction]
    kernels: list[KernelDeclaration]

    @property
    def sources(self) -> list[str]:
        return [name for name in self.texts if name.endswith((".cpp", ".cu"))]


def as_list(items: PathLike | Iterable[PathLike]) -> list[str]:
    """One item may stand for a list of it."""
    return [
        os.fspath(item) for item in ([items] if isinstance(items, (str, os.PathLike)) else items)
    ]


def generate_extension(
    name: str,
    ops: Ops,
    sources: PathLike | Iterable[PathLike],
    library: str | None = None,
) -> Generated:
    """Returns the files' texts, or raises InputError. The module loads `library`, if given."""
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        raise fault(f"{name!r} cannot be the name of a Python module")
    items = ops if isinstance(ops, Iterable) and not isinstance(ops, str) else [ops]
    entries = [os.fspath(item) if isinstance(item, (str, os.PathLike)) else item for item in items]
    if strangers := [e for e in entries if not (isinstance(e, str) or hasattr(e, "out_schema"))]:
        raise TypeError(f"'ops' takes paths and @codegen.kernel functions, not {strangers[0]!r}")
    if not entries:
        raise fault("'ops' is empty; it takes YAML files and @codegen.kernel functions")
    report = Report()
    stubs = []
    for index, path in enumerate(dict.fromkeys(map(os.path.abspath, as_list(sources)))):
        with report.collecting():
            stubs.append(_stub(index, Path(path)))
    torchgen = installed_package("torchgen")
    schemas = str(torchgen / "packaged" / "ATen") if torchgen else None
    options = Options("dispatcher", SchemaFlags(schemas), custom_ops=entries, strict=True)
    plan = make_plan(options, report)
    for message in report:
        if message.severity == "warning":
            warnings.warn(str(message), stacklevel=3)
    functions = [binding.function for binding in plan.bindings]
    files = [*plan.files, *stubs, python_module(name, functions, plan.python_kernels, library)]
    kernels = [kernel for binding in plan.bindings for kernel in binding.callees()]
    return Generated(Renderer().render(files), functions, kernels)


def _stub(index: int, path: Path) -> SourceFile:
    """A file of ours that includes the user's. Its name is unique and safe in a build file."""
    if not path.is_file():
        raise fault("this source file does not exist", Position(str(path)))
    if re.search(r'["\n\r]', str(path)):
        raise fault("C++ cannot include a path with a quote or a line break", Position(str(path)))
    stem = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    name = f"source{index}_{stem}{'.cu' if path.suffix == '.cu' else '.cpp'}"
    return SourceFile(name, "custom/kernel_source.cpp.j2", {"path": path.as_posix()})
