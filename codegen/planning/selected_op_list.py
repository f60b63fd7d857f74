"""Reports a SELECTED_OP_LIST that we accept, but the scripts of PyTorch's build would misread.

Those scripts decide which TorchScript built-ins are compiled. They match exact names and expect
one file layout. With another layout the build usually succeeds, and the model then fails to load.
"""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from codegen.diagnostics import InputError, Position, Report, listed, quoted
from codegen.options import Options
from codegen.planning.plan import Plan
from codegen.readers.document import Node
from codegen.readers.yaml_reader import parse_yaml
from codegen.selection.requests import SelectionInput

Misreading = tuple[str, Position]


def check_selected_op_list(plan: Plan, options: Options, is_traced: bool, report: Report) -> None:
    path = options.selection.allowlist_files[-1]
    if not os.path.isfile(path):
        return
    read = next((each for each in plan.selection.inputs if each.label == path), None)
    # Only the first problem is reported, because one command fixes them all.
    if misreading := next(_misreadings(plan, path, read, is_traced), None):
        text, position = misreading
        may_be_traced = read is not None and read.kind == "selector" and not is_traced
        report.add(
            options.unsupported_severity,
            f"PyTorch's build will misread this SELECTED_OP_LIST: {text}",
            position,
            f"use the file that this command writes: {_fixing_command(path, options, is_traced)}",
            "if TRACING_BASED is on, pass --tracing-based" if may_be_traced else "",
        )
    report.raise_if_failed()


def _fixing_command(path: str, options: Options, is_traced: bool) -> str:
    flags = ["-s", options.schemas.source_path] if options.schemas.source_path else []
    for flag, items in (("--provided", options.provided), ("--custom-ops", options.custom_ops)):
        flags += [flag, *map(str, items)] if items else []
    form = "traced" if is_traced else "list"
    fixed = f"{os.path.splitext(path)[0]}.{form}.yaml"
    return shlex.join(["aten-codegen", "ops", path, *flags, "--as", form, "-o", fixed])


def _misreadings(
    plan: Plan, path: str, read: SelectionInput | None, is_traced: bool
) -> Iterator[Misreading]:
    names = _names_as_pytorch_reads_them(path, is_traced) if read and read.kind != "model" else None
    if read is None or names is None or (read.kind == "selector" and not is_traced):
        shape = "on, it must be a selector" if is_traced else "off, it must be a YAML list"
        yield f"with TRACING_BASED {shape} in UTF-8, with one name per item", Position(path)
        return
    selector = read.selector
    keeps_all = selector.include_all_operators or selector.include_all_non_op_selectives
    if is_traced and not (keeps_all or selector.kernel_metadata):
        yield "it has no 'kernel_metadata', so kernels would support no dtype", Position(path)
    with_an_overload = {request.name.bare for request in read.requests if request.name.overload}
    for request in read.requests:
        name, position = request.name, request.position
        if name.qualified not in names:
            text = f"it must list {quoted(name.qualified)} as a separate item, with that spelling"
            yield text, position
        elif is_traced and not _excludes_other_overloads(names[name.qualified]):
            yield f"{quoted(name.qualified)} needs 'include_all_overloads: false'", position
        elif request.covers_all_overloads and name.bare not in with_an_overload:
            # Accept a name like `aten::tanh`, whose schema has no overload name.
            is_exact_too = name in plan.decisions and plan.decisions[name].function is not None
            dropped = [each.qualified for each in plan.runtime.overloads_of(name) if each.overload]
            if dropped and not is_exact_too:
                yield f"{quoted(name.bare)} does not select {listed(dropped)}", position


def _names_as_pytorch_reads_them(path: str, is_traced: bool) -> dict[str, Node] | None:
    """Returns the file's names with their YAML nodes, or None if PyTorch expects another layout."""
    try:
        text = Path(path).read_text("utf-8-sig")
        top = None if "\0" in text else parse_yaml(text, path).root.value
    except (InputError, UnicodeError):
        return None
    if is_traced:
        top = top["operators"].value if isinstance(top, dict) and "operators" in top else None
    if isinstance(top, dict):
        return None if "root_operators" in top else top
    if is_traced or not isinstance(top, list):
        return None
    are_names = all(isinstance(item.value, str) for item in top)
    return {str(item.value): item for item in top} if are_names else None


def _excludes_other_overloads(entry: Node) -> bool:
    """Whether a selector's entry sets `include_all_overloads: false`, as PyTorch requires."""
    flag = entry.value.get("include_all_overloads") if isinstance(entry.value, dict) else None
    return flag is not None and str(flag.value).lower() in ("false", "no", "off")
