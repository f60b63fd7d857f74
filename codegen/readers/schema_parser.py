"""A recursive-descent parser for schemas.

schema     = [name "::"] name ["." name] "(" [item {"," item}] ")" "->" returns
item       = "*" | type name ["=" default]
returns    = type [name] | "(" [type [name] {"," type [name]}] ")"
type       = base [annotation] {"?" | "[" [integer] "]" [annotation]}
base       = name | [name] "(" [type {"," type}] ")"
annotation = "!" | "(" sets ["!"] ["->" sets] ")"
"""

import re

from codegen import limits
from codegen.diagnostics import Position, did_you_mean, quoted
from codegen.model.schema import Argument, FunctionSchema, OperatorName
from codegen.model.types import (
    CUSTOM_CLASS_PREFIX,
    Annotation,
    BaseType,
    BoxedType,
    CustomClass,
    Type,
    annotated,
)
from codegen.readers.defaults import read_default
from codegen.readers.tokens import Locator, Tokens

_NAME = re.compile(
    r"\s*(?:([A-Za-z_]\w*)\s*::\s*)?([A-Za-z_]\w*)(?:\s*\.\s*(\w+))?\s*(\()?", re.ASCII
)
_BASE_TYPES = {base.value: base for base in BaseType} | {"number": BaseType.SCALAR}
_BOXED_TYPES = ("Any", "AnyClassType", "AnyEnumType", "Capsule", "NoneType", "None")
# How many element types each container takes, or () for any number. A tuple has the name "".
_CONTAINERS = {"Dict": (2,), "Future": (1,), "Await": (1,), "RRef": (1,), "Union": (), "": ()}
_KEY_TYPES = ("str", "int", "SymInt", "float", "complex", "bool", "Tensor", "Device", "Any")
_OTHER_SPELLINGS = {
    "double": "float", "int64_t": "int", "long": "int", "string": "str",
    "IntArrayRef": "int[]", "TensorList": "Tensor[]", "List": "T[]", "Optional": "T?",
}  # fmt: skip

# Caches of parsed text: PyTorch's schemas repeat the same arguments and returns many times.
# `_known_arguments` is a pair: the positional arguments, then the keyword-only arguments.
_known_arguments: tuple[dict[object, Argument], dict[object, Argument]] = ({}, {})
_known_signatures: dict[str, tuple[tuple[Argument, ...], tuple[Argument, ...]]] = {}
_known_returns: dict[str, tuple[Argument, ...]] = {}


def leading_name(text: str) -> OperatorName | None:
    """Returns the name that a schema starts with, without parsing the rest."""
    match = _NAME.match(text)
    return match and OperatorName(match[1] or "aten", match[2], match[3] or "")


def parse_schema(text: str, locate: Locator | None = None) -> FunctionSchema:
    """Parses a schema. `locate` turns an offset in `text` into the position of an error."""
    return _Parser(text, locate or (lambda offset: Position("<schema>", 1, offset + 1))).schema()


def _split_name(argument: str) -> tuple[str, tuple[str, str]]:
    """Splits the text `int dim=0` into the name `dim` and the rest, `int` and `=0`."""
    declaration, equals, default = argument.partition("=")
    type_, _, name = declaration.rpartition(" ")
    return name, (type_, equals + default)


def _renamed_argument(text: str, known: dict[object, Argument]) -> Argument | None:
    """Builds the argument by renaming a cached one with the same type and default, if any."""
    name, rest = _split_name(text)
    if rest in known and name.isidentifier() and name.isascii():
        known[text] = Argument(name, *known[rest][1:])
    return known.get(text)


class _Parser(Tokens):
    __slots__ = ()

    def schema(self) -> FunctionSchema:
        match = _NAME.match(self.source)
        if match is None:
            self.seek(0)
            raise self.unexpected("the operator's name")
        name = OperatorName(match[1] or "aten", match[2], match[3] or "")
        if not match[4]:
            self.seek(match.end())
            if self.text == "::":
                raise self.fault("an operator's namespace cannot be nested", self.start)
            raise self.unexpected("'(' after the operator's name")
        if name.overload == "default":
            hint = "leave it out: 'default' is how Python names the overload without a name"
            raise self.fault("an overload cannot be named 'default'", match.start(3), hint)
        signature = self.source[match.end() :]
        if signature not in _known_signatures:
            arguments, end = self._arguments(match.end())
            tail = self.source[end:]
            if tail not in _known_returns:
                self.seek(end)
                _known_returns[tail] = self._returns()
            _known_signatures[signature] = arguments, _known_returns[tail]
        return FunctionSchema(name, *_known_signatures[signature])

    def _arguments(self, offset: int) -> tuple[tuple[Argument, ...], int]:
        """Returns the arguments that start at `offset`, and the offset after their `)`."""
        source = self.source
        arguments: dict[str, Argument] = {}
        keyword_only = False
        known = _known_arguments[False]
        closing = source.rfind(") ->")
        while True:
            # Guess where the argument ends, and look that text up. A wrong guess is a cache miss.
            end = source.find(",", offset, closing)
            end = closing if end < 0 else end
            text = source[offset:end] if closing >= 0 else ""
            argument = known.get(text) or _renamed_argument(text, known)
            if argument is None:
                self.seek(offset)
                is_star = not keyword_only and self.accept("*")
                if self.text == ")":
                    return tuple(arguments.values()), self.start + 1
                if is_star:
                    keyword_only, known = True, _known_arguments[True]
                    self.expect(",", "and an argument after '*'")
                    if self.text == ")":
                        raise self.unexpected("an argument after '*'")
                    offset = self.start - (source[self.start - 1] == " ")
                    continue
                argument = self._argument(keyword_only)
                if self.text not in (",", ")"):
                    raise self.unexpected("',' or ')' after the argument")
                end = self.start
                known[source[offset:end]] = argument
                name, rest = _split_name(source[offset:end])
                # An annotation may depend on the name: `Tensor! x` has the alias set `$x`.
                if name == argument.name and not argument.annotation:
                    known[rest] = argument
            if argument.name in arguments or len(arguments) == limits.SCHEMA_ITEMS:
                self.seek(offset)
                self._refuse_item(argument.name, len(arguments))
            arguments[argument.name] = argument
            offset = end + 1
            if source[end] == ")":
                return tuple(arguments.values()), offset

    def _refuse_item(self, name: str, count: int) -> None:
        """Raises InputError for an argument or return that is past the limit or repeats a name."""
        if count == limits.SCHEMA_ITEMS:
            raise self.fault(f"a schema is limited to {count} arguments or returns", self.start)
        raise self.fault(f"the name {quoted(name)} is used twice", self.start)

    def _argument(self, keyword_only: bool) -> Argument:
        type_, annotation = self._type()
        name = self.name("the argument's name")
        if annotation and annotation.schema_text == "!":  # `Tensor!` gets an alias set of its own.
            annotation = annotation._replace(before=(f"${name}",))
        default = read_default(self, type_) if self.accept("=") else None
        return Argument(name, type_, annotation, default, keyword_only)

    def _returns(self) -> tuple[Argument, ...]:
        self.expect("->", "and the return type")
        returns: list[Argument] = []
        if self.accept("("):
            while not self.accept(")"):
                if len(returns) == limits.SCHEMA_ITEMS:
                    self._refuse_item("", len(returns))
                returns.append(self._return(returns))
                if self.text != ")":
                    self.expect(",", "or ')' after the return")
        else:
            returns.append(self._return(returns))
        if self.kind != "end":
            raise self.unexpected("the end of the schema")
        return tuple(returns)

    def _return(self, earlier: list[Argument]) -> Argument:
        type_, annotation = self._type()
        if self.kind != "name":
            return Argument("", type_, annotation)
        if any(other.name == self.text for other in earlier):
            self._refuse_item(self.text, 0)
        return Argument(self.take(), type_, annotation)

    def _type(self, depth: int = 0) -> tuple[Type, Annotation | None]:
        base = self._base(depth)
        annotations = [self._annotation(0)] if self.text in ("(", "!") else []
        suffixes: list[str] = []
        while self.text in ("?", "["):
            if len(suffixes) == limits.NESTING_DEPTH:
                raise self.fault(f"a type is limited to {len(suffixes)} suffixes", self.start)
            if self.take() == "[":
                suffixes.append(self._list_suffix())
                if self.text in ("(", "!"):
                    annotations.append(self._annotation(len(suffixes)))
            elif suffixes[-1:] != ["?"]:
                suffixes.append("?")
        annotation = None
        for inner in reversed(annotations):
            annotation = inner._replace(outer=annotation) if annotation else inner
        return Type(base, tuple(suffixes)), annotation

    def _base(self, depth: int) -> BaseType | CustomClass:
        start = self.start
        if self.text == ".":
            raise self.fault("'...' is not supported; use a list, such as 'Any[]'", start)
        name = "" if self.text == "(" else self.name("a type")
        if name in _BASE_TYPES:
            return _BASE_TYPES[name]
        if name in _CONTAINERS and self.accept("("):
            return self._container(name, start, depth)
        if name in _BOXED_TYPES:
            return BoxedType(name)
        while self.accept("."):
            name += "." + self.name("the rest of the type's name")
        if name.startswith(CUSTOM_CLASS_PREFIX):
            return CustomClass(name)
        other = _OTHER_SPELLINGS.get(name)
        hint = f"in a schema, write '{other}'" if other else did_you_mean(name, _BASE_TYPES)
        raise self.fault(f"unknown type {quoted(name)}", start, hint)

    def _container(self, name: str, start: int, depth: int) -> BoxedType:
        if depth == limits.NESTING_DEPTH:
            raise self.fault(f"a type is limited to {depth} levels of nesting", start)
        items: list[str] = []
        while not self.accept(")"):
            items.append(annotated(*self._type(depth + 1)))
            if self.text != ")":
                self.expect(",", "or ')' after the type")
        if (name and not items) or len(items) not in (_CONTAINERS[name] or [len(items)]):
            raise self.fault(f"wrong number of element types for '{name}': {len(items)}", start)
        if name == "Dict" and re.sub(r"\(.*\)$|!$", "", items[0]) not in _KEY_TYPES:
            raise self.fault(f"{quoted(items[0])} cannot be the key of a Dict", start)
        return BoxedType(f"{name}({', '.join(items)})")

    def _list_suffix(self) -> str:
        size = ""
        if self.kind == "number":
            is_small_integer = self.text.isdigit() and len(self.text) <= 4
            if not (is_small_integer and 1 <= int(self.text) <= limits.LIST_SIZE):
                raise self.unexpected(f"a list size from 1 to {limits.LIST_SIZE}")
            size = str(int(self.take()))
        self.expect("]", "to close the list type")
        return f"[{size}]"

    def _annotation(self, depth: int) -> Annotation:
        if self.take() == "!":
            return Annotation(("$",), is_write=True, depth=depth)
        before = self._alias_sets()
        is_write = self.accept("!")
        after = self._alias_sets() if self.accept("->") else ()
        self.expect(")", "to close the alias annotation")
        return Annotation(before, is_write, after, depth)

    def _alias_sets(self) -> tuple[str, ...]:
        sets: list[str] = []
        while not sets or self.accept("|"):
            if len(sets) == limits.NESTING_DEPTH:
                raise self.fault(f"an annotation is limited to {len(sets)} sets", self.start)
            sets.append(self.take() if self.text == "*" else self.name("an alias set such as 'a'"))
        return tuple(sets)
