"""Compares flash and RAM with `--max-flash` and `--max-ram`."""

from collections.abc import Iterable, Iterator, Mapping

from codegen.diagnostics import Diagnostic, Report, diagnostic
from codegen.model.costs import MethodCosts
from codegen.options import Flag, Options
from codegen.targets.executorch.model_flags import MAX_FLASH, MAX_RAM

_MOST_PARTS = 5
Part = tuple[str, int]  # What it is, and its bytes.


def excess(
    flag: Flag[int | None], budget: int | None, what: str, used: int, parts: Iterable[Part]
) -> Iterator[Diagnostic]:
    """Yields an error that names the largest parts, if `used` is over the budget."""
    if budget is not None and used > budget:
        largest = sorted(parts, key=lambda part: -part[1])[:_MOST_PARTS]
        message = f"{what} {used:,} bytes, which is {used - budget:,} more than {flag.name}"
        notes = (f"{size:,} bytes: {name}" for name, size in largest if size)
        yield diagnostic("error", message, None, *notes)


def arena_parts(title: str, costs: MethodCosts) -> Iterator[Part]:
    when = f" in layer {costs.peak.number}" if costs.peak else ""
    for each in costs.tensors_at_peak:
        yield f"{each.title}, at the peak{when} of {title}", each.bytes


def check_budgets(
    options: Options,
    methods: Mapping[str, MethodCosts],
    weight_bytes: int,
    arena_bytes: int,
    errors: Report,
    notes: Report,
) -> None:
    """Checks what a generator knows: the weights and the arenas, but no code and no stack."""
    weights = (
        (f"the weights of layer {each.number} ({each.name}) of {title}", each.weight_bytes)
        for title, costs in methods.items()
        for each in costs.layers
    )
    tensors = (part for each in methods.items() for part in arena_parts(*each))
    for flag, what, used, parts, rest in (
        (MAX_FLASH, "the weights alone take", weight_bytes, weights, "code"),
        (MAX_RAM, "the arena alone takes", arena_bytes, tensors, "stack"),
    ):
        budget = options.get(flag)
        errors.extend(excess(flag, budget, what, used, parts))
        if budget is not None and used <= budget:
            left = f"which leaves {budget - used:,} of {flag.name} for the {rest}"
            notes.add("note", f"{what} {used:,} bytes, {left}")
