"""Chooses the C names of a model's functions and macros, which all share one namespace."""

import re
from collections.abc import Sequence
from itertools import count

from codegen.targets.executorch.model_names import is_library_name


def file_names(model: str) -> tuple[str, str, str]:
    """Returns the names of a model's header, code file and weights file."""
    return f"{model}.h", f"{model}.c", f"{model}.weights.c"


def self_test_file(model: str) -> str:
    return f"{model}.self_test.c"


class GlobalNames:
    """The names of all the models in one run. Case is ignored, because macros are in capitals."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self._taken = {name.lower() for name in reserved}

    def new(self, wanted: str, suffixes: Sequence[str] = ("",)) -> str:
        """Returns `wanted`, changed if necessary so that it is free with each of the suffixes."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")
        for number in count(1):
            name = stem if number == 1 else f"{stem}_{number}"
            names = [name + suffix for suffix in suffixes]
            is_in_c = any(is_library_name(each) or is_library_name(each.upper()) for each in names)
            if not is_in_c and self._taken.isdisjoint(map(str.lower, names)):
                break
        self._taken.update(map(str.lower, names))
        return name
