"""Writes a selector that PyTorch's and ExecuTorch's generators accept too."""

from __future__ import annotations

from yaml import safe_dump

from codegen.selection.selector import SelectiveBuilder


def selector_yaml(selector: SelectiveBuilder) -> str:
    # ExecuTorch's generator drops an operator that has no kernel keys.
    roots = [name for name, entry in selector.operators.items() if entry.is_root_operator]
    keys = {**dict.fromkeys(roots, ("default",)), **selector.et_kernel_metadata}
    return safe_dump(selector._replace(et_kernel_metadata=keys).to_dict())
