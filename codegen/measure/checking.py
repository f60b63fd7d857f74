"""Compares a program's outputs with the expected ones, and looks for the layer that is at fault."""

from collections.abc import Callable, Sequence
from math import isfinite
from typing import Literal, TypedDict

from codegen.diagnostics import Report
from codegen.measure.differences import LayerCheck, differences
from codegen.measure.model import MeasuredModel
from codegen.measure.references import RUNTIME, Unavailable
from codegen.targets.executorch.checking.cases import Values
from codegen.targets.executorch.checking.tolerance import Tolerance, is_all_nan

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
    model: MeasuredModel,
    actual: Sequence[Values],
    expected: Sequence[Values],
    reference: str,
    tolerance: Tolerance,
    check_layers: Callable[[int], LayerCheck],
    report: Report,
) -> CheckFacts:
    """Has values for each test case. `check_layers` takes the index of one."""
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
            layer, notes = _findings(model, check, actual[index], expected[index], reference)
            if not notes and tolerance == Tolerance():
                is_by_rounding = True
                continue
            facts["first_different_layer"], notes = layer, notes or [_ROUNDING]
        case = f" in test case {index + 1}" if expected[1:] else ""
        report.error(f"the output differs from {reference}{case}", None, *map(str, wrong), *notes)
        facts["result"], facts["text"] = "different", f"DIFFERS from {reference}{case}"
        return facts
    for name in model.signature.outputs:
        if all(is_all_nan(each[name]) for each in expected):
            return not_compared(len(actual), f"for this input, all of {name} is NaN", report)
    if model.signature.has_state and len(actual) == 1:
        hint = "stack several steps in each .npy, or leave out --input and --expected"
        report.warning("one test case does not check the state that it leaves", None, hint)
    if is_by_rounding:
        facts["text"] += f"; {_ROUNDING}"
    return facts


def _findings(
    model: MeasuredModel, check: LayerCheck, actual: Values, expected: Values, reference: str
) -> tuple[int | None, list[str]]:
    """Returns the layer at fault, and notes. It has none if the only cause is rounding."""

    def agree(first: Values, second: Values) -> bool:
        return not any(each.mismatches for each in differences(first, second, Tolerance()))

    # Noise is to blame only if nothing else is, and if it has reached the output.
    blamed = [each for each in check.differing if not each.is_noise]
    if not blamed and not agree(actual, check.own_outputs):
        blamed = check.differing
    if blamed:
        layer, found, is_noise = blamed[0]
        first = (
            f"layer {layer} ({model.layers[layer - 1].name}) is the first to differ from PyTorch"
        )
        hint = "that is tiny beside the layer's inputs, so it may be rounding; see --atol"
        return layer, [first, str(found), hint if is_noise else ""]
    if not agree(actual, check.outputs):
        return None, ["no layer that could be compared with PyTorch differs"]
    is_expected = agree(check.own_outputs, expected)
    # ExecuTorch's runtime rounds ties in a third way.
    if (check.has_ties and is_expected) or (check.is_quantized and reference == RUNTIME):
        return None, []
    if is_expected:
        return None, ["every layer agrees with PyTorch, so small differences add up; see --atol"]
    notes = [
        f"every layer agrees with PyTorch, whose run of this program also differs from {reference}"
    ]
    if reference != RUNTIME:
        notes.append("they may be for another input, or from before the model was quantized")
    if reference != RUNTIME and model.signature.has_state:
        notes.append("test cases run in turn; the state starts as zeros, unless the export has it")
    return None, notes
