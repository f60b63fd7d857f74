"""Asks the functions of `oracles.py`, in another process.

Importing torch takes seconds, which then overlap with compiling. ExecuTorch's runtime also prints
to the terminal, and aborts on some errors.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from typing import Any, cast

from codegen.measure.differences import LayerCheck
from codegen.measure.model import MeasuredModel
from codegen.measure.probes import Step
from codegen.resources import installed_package, resolve_name
from codegen.targets.executorch.checking.cases import Values

RUNTIME, PYTORCH = "ExecuTorch's runtime", "PyTorch"


class Unavailable(Exception):
    """A reference cannot run the model. The text says why."""


def _silence() -> None:
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _call(function: str, *arguments: object) -> object:
    try:
        return resolve_name(f"codegen.measure.oracles:{function}")(*arguments)
    except ModuleNotFoundError as error:
        raise Unavailable(f"it needs the Python package {error.name}") from None
    except Exception as error:  # Other packages' errors have many types, and may not be pickled.
        raise Unavailable(str(error).strip().partition("\n")[0] or type(error).__name__) from None


class References:
    """Call `close` at the end."""

    def __init__(self, model: MeasuredModel) -> None:
        self._model = model.program, model.signature.index
        self._pool: ProcessPoolExecutor | None = None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None

    def _ask(self, package: str, function: str, *arguments: object) -> Any:
        if not installed_package(package):
            raise Unavailable("it is not installed")
        self._pool = self._pool or ProcessPoolExecutor(1, get_context("spawn"), _silence)
        try:
            return self._pool.submit(_call, function, *self._model, *arguments).result()
        except BrokenProcessPool:
            self.close()
            raise Unavailable("it crashed") from None

    def outputs(self, cases: Sequence[Values]) -> tuple[str, list[Values]]:
        """Returns the name of the first reference that can run the model, and its outputs."""
        reasons = []
        for name, package, function in (
            (RUNTIME, "executorch", "on_the_runtime"),
            (PYTORCH, "torch", "in_pytorch"),
        ):
            try:
                return name, self._ask(package, function, cases)
            except Unavailable as reason:
                reasons.append(f"{name}: {reason}")
        raise Unavailable("; ".join(reasons))

    def layer_check(self, steps: Sequence[Step]) -> LayerCheck:
        return cast(LayerCheck, self._ask("torch", "layer_by_layer", steps))
