"""Makes the plan for any target."""

from __future__ import annotations

from codegen.diagnostics import Report
from codegen.pipeline.plan import Options, Plan


def make_plan(options: Options, report: Report) -> Plan:
    """Reads every input and reports every fault. Raises InputError if there is an error."""
    # Each run imports only its own target.
    if options.target == "executorch":
        from codegen.pipeline.executorch import plan_executorch

        plan = plan_executorch(options, report)
    else:
        from codegen.pipeline.pytorch import plan_pytorch

        plan = plan_pytorch(options, report)
    requests = plan.selection.requests
    if not plan.functions and not plan.account.missing:
        if requests and not any(request.entry.is_root_operator for request in requests):
            message = "nothing is generated: only root operators get wrappers, and none is a root"
            report.warning(message, requests[0].position)
        elif not requests and not plan.selection.selector.include_all_operators:
            report.add("note", "the selection is empty, so the library holds no operators")
    return plan
