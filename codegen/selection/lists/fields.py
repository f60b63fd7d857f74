"""Interprets the column titles of a table, and the keys of a JSON record."""

import re
from collections.abc import Mapping

_OPERATOR_TITLE = (
    r"(?i)((aten|torch|missing|root|selected|used)[ _]?)?"
    r"(op|operator|operation)s?([ _]?(name|type|list)s?)?"
)
_GENERIC_TITLE = r"(?i)names?|targets?|kernels?|functions?|symbols?"


def is_operator_title(text: str) -> bool:
    """Returns whether a title can only mean operators, as `op` and `Operator names` do."""
    return re.fullmatch(_OPERATOR_TITLE, text) is not None


def is_generic_title(text: str) -> bool:
    """Returns whether a title may mean operators or something else, as `name` does."""
    return re.fullmatch(_GENERIC_TITLE, text) is not None


def full_name(name: str, fields: Mapping[str, str]) -> str:
    """Completes a name from the `namespace` and `overload` fields of its table row or record."""
    for title, value in fields.items():
        if value.isidentifier() and re.fullmatch(r"[\w:.]+", name):
            if title.lower() in ("ns", "namespace", "name space") and "::" not in name:
                name = f"{value}::{name}"
            elif re.fullmatch(r"(?i)overload([ _]?name)?", title) and "." not in name:
                name = f"{name}.{value}"
    return name
