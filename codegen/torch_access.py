"""Imports torch on demand, and wraps the private interfaces that loading an extension needs.

The private interfaces that only tracing needs are used in `tracing/`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def import_torch(feature: str) -> Any:
    """Returns the torch module. If it is not installed, the error says that `feature` needs it."""
    try:
        return import_module("torch")
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        message = f"{feature} needs torch: pip install 'aten-codegen[torch]'"
        raise ModuleNotFoundError(message, name="torch") from None


def release_of(torch: Any) -> tuple[int, ...]:
    """Returns torch's major and minor version."""
    return tuple(map(int, torch.__version__.split(".")[:2]))


def private(module: str, name: str) -> Any:
    """Returns a private attribute of a torch module, or raises RuntimeError if it is missing."""
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError):
        release = import_module("torch").__version__
        message = f"aten-codegen needs {module}.{name}, which torch {release} lacks; use torch 2.13"
        raise RuntimeError(message) from None


def defined_overloads(bare_name: str) -> set[str]:
    """Returns the overloads that an operator has now. `torch.ops` would give a cached answer."""
    schemas = private("torch._C", "_jit_get_schemas_for_operator")(bare_name)
    return {schema.overload_name for schema in schemas}


def operator_names() -> set[str]:
    """Returns every operator that the dispatcher knows."""
    return set(private("torch._C", "_dispatch_get_all_op_names")())


def class_names() -> set[str]:
    """Returns the custom classes that have a method, each as `namespace.Name`."""
    methods = private("torch._C", "_jit_get_custom_class_schemas")()
    prefix = "__torch__.torch.classes."
    types = (str(argument.type) for method in methods for argument in method.arguments[:1])
    return {name.removeprefix(prefix) for name in types if name.startswith(prefix)}


def has_class(name: str) -> bool:
    """Returns whether the custom class `namespace.Name` is registered."""
    find = private("torch._C", "_get_custom_class_python_wrapper")
    try:
        find(*name.split("."))
    except RuntimeError:
        return False
    return True


def has_torch_library(namespace: str) -> bool:
    """Returns whether a TORCH_LIBRARY block owns the namespace. A second such block would fail."""
    try:
        import_module("torch").library.Library(namespace, "DEF")._destroy()
    except (RuntimeError, ValueError):
        return True
    return False


@contextmanager
def only_building(folder: str) -> Iterator[None]:
    """Keeps `cpp_extension.load` from loading what it builds in `folder`."""
    module, name = "torch.utils.cpp_extension", "_import_module_from_library"
    original = private(module, name)

    def load_others(library: str, path: str, *args: Any, **kwargs: Any) -> Any:
        return None if path == folder else original(library, path, *args, **kwargs)

    setattr(import_module(module), name, load_others)
    try:
        yield
    finally:
        setattr(import_module(module), name, original)
