"""Compares a program's outputs with the expected ones, and looks for the layer that is at fault."""

from collections.abc import Callable, Sequence
from math import isfinite
from typing import Literal, TypedDict

import numpy as np

from codegen.diagnostics import Report
from codegen.measure.differences import LayerCheck, differences
from codegen.measure.references import PYTORCH, RUNTIME, Unavailable
from codegen.model.costs import LayerCost
from codegen.targets.executorch.checking.cases import Values
from codegen.targets.executorch.checking.tolerance import Tolerance

_ROUNDING = "every layer agrees with PyTorch, so a few quantized values were rounded the other way"


class CheckFacts(TypedDict):
    result: Literal["identical", "close", "different", "not_compared"]
    reference: str | None
    cases: int
    largest_difference: float | None  # None if it is not finite, or nothing was compared.
    first_different_layer: int | None
    text: str


def not_compared(cases: int, reason: str, report: Report) -> CheckFacts:
    hint = "pass --input and --expected, or a .bpte"
    report.warning(f"the output was not compared: {reason}", None, hint)
    return CheckFacts(
        result="not_compared",
        reference=None,
        cases=cases,
        largest_difference=None,
        first_different_layer=None,
        text=f"not compared: {reason}",
    )


def check_outputs(
    actual: Sequence[Values],
    expected: Sequence[Values],
    reference: str,
    tolerance: Tolerance,
    layers: Sequence[LayerCost],
    check_layers: Callable[[int], LayerCheck],
    report: Report,
) -> CheckFacts:
    """Has values for each test case. `check_layers` takes the index of one."""
    arrays = [array for values in expected for array in values.values()]
    if reference in (RUNTIME, PYTORCH) and all(np.isnan(each).all() for each in arrays):
        return not_compared(len(actual), f"for this input {reference} gives no number", report)
    found = [differences(*pair, tolerance) for pair in zip(actual, expected, strict=True)]
    largest = max(each.largest for row in found for each in row)
    facts = CheckFacts(
        result="close" if largest else "identical",
        reference=reference,
        cases=len(actual),
        largest_difference=largest if isfinite(largest) else None,
        first_different_layer=None,
        text=f"within {largest:.2g} of {reference}" if largest else f"identical to {reference}",
    )
    is_by_rounding = False
    for index, row in enumerate(found):
        if not (wrong := [each for each in row if each.mismatches]):
            continue
        try:
            check = check_layers(index)
        except Unavailable as reason:
            notes = [f"only PyTorch can tell which layer differs first, and {reason}"]
        else:
            notes = _findings(check, actual[index], expected[index], reference, layers)
            if not notes and tolerance == Tolerance():
                is_by_rounding = True
                continue
            notes = notes or [_ROUNDING]
            facts["first_different_layer"] = check.first and check.first[0]
        case = f" in test case {index + 1}" if expected[1:] else ""
        message = f"the output differs from {reference}{case}"
        report.error(message, None, *map(str, wrong), *notes)
        facts["result"], facts["text"] = "different", f"DIFFERS from {reference}{case}"
        return facts
    if is_by_rounding:
        facts["text"] += f"; {_ROUNDING}"
    return facts


def _findings(
    check: LayerCheck, actual: Values, expected: Values, reference: str, layers: Sequence[LayerCost]
) -> list[str]:
    """Says what explains a mismatch. Returns nothing if it is only the rounding of ties."""

    def agree(first: Values, second: Values) -> bool:
        return not any(each.mismatches for each in differences(first, second, Tolerance()))

    if check.first:
        number, found = check.first
        return [
            f"layer {number} ({layers[number - 1].name}) is the first to differ from PyTorch",
            str(found),
        ]
    if not agree(actual, check.outputs):
        return ["no layer that could be compared with PyTorch differs"]
    if reference == RUNTIME and check.is_quantized:  # It rounds ties in its own way.
        return []
    if check.ties and agree(check.own_outputs, expected):
        return []
    if agree(check.own_outputs, expected):
        return [
            "every layer agrees with PyTorch, so small differences add up; see --rtol and --atol"
        ]
    cause = "they may be for another input, or from the model before it was quantized or changed"
    return [
        f"every layer agrees with PyTorch, whose run of this program also differs from {reference}",
        cause * (reference != RUNTIME),
    ]
