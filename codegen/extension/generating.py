"""Generates an extension's C++ and Python, for `codegen.load` and `codegen.setup_arguments`."""

from __future__ import annotations

import keyword
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from codegen.diagnostics import Position, Report, fault, quoted
from codegen.model.function import NativeFunction
from codegen.operators.aten_schemas import installed_schemas
from codegen.options import Options, PythonModule, SchemaFlags
from codegen.output.file_manager import FileManager
from codegen.output.render import Renderer
from codegen.planning.planner import make_plan
from codegen.runtimes import FIRST_STABLE_RELEASE, Release, oldest_release, release_text
from codegen.selection.flags import SelectionFlags
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.pytorch.dispatcher import spec as dispatcher_spec
from codegen.targets.pytorch.stable import spec as stable_spec
from codegen.torch_access import release_of

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

# Operator and overload names that would collide with attributes of the objects in `torch.ops`.
_TAKEN_NAMES, _TAKEN_OVERLOADS = ("name", "_dir"), ("op", "overloads", "_op", "_dir", "_schemas")

PathLike = str | os.PathLike[str]
Ops = Union[PathLike, "PythonKernel", Iterable[Union[PathLike, "PythonKernel"]]]


class Generated(NamedTuple):
    texts: dict[str, str]  # The text of each generated file, by its name.
    functions: list[NativeFunction]
    kernels: list[KernelDeclaration]
    inputs: list[str]  # The files that were read.
    derivatives: list[Callable[..., object]]  # The `backward` functions of Python kernels.
    python_kernels: Sequence[PythonKernel]

    @property
    def sources(self) -> list[str]:
        return sorted(name for name in self.texts if name.endswith((".cpp", ".cu")))

    @property
    def has_cuda(self) -> bool:
        return any(source.endswith(".cu") for source in self.sources)

    def write(self, folder: PathLike) -> None:
        manager = FileManager(folder)
        for name, text in self.texts.items():
            manager.write(name, text)
        manager.commit()


def as_list(items: PathLike | Iterable[PathLike]) -> list[str]:
    """Returns the paths as a list of strings. A single path counts as a list of one."""
    return [
        os.fspath(item) for item in ([items] if isinstance(items, (str, os.PathLike)) else items)
    ]


class StableAbi(NamedTuple):
    calls: list[str]  # The selection of ATen operators that the kernels call.
    oldest: Release  # The oldest torch that the library must run on.


def stable_abi(
    torch: Any, stable: bool, calls: PathLike | Iterable[PathLike], oldest_torch: str | None
) -> StableAbi | None:
    """Validates the stable-ABI arguments of `load` and `setup_arguments`. None if not `stable`."""
    calls = as_list(calls)
    if not stable:
        if calls or oldest_torch is not None:
            raise fault("'calls' and 'oldest_torch' need stable=True")
        return None
    if not isinstance(oldest_torch, str | None):
        raise fault(f"'oldest_torch' takes a string such as '2.10', not {oldest_torch!r}")
    try:
        oldest = FIRST_STABLE_RELEASE if oldest_torch is None else oldest_release(oldest_torch)
    except ValueError as error:
        raise fault(f"'oldest_torch': {error}") from None
    if release_of(torch) < oldest:
        needed = release_text(oldest)
        raise fault(f"this stable-ABI build needs torch {needed} or later, not {torch.__version__}")
    return StableAbi(calls, oldest)


def generate_extension(
    name: str,
    ops: Ops,
    sources: PathLike | Iterable[PathLike],
    stable: StableAbi | None = None,
    library: str | None = None,
) -> Generated:
    """Returns the text of the extension's files without writing them, or raises InputError.

    `library` is the file name of a wheel's shared library, which the generated module then loads.
    """
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        raise fault(f"{name!r} cannot be the name of a Python module")
    items = ops if isinstance(ops, Iterable) and not isinstance(ops, str) else [ops]
    entries = [os.fspath(item) if isinstance(item, (str, os.PathLike)) else item for item in items]
    if wrong_items := [e for e in entries if not (isinstance(e, str) or hasattr(e, "out_schema"))]:
        raise TypeError(f"'ops' takes paths and @codegen.kernel functions, not {wrong_items[0]!r}")
    if not entries:
        raise fault("'ops' is empty; it takes YAML files and @codegen.kernel functions")
    report = Report()
    paths = list(dict.fromkeys(map(os.path.abspath, as_list(sources))))
    for path in paths:
        _check_source(path, report)
    report.raise_if_failed()
    options = Options(
        stable_spec.SPEC.name if stable else dispatcher_spec.SPEC.name,
        SchemaFlags(installed_schemas()),
        SelectionFlags(stable.calls if stable else None, select_label="calls"),
        custom_ops=entries,
        sources=paths,
        strict=True,
        target_flags={stable_spec.OLDEST_TORCH: stable.oldest} if stable else {},
        python_module=PythonModule(name, library, is_standalone=bool(library)),
    )
    plan = make_plan(options, report)
    functions = [
        binding.function for binding in plan.bindings if binding.function.name in plan.custom_names
    ]
    _check_python_names(functions, report)
    report.raise_if_failed()
    for message in report:
        if message.severity == "warning":
            warnings.warn(str(message), stacklevel=3)
    kernels = [kernel for binding in plan.bindings for kernel in binding.callees()]
    in_python = [file for kernel in plan.python_kernels for file in kernel.files]
    inputs = [*plan.inputs, *in_python]
    derivatives = [k.backward_copy.runnable() for k in plan.python_kernels if k.backward_copy]
    texts = Renderer().render(plan.files)
    return Generated(texts, functions, kernels, inputs, derivatives, plan.python_kernels)


def _check_source(path: str, report: Report) -> None:
    if not os.path.isfile(path):
        report.error("this source file does not exist", Position(path))
    elif re.search(r'["\n\r]', path):
        report.error("C++ cannot include a path with a quote or a line break", Position(path))


def _check_python_names(functions: list[NativeFunction], report: Report) -> None:
    for function in functions:
        _, name, overload = function.name
        if name in _TAKEN_NAMES or overload in _TAKEN_OVERLOADS or hasattr(ModuleType, name):
            message = f"torch.ops reserves the name {quoted(function.name)} for an attribute"
            report.error(message, function.position, "rename the operator")
