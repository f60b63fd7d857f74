"""Recognizes the YAML files in which out-of-tree backends list the operators they implement."""

from codegen.diagnostics import fault, listed
from codegen.readers.document import Document, Node

ATEN_SECTIONS = ("supported", "autograd", "full_codegen", "official")
CUSTOM_SECTIONS = ("custom", "custom_autograd")
SUBSET_SECTIONS = ("symint", "ir_gen")  # Ignored: they only repeat the other sections' operators.


def is_backend_list(root: Node) -> bool:
    keys = root.value.keys() if isinstance(root.value, dict) else set()
    return not keys.isdisjoint(ATEN_SECTIONS) or {"backend", "custom"} <= keys


def refuse_sections(document: Document, root: Node) -> None:
    """Raises InputError for a file that groups its entries under one key for each library."""
    sections = root.value if isinstance(root.value, dict) and not is_backend_list(root) else {}
    if sections and all(map(_has_entries, sections.values())):
        raise fault(
            "this is the operator list of an out-of-tree backend, in sections by library: "
            f"{listed(sections)}",
            document.at(root),
            "merge the sections into one list; pass namespace-qualified names to --select, and "
            "full schemas to --custom-ops",
        )


def _has_entries(section: Node) -> bool:
    items = section.value if isinstance(section.value, list) else []
    return any(isinstance(item.value, dict) and "func" in item.value for item in items)


def refuse_backend_list(document: Document) -> None:
    """Raises InputError if a backend's list was given in place of a schema file."""
    root = document.root
    refuse_sections(document, root)
    entries = root.value if isinstance(root.value, list) else []
    if isinstance(root.value, dict) and is_backend_list(root):
        key = next(key for key in root.value if key in (*ATEN_SECTIONS, *CUSTOM_SECTIONS))
        layout = f"its operators are under keys such as '{key}'"
    elif len(entries) > 1 and all(map(_lacks_schema, entries)):
        layout = "each 'func' is only a name"
    else:
        return
    message = f"this is the operator list of an out-of-tree backend, not a schema file: {layout}"
    raise fault(message, document.at(root), "give it to --select, with PyTorch's schemas under -s")


def _lacks_schema(entry: Node) -> bool:
    func = entry.value.get("func") if isinstance(entry.value, dict) else None
    return func is not None and isinstance(func.value, str) and "(" not in func.value
