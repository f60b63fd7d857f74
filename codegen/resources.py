"""Finds the data folders that ship with the package, and other packages and modules."""

from importlib import import_module
from pathlib import Path
from typing import Any


def data_folder(name: str) -> Path:
    """Returns a data folder. A wheel has it inside the package; a checkout, beside it."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name


def installed_package(name: str) -> Path | None:
    """Returns the folder of an installed package without importing it, or None."""
    from importlib.util import find_spec

    spec = find_spec(name)
    folders = spec.submodule_search_locations if spec else None
    return next((Path(folder) for folder in folders or ()), None)


def resolve_name(reference: str) -> Any:
    """Imports `module:name` like `pkgutil.resolve_name`, whose module is slow to import."""
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)
