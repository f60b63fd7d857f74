"""Arranges a method's layers as a table, for `explain` and `measure`."""

from collections.abc import Mapping, Sequence

from codegen.diagnostics import listed
from codegen.explain.facts import CostFacts, LayerFacts
from codegen.explain.layout import Rows
from codegen.model.costs import TensorSpan

TEXT_COLUMNS = 3
_LONGEST_NAME, _MOST_SHAPES, _MOST_TENSORS = 40, 2, 3


def layer_table(
    method: CostFacts, measured: Mapping[str, Sequence[float]] = {}, most: int | None = None
) -> Rows:
    """`measured` has further columns. A method with more than `most` layers shows the costliest."""
    layers = method["layers"]
    columns: dict[str, Sequence[float | None]] = {
        "multiply-adds": [each["multiply_adds"] for each in layers],
        "weights": [each["weight_bytes"] for each in layers],
        "arena": [each["live_bytes"] for each in layers],
        **measured,
    }
    shown = costliest(layers, most or len(layers))
    rows = [["", "layer", "shapes", *columns]]
    for index in shown:
        layer = layers[index]
        texts = [str(layer["number"]), shortened(layer["name"], _LONGEST_NAME), _shapes(layer)]
        rows.append([*texts, *(_number(values[index]) for values in columns.values())])
    if hidden := sorted(set(range(len(layers))).difference(shown)):
        rows.append(["", f"{len(hidden):,} smaller layers", "", *_totals(columns, hidden)])
    return [*rows, ["", "total", "", *_totals(columns, range(len(layers)))]]


def costliest(layers: Sequence[LayerFacts], most: int) -> list[int]:
    """Returns the indices of the layers with the largest share of the work or the weights."""
    work = sum(each["multiply_adds"] or 0 for each in layers) or 1
    weights = sum(each["weight_bytes"] for each in layers) or 1

    def cost(index: int) -> tuple[float, int]:
        layer = layers[index]
        shares = (layer["multiply_adds"] or 0) / work, layer["weight_bytes"] / weights
        return max(shares), layer["live_bytes"]

    return sorted(sorted(range(len(layers)), key=cost, reverse=True)[:most])


def _totals(columns: Mapping[str, Sequence[float | None]], indices: Sequence[int]) -> list[str]:
    cells = []
    for title, values in columns.items():
        known = [value for index in indices if (value := values[index]) is not None]
        total = max(known) if title == "arena" else sum(known)
        cells.append(_number(total) + "+?" * (len(known) < len(indices)))
    return cells


def _number(value: float | None) -> str:
    return "?" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def _shapes(layer: LayerFacts) -> str:
    inputs, outputs = (listed(each, _MOST_SHAPES) for each in (layer["inputs"], layer["outputs"]))
    return f"{inputs} -> {outputs}".strip() if outputs else inputs


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def peak_layer(method: CostFacts) -> LayerFacts:
    return next(each for each in method["layers"] if each["number"] == method["peak_layer"])


def peak_notes(method: CostFacts) -> list[str]:
    """Returns a sentence that says where the arena peaks, and a list of what is in it then."""
    peak = peak_layer(method)
    tensors, used = method["tensors_at_peak"], peak["live_bytes"]
    if not tensors:
        return []
    lines = [f"The arena peaks at {used:,} bytes, in layer {peak['number']} ({peak['name']})."]
    if sum(each["bytes"] for each in tensors) > used:
        lines[0] += " Its result overlaps its input."
    lines += [f"- {t['bytes']:,} bytes: {TensorSpan(**t).title}" for t in tensors[:_MOST_TENSORS]]
    if rest := tensors[_MOST_TENSORS:]:
        lines.append(f"- {sum(each['bytes'] for each in rest):,} bytes: {len(rest):,} more")
    return lines
