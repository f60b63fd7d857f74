"""Writes a selection in the formats that PyTorch's and ExecuTorch's scripts accept."""

from yaml import safe_dump

from codegen.model.kernels import key_text
from codegen.model.schema import OperatorName
from codegen.selection.operator_selector import OperatorSelector
from codegen.selection.requests import EXACT_NOTE, Selection


def selector_yaml(selection: Selection) -> str:
    """Returns a selector that torchgen and ExecuTorch's generator both accept."""
    # ExecuTorch's generator drops an operator without kernel keys, so each root gets at least one.
    keys = {}
    for name, entry in selection.selector.operators.items():
        if entry.is_root_operator:
            known = {call.key for call in selection.calls_of(OperatorName.split(name)) or ()}
            texts = sorted(map(key_text, known)) if known and all(known) else ["default"]
            keys[name] = tuple(texts)
    return safe_dump(selection.selector._replace(et_kernel_metadata=keys).to_dict())


def list_yaml(exact: OperatorSelector) -> str:
    """Returns PyTorch's SELECTED_OP_LIST for a build without tracing."""
    roots = sorted(name for name, entry in exact.operators.items() if entry.is_root_operator)
    lines = [f"- {name}" if "." in name else f"- {name}  # {EXACT_NOTE}" for name in roots]
    return "\n".join(["# SELECTED_OP_LIST, for TRACING_BASED=OFF.", *(lines or ["[]"]), ""])


def traced_yaml(exact: OperatorSelector) -> str:
    """Returns PyTorch's SELECTED_OP_LIST for a tracing-based build."""
    return f"# SELECTED_OP_LIST, for TRACING_BASED=ON.\n{safe_dump(exact.to_dict())}"
