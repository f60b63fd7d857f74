"""Writes and reads capabilities.json, which says what the build in an output folder can run."""

import json
from typing import Any

from codegen.diagnostics import Position, fault
from codegen.model.capabilities import Capabilities, KernelLimits
from codegen.model.dtypes import ScalarType
from codegen.model.schema import FunctionSchema

FILE_NAME = "capabilities.json"
MARKER = "aten_codegen_capabilities"  # The key of the format's version. It identifies the file too.
_FORMAT = 1
_LISTS = ("operators", "patterns", "all_overloads", "prim_ops", "delegates")


def encode(capabilities: Capabilities) -> str:
    data: dict[str, object] = {MARKER: _FORMAT, "target": capabilities.target}
    data |= {field: sorted(getattr(capabilities, field)) for field in _LISTS}
    data["limits"] = {name: _as_json(each) for name, each in sorted(capabilities.limits.items())}
    return json.dumps(data, indent=1) + "\n"


def _as_json(limits: KernelLimits) -> dict[str, object]:
    return {
        "schema": limits.schema,
        "dtypes": None if limits.dtypes is None else [each.name for each in sorted(limits.dtypes)],
        "switches_on_scalars": limits.switches_on_scalars,
        "keys": None if limits.keys is None else sorted(limits.keys),
    }


def decode(text: str, path: str) -> Capabilities:
    """Parses the file. Raises InputError if it is damaged, or from a newer release."""
    hint = "restore it from the release, or generate that release's output again"
    try:
        data = json.loads(text)
        if not (is_newer := data[MARKER] > _FORMAT):
            (target,) = _strings([data["target"]])
            lists: dict[str, Any] = {field: _strings(data[field]) for field in _LISTS}
            limits = {name: _limits(each) for name, each in data["limits"].items()}
    except json.JSONDecodeError as error:
        position = Position(path, error.lineno, error.colno)
        raise fault(f"this file is damaged: {error.msg}", position, hint) from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        message = "this file is damaged: a key is missing, or has a wrong value"
        raise fault(message, Position(path), hint) from None
    if is_newer:
        raise fault("a newer aten-codegen wrote this file", Position(path), "upgrade to read it")
    return Capabilities(target, limits=limits, **lists)


def _limits(data: Any) -> KernelLimits:
    (schema,), dtypes, keys = _strings([data["schema"]]), data["dtypes"], data["keys"]
    if schema:
        FunctionSchema.parse(schema)
    return KernelLimits(
        schema,
        None if dtypes is None else frozenset(ScalarType[name] for name in _strings(dtypes)),
        data["switches_on_scalars"] is not False,
        None if keys is None else _strings(keys),
    )


def _strings(items: object) -> frozenset[str]:
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise TypeError
    return frozenset(items)
