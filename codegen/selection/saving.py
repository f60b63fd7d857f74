"""Writes a selector that PyTorch's and ExecuTorch's generators accept too."""

from __future__ import annotations

from yaml import safe_dump

from codegen.model.kernels import key_text
from codegen.model.schema import OperatorName
from codegen.selection.requests import Selection


def selector_yaml(selection: Selection) -> str:
    # ExecuTorch's generator drops an operator that has no kernel keys.
    keys = {}
    for name, entry in selection.selector.operators.items():
        if entry.is_root_operator:
            known = {call.key for call in selection.calls_of(OperatorName.split(name)) or ()}
            keys[name] = (
                tuple(sorted(map(key_text, known))) if known and all(known) else ("default",)
            )
    return safe_dump(selection.selector._replace(et_kernel_metadata=keys).to_dict())
