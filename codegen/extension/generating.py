"""Generates the files of an extension, for `load` and for wheels alike."""

from __future__ import annotations

import keyword
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from codegen.diagnostics import Position, Report, fault
from codegen.extension.python_module import python_module
from codegen.model.function import NativeFunction
from codegen.output.render import Renderer
from codegen.pipeline.plan import Options
from codegen.pipeline.planning import make_plan
from codegen.resources import installed_package
from codegen.targets.common import Declared, SourceFile

PathLike = str | os.PathLike[str]


class Generated(NamedTuple):
    texts: dict[str, str]
    functions: list[NativeFunction]
    kernels: list[Declared]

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
    ops: PathLike | Iterable[PathLike],
    sources: PathLike | Iterable[PathLike],
    library: str | None = None,
) -> Generated:
    """Raises InputError. The Python module loads `library`, if that is given."""
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        raise fault(f"{name!r} cannot be the name of a Python module")
    entries = as_list(ops)
    if not entries:
        raise fault("'ops' is empty; it takes the YAML files that define the operators")
    report = Report()
    stubs = []
    for index, path in enumerate(dict.fromkeys(map(os.path.abspath, as_list(sources)))):
        with report.collecting():
            stubs.append(_stub(index, Path(path)))
    torchgen = installed_package("torchgen")
    schemas = str(torchgen / "packaged" / "ATen") if torchgen else None
    options = Options("dispatcher", schemas, custom_ops=entries, strict=True)
    plan = make_plan(options, report)
    for message in report:
        if message.severity == "warning":
            warnings.warn(str(message), stacklevel=3)
    files = [*plan.files, *stubs, python_module(name, plan.functions, library)]
    kernels = [kernel for function in plan.functions for kernel in plan.callees(function)]
    return Generated(Renderer().render(file.job for file in files).texts, plan.functions, kernels)


def _stub(index: int, path: Path) -> SourceFile:
    """A file of ours that includes the user's. Its name is unique and safe in a build file."""
    if not path.is_file():
        raise fault("this source file does not exist", Position(str(path)))
    if re.search(r'["\n\r]', str(path)):
        raise fault("C++ cannot include a path with a quote or a line break", Position(str(path)))
    stem = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
    name = f"source{index}_{stem}{'.cu' if path.suffix == '.cu' else '.cpp'}"
    return SourceFile(name, "custom/kernel_source.cpp.j2", {"path": path.as_posix()})
