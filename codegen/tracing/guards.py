"""Rewrites torch.compile's guards as readable text. An unrecognised guard stays as it is."""
# ruff: noqa: E501

import re
from collections.abc import Collection, Iterable

# Guards on the compiler's own state, which say nothing about the inputs.
_BOOKKEEPING = re.compile(
    r"_dynamo_\w+_indices|saved_tensors_hooks|function_mode_stack|CURRENT_DEVICE"
)
_GLOBAL_OR_MODULE_STATE = re.compile(r"\bG\[|\._(?:modules|parameters|buffers)\b")
_REWRITES = [
    (r"check_tensor\((.*), \w+, DispatchKeySet\((\w+).*?\), (.*?), device=\S+, (.*)\)", r"\1 is a \2 tensor of \3, \4"),
    (r'___check_global_state\(\).*"grad_mode":(\w+).*', r"grad mode is \1, and other global settings are unchanged"),
    (r"___check_obj_id\((.*), \d+\).*", r"\1 is the same object"),
    (r"___check_type_id\((.*), \d+\), type=(.*)", r"type(\1) is \2"),
    (r"\b[LG]\['(\w+)'\]", r"\1"),
    (r"\._(?:modules|parameters|buffers)\['(\w+)'\]", r".\1"),
]  # fmt: skip


def readable(guards: Iterable[str]) -> list[str]:
    """Returns the readable form of the guards. Guards on tensors matter most, and come first."""
    texts = [text for text in map(_rewritten, guards) if not _BOOKKEEPING.search(text)]
    return sorted(dict.fromkeys(texts), key=lambda text: " tensor of " not in text)


def is_on_inputs(guard: str, inputs: Collection[str]) -> bool:
    """Returns whether a guard reads only a frame's arguments, and no module, function or global."""
    text = guard.partition("  #")[0]
    names = set(re.findall(r"\bL\['(\w+)'\]", text))
    return bool(names) and names <= set(inputs) and not _GLOBAL_OR_MODULE_STATE.search(text)


def readable_failure(text: str) -> str:
    """Returns the readable form of the reason that torch.compile gives for a recompilation."""
    return _rewritten(text.strip().partition("\n")[0])


def _rewritten(guard: str) -> str:
    text = guard.partition("  #")[0].strip()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
