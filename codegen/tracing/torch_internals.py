"""Wraps the private interfaces of torch's profiler and of Dynamo that `codegen.trace` needs."""

import copy
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from codegen.torch_access import defined_overloads, private

# A profiler event: its name, and the names of the enclosing events, outermost first.
Event = tuple[str, tuple[str, ...]]
_PGO_MODULE = "torch._dynamo.pgo"


class GraphBreak(NamedTuple):
    reason: str
    stack: list[tuple[str, int, str]]  # Each frame's file, line and function, outermost first.


class Compilation(NamedTuple):
    """What Dynamo knows about a graph at the moment when it passes the graph to the backend."""

    module: Any  # The torch.fx.GraphModule.
    readable: str  # The result of `print_readable`.
    code: CodeType  # The code of the frame that was compiled.
    compile_id: str
    is_outermost: bool  # `code` is the traced function's, or nothing was compiled earlier.
    first_line: int | None  # After a graph break, the source line at which the graph resumes.
    inputs: list[str]  # The frame's variables, except modules and functions.
    failed_guards: list[str]  # The failures that caused a recompilation, as "compile id: text".
    earlier_breaks: list[GraphBreak]
    ends_at: GraphBreak | None
    derive_backward: Callable[[], str | None]
    guards: list[str]  # Filled in when `compiled_in_isolation` exits.


Backend = Callable[[Compilation], Callable[..., object]]


def is_operator(name: str) -> bool:
    """Returns whether a profiler event's name is the name of a registered operator."""
    bare, _, overload = name.partition(".")
    is_qualified = re.fullmatch(r"\w+::\w+", bare) and not bare.startswith("profiler::")
    return bool(is_qualified) and overload in defined_overloads(bare)


def profiled_calls(call: Callable[[], object]) -> set[Event]:
    """Runs `call` under the profiler, and returns its events.

    The profiler sees composite operators before they decompose, and does not change what runs.
    """
    if private("torch.autograd", "_profiler_enabled")():
        raise RuntimeError("codegen.trace uses the profiler, and a profiler is already running")
    config = private("torch._C._profiler", "_ExperimentalConfig")(capture_overload_names=True)
    with import_module("torch.autograd.profiler").profile(experimental_config=config) as profile:
        call()
    events: set[Event] = set()
    pending: list[tuple[Any, tuple[str, ...]]]
    pending = [(root, ()) for root in profile.kineto_results.experimental_event_tree()]
    while pending:
        event, enclosing = pending.pop()
        name = ".".join(filter(None, [event.name, event.overload_name]))
        events.add((name, enclosing))
        pending += [(child, (*enclosing, name)) for child in event.children]
    return events


@contextmanager
def compiled_in_isolation(
    function: Callable[..., object], backend: Backend, compiling_scope: str, example_count: int
) -> Iterator[Callable[..., object]]:
    """Yields `torch.compile(function)`, whose cache entries are separate from the user's own.

    `backend` is given each graph, and returns the callable to run for it. The compiler's own work
    appears in the profiler under the name `compiling_scope`.
    """
    torch, frames = import_module("torch"), "torch._C._dynamo.eval_frame"
    entries_of = private(frames, "_get_cache_entries_for_region")
    count_of = private(frames, "_get_total_cache_entry_count")
    reset = private(frames, "reset_code")
    translator = private("torch._dynamo.symbolic_convert", "InstructionTranslator")
    context = private("torch._guards", "CompileContext")
    callbacks = private("torch._dynamo.callback", "callback_handler")
    seen_codes = private("torch._dynamo.convert_frame", "input_codes")
    breaks = private("torch._dynamo.utils", "graph_break_reasons")
    failures = private("torch._dynamo.utils", "guard_failures")
    first_break, failures_seen = len(breaks), {code: len(each) for code, each in failures.items()}
    graphs: list[Compilation] = []
    scope = ExitStack()
    target = function if inspect.isroutine(function) else getattr(function, "forward", function)
    outermost = inspect.unwrap(target)

    def compile_graph(module: Any, _inputs: object) -> Callable[..., object]:
        frame, end = translator.current_tx(), module.compile_subgraph_reason
        code, failed = frame.f_code, failures.get(frame.f_code, [])
        earlier = [each for each in breaks[first_break:] if each is not end and each.user_stack]
        compilation = Compilation(
            module,
            module.print_readable(print_output=False),
            code,
            str(context.current_compile_id()),
            is_outermost=code is getattr(outermost, "__code__", None) or not (graphs or earlier),
            first_line=_first_line(module),
            inputs=[name for name, value in frame.f_locals.items() if _is_data(value)],
            failed_guards=list(map(str, failed[failures_seen.get(code, 0) :])),
            earlier_breaks=list(map(_graph_break, earlier)),
            ends_at=_graph_break(end) if end.graph_break and end.user_stack else None,
            derive_backward=partial(_backward_code, module, torch.is_grad_enabled()),
            guards=[],
        )
        failures_seen[code] = len(failed)
        graphs.append(compilation)
        return backend(compilation)

    def start(_: object) -> None:
        scope.enter_context(torch.profiler.record_function(compiling_scope))

    def end(_: object) -> None:
        scope.close()

    # Dynamo remembers which tensor sizes have varied. Save that record, and restore it afterwards.
    learnt = {name: private(_PGO_MODULE, name) for name in ("_CODE_STATE", "_INIT_CODE_STATE")}
    private(_PGO_MODULE, "reset_code_state")()
    options = {"isolate_recompiles": True, "recompile_limit": 64 + example_count}
    compiled = torch.compile(function, backend=compile_graph, **options)
    region = getattr(compiled, "dynamo_ctx", compiled)._isolate_recompiles_id
    callbacks.register_start_callback(start)
    callbacks.register_end_callback(end)
    try:
        yield compiled
        for graph in graphs:
            for entry in entries_of(graph.code, region):
                manager = entry.guard_manager
                if str(entry.compile_id) == graph.compile_id and hasattr(manager, "root"):
                    graph.guards.extend(_guards_under(manager.root))
    finally:
        callbacks.remove_start_callback(start)
        callbacks.remove_end_callback(end)
        vars(import_module(_PGO_MODULE)).update(learnt)
        # `reset` drops all of a function's compiled code, so skip a function that the user also
        # compiled. This trace's entries then stay in the cache, but are never used again.
        for code in filter(None, (reference() for reference in seen_codes.seen)):
            if 0 < len(entries_of(code, region)) == count_of(code):
                reset(code)


def _first_line(module: Any) -> int | None:
    """Returns the first source line of a graph that resumes a function after a graph break."""
    for node in module.graph.nodes:
        stack = node.meta.get("stack_trace") or ""
        line = re.search(r'", line ([0-9]+), in torch_dynamo_resume', stack)
        if line and node.op != "placeholder":
            return int(line[1])
    return None


def _is_data(value: object) -> bool:
    return not (callable(value) or isinstance(value, ModuleType))


def _graph_break(reason: Any) -> GraphBreak:
    stack = [(frame.filename, frame.lineno, frame.name) for frame in reason.user_stack]
    title = str(reason.reason).strip().partition("\n")[0]
    is_a_jump = title.startswith("generic_jump")
    return GraphBreak("a branch on a tensor's value" if is_a_jump else title, stack)


def _backward_code(module: Any, is_grad_enabled: bool) -> str | None:
    """Returns the code of the backward graph. AOTAutograd derives it from fake tensors."""
    torch, found = import_module("torch"), []
    nodes = module.graph.find_nodes(op="placeholder")
    inputs = [node.meta["example_value"] for node in nodes]
    tensors = [each for each in inputs if isinstance(each, torch.Tensor)]
    if not any(tensor.requires_grad for tensor in tensors):
        return None

    def keep(graph: Any, _inputs: object) -> Any:
        found.append(graph.print_readable(print_output=False))
        return graph

    settings = import_module("torch._functorch.config").patch(
        force_non_lazy_backward_lowering=True, enable_autograd_cache=False
    )
    mode = tensors[0].fake_mode
    derive = private("torch._functorch.aot_autograd", "aot_module_simplified")
    with settings, torch.set_grad_enabled(is_grad_enabled), mode.shape_env.suppress_guards():
        derive(copy.copy(module), inputs, lambda graph, _: graph, keep)
    return found[0] if found else None


def _guards_under(manager: Any) -> Iterator[str]:
    """Yields the text of every guard in a tree of Dynamo's guard managers."""
    epilogue: list[Any] = getattr(manager, "get_epilogue_lambda_guards", list)()
    for guard in [*manager.get_leaf_guards(), *epilogue]:
        yield from guard.verbose_code_parts()
    children = list(manager.get_child_managers())
    for pair in getattr(manager, "get_key_value_managers", dict)().values():
        children += filter(None, pair)
    for child in children:
        yield from _guards_under(child)
