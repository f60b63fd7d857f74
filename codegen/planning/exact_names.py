"""Expands a selection into exact overload names, for the SELECTED_OP_LIST of PyTorch's build."""

from codegen.diagnostics import Position, Report, quoted
from codegen.model.origin import Origin
from codegen.model.schema import OperatorName
from codegen.planning.plan import Plan
from codegen.selection.operator_selector import OperatorSelector, SelectedOperator
from codegen.selection.requests import EXACT_NOTE, Request, Selection


def exact_selector(selection: Selection, plan: Plan | None, report: Report) -> OperatorSelector:
    """Returns a selector that names each overload. `plan` is None if there are no schemas."""
    if selection.selector.include_all_operators:
        hint = "for a build of every operator, leave SELECTED_OP_LIST unset"
        report.error("'include_all_operators' cannot be saved as a list of names", None, hint)
    for each in selection.inputs:
        if each.origin is Origin.PROGRAM:
            hint = "ExecuTorch needs no list: give the .pte to 'generate --select'"
            report.error("PyTorch's build cannot run this model", Position(each.label), hint)
    overloads: dict[str, list[OperatorName]] = {}
    for name, decision in plan.decisions.items() if plan else ():
        if decision.function:
            overloads.setdefault(name.bare, []).append(name)

    def covered(request: Request) -> list[OperatorName]:
        name = request.name
        if not request.covers_all_overloads:
            return [name]
        if plan is None:
            message = f"the overloads of {quoted(name.bare)} are not known without schemas"
            report.error(message, request.position, "pass -s, or name each overload")
            return []
        return [*overloads.get(name.bare, ()), *plan.runtime.overloads_of(name)] or [name]

    selector = selection.selector
    operators: dict[str, SelectedOperator] = {}
    for request in selection.requests:
        for name in covered(request):
            operators[name.qualified] = SelectedOperator(
                is_root_operator=selection.wants(name),
                is_used_for_training=selector.is_operator_selected_for_training(name.qualified),
                include_all_overloads=False,
                debug_info=() if name.overload else (EXACT_NOTE,),
            )
    report.raise_if_failed()
    # PyTorch drops every dtype that is not listed, so keep all unless each input lists its dtypes.
    keeps_all = (
        not all(each.selector.kernel_metadata for each in selection.inputs)
        or selector.include_all_non_op_selectives
    )
    return selector._replace(
        operators=operators,
        include_all_non_op_selectives=keeps_all,
        debug_info=(),  # Emptied, because PyTorch would parse it as JSON.
        et_kernel_metadata={},
    )
