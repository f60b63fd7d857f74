"""Describes the things that a C++ file declares or defines at namespace scope."""

from enum import Enum, auto
from typing import NamedTuple

from codegen.kernel_sources.lexing import is_name

BUILT_IN_TYPES = {
    *("void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"),
    *("size_t", "ssize_t", *(f"{u}int{bits}_t" for u in ("", "u") for bits in (8, 16, 32, 64))),
}


class EntityKind(Enum):
    DECLARATION = auto()  # A declaration of a function or variable, without its definition.
    EXTERNAL = auto()  # A definition that other files can link to.
    INTERNAL = auto()  # A definition that each file has its own copy of: static, inline, template.
    TYPE = auto()
    ALIAS = auto()
    USING_DIRECTIVE = auto()
    UNKNOWN_MACRO = auto()  # A call of a macro that no scanned file defines.
    OTHER = auto()  # Such as a static_assert, or the forward declaration of a class.


class Entity(NamedTuple):
    """One declaration or definition. For an unknown macro, `name` is the call's first argument."""

    kind: EntityKind
    path: tuple[str, ...]  # Its namespaces, then any class, then its name.
    parameters: tuple[tuple[str, ...], ...] | None  # None unless it is a function.
    tokens: tuple[str, ...]
    line: int

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def has_body(self) -> bool:
        return "{" in self.tokens

    @property
    def head(self) -> tuple[str, ...]:
        """The tokens before its body."""
        return self.tokens[: self.tokens.index("{")] if self.has_body else self.tokens

    @property
    def is_plain_function(self) -> bool:
        """Whether it declares or defines a function that is not a template."""
        return (
            self.kind in (EntityKind.EXTERNAL, EntityKind.INTERNAL, EntityKind.DECLARATION)
            and self.parameters is not None
            and self.tokens[0] != "template"
            and self.name in self.tokens
        )

    @property
    def parameters_after_context(self) -> tuple[tuple[str, ...], ...]:
        """The parameters, without the KernelRuntimeContext that an ExecuTorch kernel has first."""
        parameters = self.parameters or ()
        has_context = parameters and any(word.endswith("RuntimeContext") for word in parameters[0])
        return parameters[1:] if has_context else parameters

    @property
    def is_prototype(self) -> bool:
        """Whether it certainly defines nothing. False for `A a(b);`, which may be a variable."""
        return self.kind is EntityKind.DECLARATION and not self.may_be_a_variable

    @property
    def may_be_a_variable(self) -> bool:
        """Whether it may define a variable. `A a(b);` does, if `b` is a value and not a type."""
        if self.parameters is None:
            return self.kind in (EntityKind.EXTERNAL, EntityKind.INTERNAL)
        return (
            self.kind in (EntityKind.DECLARATION, EntityKind.INTERNAL, EntityKind.EXTERNAL)
            and self.tokens[-1] == ")"
            and {"void", "extern", "template"}.isdisjoint(self.tokens[:2])
            and bool(self.parameters)
            and not any(map(_is_a_parameter, self.parameters))
        )

    @property
    def is_weak(self) -> bool:
        """Whether it is marked with the attribute `weak`, or with a macro such as `ET_WEAK`."""
        return any(token.strip("_").lower().split("_")[-1] == "weak" for token in self.head)


def _is_a_parameter(words: tuple[str, ...]) -> bool:
    """Whether the tokens must be a parameter, like `int` or `const A& a`, and not a value."""
    return (
        not words
        or words[0] in BUILT_IN_TYPES
        or words[0] in ("const", "...")
        or words[-1] in ("&", "*")
        or (len(words) > 1 and is_name(words[-1]) and (is_name(words[-2]) or words[-2] in "&*>"))
    )
