"""The Python expressions and identifiers for operators and arguments in a generated module."""

import keyword
from collections.abc import Iterable

from codegen.model.schema import OperatorName

_RESERVED = {
    *("builtins", "torch", "typing", "pathlib", "Sequence", "__debug__"),
    *("_libraries", "_complete", "_derivatives", "_check_torch", "_add_kernels"),
    *("_tensors_in", "_check_devices", "_written", "_written_places"),
    *("_with_computed_offsets", "_autograd_kernel", "_add_to_cache_key", "_cache_tag"),
}


def packet_expression(name: OperatorName) -> str:
    return _attribute(_attribute("torch.ops", name.namespace), name.name)


def operator_expression(name: OperatorName) -> str:
    return _attribute(packet_expression(name), name.overload or "default")


def _attribute(owner: str, name: str) -> str:
    is_plain = name.isidentifier() and not keyword.iskeyword(name)
    return f"{owner}.{name}" if is_plain else f"getattr({owner}, {name!r})"


def identifiers(names: Iterable[str]) -> list[str]:
    """Returns the names, with `_` appended to keywords, reserved names and duplicates."""
    result = list(names)
    for index, name in enumerate(result):
        if keyword.iskeyword(name) or name in _RESERVED or name in result[:index]:
            while name in result:
                name += "_"
            result[index] = name
    return result
