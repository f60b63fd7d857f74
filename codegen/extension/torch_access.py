"""Imports torch, and holds every use of its private interfaces."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from codegen.extension.guards import readable

Event = tuple[str, tuple[str, ...]]  # A name, and those of the events around it, outermost first.
Backend = Callable[[Any], tuple[Callable[..., object], list[str]]]
_LEARNING = "torch._dynamo.pgo"


def import_torch(feature: str) -> Any:
    try:
        return import_module("torch")
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        message = f"{feature} needs torch: pip install 'aten-codegen[torch]'"
        raise ModuleNotFoundError(message, name="torch") from None


def private(module: str, name: str) -> Any:
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError):
        release = import_module("torch").__version__
        message = f"this needs {module}.{name}, which torch {release} lacks; torch 2.13 has it"
        raise RuntimeError(message) from None


def defined_overloads(bare_name: str) -> set[str]:
    """Asks anew each time, where `torch.ops` remembers."""
    schemas = private("torch._C", "_jit_get_schemas_for_operator")(bare_name)
    return {schema.overload_name for schema in schemas}


def is_operator(name: str) -> bool:
    """The profiler also has events that only look like operators."""
    bare, _, overload = name.partition(".")
    is_qualified = re.fullmatch(r"\w+::\w+", bare) and not bare.startswith("profiler::")
    return bool(is_qualified) and overload in defined_overloads(bare)


def profiled_calls(function: Callable[..., object], arguments: tuple[Any, ...]) -> set[Event]:
    """The profiler sees composites before they decompose, and changes nothing that runs."""
    if private("torch.autograd", "_profiler_enabled")():
        raise RuntimeError("codegen.trace uses the profiler, and cannot run inside another one")
    config = private("torch._C._profiler", "_ExperimentalConfig")(capture_overload_names=True)
    with import_module("torch.autograd.profiler").profile(experimental_config=config) as profile:
        function(*arguments)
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
    """`function` under torch.compile, leaving no trace in the user's caches.

    `backend` gets each graph. It returns what to run, and a list that is filled with the guards.
    """
    torch, frames = import_module("torch"), "torch._C._dynamo.eval_frame"
    entries_of, count_of, reset = (
        private(frames, name)
        for name in ("_get_cache_entries_for_region", "_get_total_cache_entry_count", "reset_code")
    )
    translator = private("torch._dynamo.symbolic_convert", "InstructionTranslator")
    context = private("torch._guards", "CompileContext")
    callbacks = private("torch._dynamo.callback", "callback_handler")
    seen_codes = private("torch._dynamo.convert_frame", "input_codes")
    graphs: list[tuple[Any, Any, list[str]]] = []
    scope = ExitStack()

    def compile_graph(module: Any, _inputs: object) -> Callable[..., object]:
        run, guards = backend(module)
        graphs.append((translator.current_tx().f_code, context.current_compile_id(), guards))
        return run

    def start(_: object) -> None:
        scope.enter_context(torch.profiler.record_function(compiling_scope))

    def end(_: object) -> None:
        scope.close()

    # Dynamo learns which sizes vary, and would carry that into the user's next compilation.
    learnt = {name: private(_LEARNING, name) for name in ("_CODE_STATE", "_INIT_CODE_STATE")}
    private(_LEARNING, "reset_code_state")()
    options = {"isolate_recompiles": True, "recompile_limit": 64 + example_count}
    compiled = torch.compile(function, backend=compile_graph, **options)
    region = getattr(compiled, "dynamo_ctx", compiled)._isolate_recompiles_id
    callbacks.register_start_callback(start)
    callbacks.register_end_callback(end)
    try:
        yield compiled
        for code, compile_id, guards in graphs:
            for entry in entries_of(code, region):
                if entry.compile_id == compile_id and hasattr(entry.guard_manager, "root"):
                    guards += readable(_guards_under(entry.guard_manager.root))
    finally:
        callbacks.remove_start_callback(start)
        callbacks.remove_end_callback(end)
        vars(import_module(_LEARNING)).update(learnt)
        # Where the user has entries too, ours stay in their own region, which nothing looks at.
        for code in filter(None, (reference() for reference in seen_codes.seen)):
            if 0 < len(entries_of(code, region)) == count_of(code):
                reset(code)


def _guards_under(manager: Any) -> Iterator[str]:
    epilogue: list[Any] = getattr(manager, "get_epilogue_lambda_guards", list)()
    for guard in [*manager.get_leaf_guards(), *epilogue]:
        yield from guard.verbose_code_parts()
    children = list(manager.get_child_managers())
    for pair in getattr(manager, "get_key_value_managers", dict)().values():
        children += filter(None, pair)
    for child in children:
        yield from _guards_under(child)
