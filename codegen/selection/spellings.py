"""The ways in which people and tools write an operator's name."""

from __future__ import annotations

import re
from collections.abc import Collection

from codegen.model.schema import OperatorName
from codegen.runtimes import runtime_namespaces

_NAME = re.compile(r"(?:([A-Za-z_]\w*)::)?([A-Za-z_]\w*)(?:\.(\w+))?", re.ASCII)


def parse_name(text: str, namespaces: Collection[str] = ()) -> tuple[OperatorName, bool] | None:
    """The name, and whether it stands for one overload. None if `text` is no name.

    `namespaces` are the user's own, which tell `acme.scale` from `add.Tensor`.
    """
    if "::" not in text and "." in text:
        path = text.removeprefix("torch.ops.")
        first, _, rest = path.partition(".")
        if path != text or "." in rest or first in namespaces or first in runtime_namespaces():
            text = f"{first}::{rest}"
    match = _NAME.fullmatch(text)
    if match is None:
        return None
    namespace, name, overload = match.groups("")
    is_exact = bool(overload)
    if overload == "default" and namespace != "executorch_prim":  # There it is a real name.
        overload = ""
    return OperatorName(namespace or "aten", name, overload), is_exact
