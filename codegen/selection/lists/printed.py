"""Turns what Python prints for operators and collections into plain names and YAML.

Replacements are padded with spaces, so that messages still point at the right line and column.
"""

import re

from codegen import limits

_PARENTHESES = r"\([^()\n]*(?:\([^()\n]*\)[^()\n]*){0,200}\)"
_RETURNS = rf"(?:{_PARENTHESES}|[\w.]+(?:\([^()\n]*\))?(?:\[[0-9]*\]|\?)*(?: (?!#)\w+)?)"
_SCHEMA = rf"(?<![\w.:(])((?:\w+::)?\w+)(\.\w+)?{_PARENTHESES} -> {_RETURNS}"
_EDGE_OVERLOAD = re.compile(rf"<(?:Edge|Backend)OpOverload: ([\w.]+)>(?:: schema = {_SCHEMA})?")
_OVERLOAD = re.compile(r"<(?:Edge)?OpOverload(?:Packet)?\(op='([\w.:]+)'(?:, overload='(\w+)')?\)>")
_PAIR = re.compile(r"""\( ?(['"]?[\w:.]+['"]?) *, [0-9][0-9.]*\)""")  # From Counter.most_common().
_NAME_AND_OVERLOAD = re.compile(r"""\((['"])(\w+::\w+)\1, ?\1((?!\w+::)\w*)\1\)""")
_CALL = re.compile(
    r"\s*(defaultdict\(<class '\w+'>,"
    r"|(?:set|frozenset|dict_keys|dict_items|Counter|OrderedDict)?\()"
)
_WHOLE_COLLECTION = re.compile(r"(?:\w*\([\[{'].*\)|\{'.*\}|\['.*\])? *")  # Blank lines match too.


def without_python_syntax(text: str) -> str:
    if "OpOverload" in text:
        text = _EDGE_OVERLOAD.sub(lambda match: match[1].ljust(len(match[0])), text)
        text = _OVERLOAD.sub(lambda m: ".".join(filter(None, m.groups())).ljust(len(m[0])), text)
    if ") -> " in text:  # A schema selects only its own overload.
        text = re.sub(_SCHEMA, lambda m: (m[1] + (m[2] or ".default")).ljust(len(m[0])), text)
    if ")" in text:
        text = _PAIR.sub(lambda match: f" {match[1]}".ljust(len(match[0])), text)
        text = _NAME_AND_OVERLOAD.sub(
            lambda m: f" {m[2]}.{m[3] or 'default'}".ljust(len(m[0])), text
        )
    lines = text.strip().split("\n", limits.JOINED_FILES)
    if len(lines) > 1 and all(_WHOLE_COLLECTION.fullmatch(line) for line in lines):
        return "\n".join(line and f"- {_as_yaml(line)}" for line in text.split("\n"))
    return _as_yaml(text)


def _as_yaml(text: str) -> str:
    """Turns a tuple, or a call such as `Counter(...)`, into a YAML list."""
    call, end = _CALL.match(text), len(text.rstrip()) - 1
    if call and text[end] == ")":
        return f"{text[: call.start(1)]}{'['.ljust(len(call[1]))}{text[call.end() : end]}]"
    return text
