"""Checks and prints schemas for libtorch's parser, which is stricter than aten-codegen's."""

import re

from codegen.cpp.literals import utf8
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import Atom, BaseType, Default, annotated

# libtorch parses schemas with TorchScript's lexer, at load time, and aborts on these names.
_TORCHSCRIPT_KEYWORDS = frozenset(
    """and as assert break class continue def del elif Ellipsis else False for global if import in
    is None NoneType not or pass raise return True while with""".split()  # noqa: SIM905
)
_LISTS_WITH_DEFAULTS = (
    *(BaseType.INT, BaseType.SYM_INT, BaseType.FLOAT, BaseType.BOOL, BaseType.COMPLEX),
    *(BaseType.DEVICE_INDEX, BaseType.SCALAR_TYPE, BaseType.LAYOUT, BaseType.MEMORY_FORMAT),
)


def why_libtorch_refuses(schema: FunctionSchema) -> str:
    """Returns why libtorch cannot parse the schema, or "" if it can."""
    items = (*schema.arguments, *schema.returns)
    annotations = " ".join(item.annotation.schema_text for item in items if item.annotation)
    names = {*schema.name, *(item.name for item in items), *re.findall(r"\w+", annotations)}
    if clashes := sorted(names & _TORCHSCRIPT_KEYWORDS):
        return f"the dispatcher cannot parse the name '{clashes[0]}'"
    for item in items:
        type_, value = item.type, item.default and item.default.value
        has_inner_size = re.search(r"[0-9]\].*\[", "".join(type_.suffixes))
        if has_inner_size or "[" in type_.base.replace("[]", ""):
            return f"the dispatcher cannot parse '{type_}': only the outermost list may have a size"
        if re.search(r"\.classes\.[\w.]+[(!]", annotated(type_, item.annotation)):
            return "the dispatcher does not allow an alias annotation on a custom class"
        if re.search(r"\bNone(Type)?(\([^()]*\)|!)?\?", str(type_)):
            return "the dispatcher cannot parse the type 'None?'"
        is_plain_list = type_.shape == "[]" and type_.base in _LISTS_WITH_DEFAULTS
        if isinstance(value, tuple) and not is_plain_list:
            return f"the dispatcher does not allow a list as the default of a '{type_}'"
    return ""


def for_libtorch(schema: FunctionSchema) -> str:
    """Prints a schema with literal defaults: libtorch rejects some named constants and escapes."""

    def with_literal_default(argument: Argument) -> Argument:
        if argument.default is None:
            return argument
        value = argument.default.value
        text = f"[{', '.join(map(_atom, value))}]" if isinstance(value, tuple) else _atom(value)
        return argument._replace(default=Default(text, value))

    arguments = tuple(map(with_literal_default, schema.arguments))
    return schema.name.unqualified + schema._replace(arguments=arguments).signature


def _atom(value: Atom) -> str:
    if isinstance(value, str):
        plain = re.sub(rb'["\\]|[^ -~]', lambda match: b"\\%03o" % ord(match[0]), utf8(value))
        return f'"{plain.decode()}"'
    return f"{value.imag!r}j" if isinstance(value, complex) else repr(value)
