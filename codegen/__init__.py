"""aten-codegen: an ATen operator code generator.

The names in `__all__` and `codegen.gen_unboxing.main` are public. All else is private.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from codegen.version import __version__ as __version__

if TYPE_CHECKING:
    from codegen.extension.loading import load as load
    from codegen.extension.wheels import setup_arguments as setup_arguments
    from codegen.lang.frontend.tensor_types import MutableTensor as MutableTensor
    from codegen.lang.frontend.tensor_types import Tensor as Tensor
    from codegen.lang.frontend.values import macro as macro
    from codegen.lang.frontend.values import prange as prange
    from codegen.lang.kernels import kernel as kernel
    from codegen.model.function import NativeFunction as NativeFunction
    from codegen.model.schema import FunctionSchema as FunctionSchema
    from codegen.operators.native_yaml import parse_native_yaml as parse_native_yaml
    from codegen.output.file_manager import FileManager as FileManager
    from codegen.selection.selector import SelectiveBuilder as SelectiveBuilder
    from codegen.tracing.tracer import trace as trace
    from codegen.tracing.trees import flat_apply as flat_apply
    from codegen.tracing.trees import flatten as flatten

_MODULE_OF = {
    "FileManager": "output.file_manager",
    "FunctionSchema": "model.schema",
    "NativeFunction": "model.function",
    "SelectiveBuilder": "selection.selector",
    "Tensor": "lang.frontend.tensor_types",
    "MutableTensor": "lang.frontend.tensor_types",
    "prange": "lang.frontend.values",
    "flat_apply": "tracing.trees",
    "flatten": "tracing.trees",
    "kernel": "lang.kernels",
    "load": "extension.loading",
    "macro": "lang.frontend.values",
    "parse_native_yaml": "operators.native_yaml",
    "setup_arguments": "extension.wheels",
    "trace": "tracing.tracer",
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'codegen' has no attribute '{name}'")
    return getattr(import_module(f"codegen.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
