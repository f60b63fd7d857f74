"""Puts torch.compile's guards into words. One that is not recognised stays as it is."""
# ruff: noqa: E501

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

# These are about the compiler's own state, and say nothing of the inputs.
_BOOKKEEPING = re.compile(
    r"_dynamo_\w+_indices|saved_tensors_hooks|function_mode_stack|CURRENT_DEVICE"
)
_ELSEWHERE = re.compile(r"\bG\[|\._(?:modules|parameters|buffers)\b")
_REWRITES = [
    (r"check_tensor\((.*), \w+, DispatchKeySet\((\w+).*?\), (.*?), device=\S+, (.*)\)", r"\1 is a \2 tensor of \3, \4"),
    (r'___check_global_state\(\).*"grad_mode":(\w+).*', r"grad mode is \1, and other global settings are unchanged"),
    (r"___check_obj_id\((.*), \d+\).*", r"\1 is the same object"),
    (r"___check_type_id\((.*), \d+\), type=(.*)", r"type(\1) is \2"),
    (r"\b[LG]\['(\w+)'\]", r"\1"),
    (r"\._(?:modules|parameters|buffers)\['(\w+)'\]", r".\1"),
]  # fmt: skip


def readable(guards: Iterable[str]) -> list[str]:
    texts = []
    for guard in guards:
        text = guard.partition("  #")[0].strip()
        for pattern, replacement in _REWRITES:
            text = re.sub(pattern, replacement, text)
        if not _BOOKKEEPING.search(text):
            texts.append(text)
    # What is true of the tensors matters most.
    return sorted(dict.fromkeys(texts), key=lambda text: " tensor of " not in text)


def is_on_inputs(guard: str, inputs: Collection[str]) -> bool:
    """Whether a guard is about a frame's arguments alone, and no module, function or global."""
    text = guard.partition("  #")[0]
    names = set(re.findall(r"\bL\['(\w+)'\]", text))
    return bool(names) and names <= set(inputs) and not _ELSEWHERE.search(text)


def readable_failure(text: str) -> str:
    """Takes the reason that torch.compile gives for compiling again."""
    first = text.strip().partition("\n")[0].partition("  #")[0].strip()
    for pattern, replacement in _REWRITES:
        first = re.sub(pattern, replacement, first)
    return first
