"""Distinguishes installed libraries from the user's code, and finds import paths of objects."""

import os
import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any, NamedTuple


class ImportPath(NamedTuple):
    module: str
    attributes: str = ""  # Dotted, and empty for the module itself.


def package_of(namespace: Mapping[str, Any]) -> str:
    """Returns the top-level package of the module that has these globals."""
    return str(namespace.get("__name__", "")).partition(".")[0]


def is_always_installed(namespace: Mapping[str, Any]) -> bool:
    """Returns whether the module with these globals belongs to torch or the standard library."""
    package, file = package_of(namespace), namespace.get("__file__")
    stdlib_folder = os.path.dirname(os.__file__)
    is_in_stdlib = not file or file.startswith(stdlib_folder) or file.endswith(".pyd")
    return package == "torch" or (package in sys.stdlib_module_names and is_in_stdlib)


class Libraries(NamedTuple):
    # The packages that define the kernel and its derivative. They are user code even if installed.
    own_packages: frozenset[str]

    def has_globals(self, namespace: Mapping[str, Any]) -> bool:
        """Returns whether the module with these globals belongs to an installed library."""
        package = package_of(namespace)
        if is_always_installed(namespace) or package == "codegen":
            return True
        place = namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), "")
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(PurePath(place).parts)
        return is_installed and package not in self.own_packages

    def is_users_function(self, value: object) -> bool:
        return isinstance(value, FunctionType) and not self.has_globals(value.__globals__)

    def has_module(self, name: str) -> bool:
        """Returns whether a module belongs to an installed library, without importing it."""
        package = name.partition(".")[0]
        if module := sys.modules.get(package):
            return self.has_globals(vars(module))
        if not (spec := package and find_spec(package)):
            return False
        file, folders = spec.has_location and spec.origin, spec.submodule_search_locations
        return self.has_globals({"__name__": package, "__file__": file, "__path__": folders})

    def import_path(self, value: object) -> ImportPath | None:
        """Returns a path by which this object can be imported from a library, or None."""
        for path in _possible_paths(value):
            found: Any = sys.modules.get(path.module)
            if found and self.has_module(path.module):
                for name in filter(None, path.attributes.split(".")):
                    found = getattr(found, name, None)
                if found is value:
                    return path
        return None


def _possible_paths(value: object) -> Iterator[ImportPath]:
    """Yields candidate import paths. torch's public names come first, because they are stable."""
    home = type(value).__module__
    if isinstance(value, ModuleType):
        yield ImportPath(value.__name__)
        yield ImportPath(
            "torch", value.__name__.removeprefix("torch.")
        )  # Not importable, like `torch.ops.aten`.
    elif home == "torch._ops":
        yield ImportPath("torch", f"ops.{value}")
    elif home == "torch" and not callable(value):
        if type(value).__name__ in ("dtype", "layout", "memory_format", "qscheme"):
            yield ImportPath("torch", str(value).removeprefix("torch."))
    elif callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        home = getattr(value, "__module__", None) or home
        if str(home).partition(".")[0] in ("torch", "builtins"):
            public = (name, f"nn.functional.{name}", f"Tensor.{name}", name.replace("_", ".", 1))
            yield from (ImportPath("torch", each) for each in public)
        for each in (getattr(value, "__qualname__", name), name):
            yield ImportPath(str(home), str(each))
