"""The graphs that torch.compile makes of a function, and why each of them exists."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from codegen.tracing.guards import is_on_inputs, readable, readable_failure
from codegen.tracing.torch_internals import Compilation, GraphBreak

_RESUMED = re.compile(r"torch_dynamo_resume_in_(.*)_at_([0-9]+)")


@dataclass
class Graph:
    """One graph that torch.compile made. It runs for the inputs that pass its guards."""

    code: str
    guards: list[str] = field(default_factory=list)  # All guards, starting with `input_guards`.
    operators: list[str] = field(default_factory=list)
    reason: str = ""  # Why torch.compile made this graph.
    input_guards: list[str] = field(default_factory=list)
    module: str = field(default="", repr=False)  # The code as a class, annotated with shapes.
    _derive_backward: Callable[[], str | None] = field(
        default=lambda: None, repr=False, compare=False
    )

    @cached_property
    def backward(self) -> str | None:
        """The backward graph's code, derived on first use. None if no input needs a gradient."""
        return self._derive_backward()


def new_graph(
    compilation: Compilation, earlier: Sequence[Compilation], example: int, label: str
) -> Graph:
    """Returns the Graph of a compilation, without guards. `add_guards` adds them after tracing."""
    return Graph(
        compilation.module.code.strip(),
        reason=_reason(compilation, earlier, example, label),
        module=compilation.readable,
        _derive_backward=compilation.derive_backward,
    )


def add_guards(graph: Graph, compilation: Compilation) -> None:
    on_inputs = [each for each in compilation.guards if is_on_inputs(each, compilation.inputs)]
    graph.input_guards = readable(on_inputs)
    graph.guards = list(dict.fromkeys([*graph.input_guards, *readable(compilation.guards)]))


def _reason(
    compilation: Compilation, earlier: Sequence[Compilation], example: int, label: str
) -> str:
    """Returns why a graph was compiled: a failed guard, the first call, or a graph break."""
    numbers = {each.compile_id: number for number, each in enumerate(earlier, 1)}
    failures = [text.partition(": ") for text in compilation.failed_guards]
    failed = [(numbers[id_], text) for id_, _, text in failures if id_ in numbers]
    if failed:
        number, text = max(failed)
        start = f"example {example} fails a guard of graph {number}: {readable_failure(text)}"
    elif compilation.is_outermost:
        start = f"example {example} is the first call of {label}"
    else:
        start = f"example {example} {_why_frame_is_entered(compilation)}"
    end = compilation.ends_at
    return f"{start}; it ends at a graph break{_break_text(end)}" if end else start


def _why_frame_is_entered(compilation: Compilation) -> str:
    code, breaks = compilation.code, compilation.earlier_breaks[::-1]
    if resumed := _RESUMED.fullmatch(code.co_name):
        line = (code.co_filename, int(resumed[2]))
        cause = next((each for each in breaks if each.stack[0][:2] == line), None)
        at = _break_text(cause) if cause else f" at {os.path.basename(line[0])}:{line[1]}"
        # Both arms of an `if` resume after the same break, so give this graph's first line.
        start = f" at line {compilation.first_line}" if compilation.first_line else ""
        return f"resumes {resumed[1]}{start}, after the graph break{at}"
    place = f"{code.co_name} ({os.path.basename(code.co_filename)}:{code.co_firstlineno})"
    own = (code.co_filename, code.co_name)
    inside = (each for each in breaks if any((f[0], f[2]) == own for f in each.stack[1:]))
    cause = next(inside, breaks[0] if breaks else None)
    why = f"of the graph break{_break_text(cause)}" if cause else "its caller is not compiled"
    return f"enters {place}, which is compiled separately because {why}"


def _break_text(graph_break: GraphBreak) -> str:
    file, line, _ = graph_break.stack[-1]
    return f" at {os.path.basename(file)}:{line} ({graph_break.reason})"
