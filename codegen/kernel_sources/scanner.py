"""Finds what a C++ file declares and defines at namespace scope. It does not parse bodies."""

from collections.abc import Mapping, Sequence

from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.lexing import CppMacro, Token, is_name
from codegen.kernel_sources.tokens import expanded, group_end, outermost, split_at_commas

_MAX_EXPANSIONS = 10_000  # Stops macros that expand to each other for ever.
_MAX_EXPANSION_LENGTH = 100_000  # In tokens.
_CLASS_KEYS = {"struct", "class", "union", "enum"}
_ALIASING = {"using", "typedef", "namespace"}
_PRAGMAS = ("_Pragma", "__pragma")
# Keywords that are followed by parentheses, but are never the name of a function.
_NOT_NAMES = {
    *("__attribute__", "__declspec", "alignas", "decltype", "noexcept", "throw", "requires"),
    *("static_assert", *_PRAGMAS, "asm", "__asm__"),
}
_STARTS_AN_EXPRESSION = {"&", "-", "[", "{", "(", "new", "nullptr", "true", "false", "sizeof"}
_C_LINKAGE = ("",)  # The scope that `extern "C" {` opens.
_NOT_EXTERNAL = {"static", "inline", "constexpr", "consteval"}


class Scanner:
    def __init__(self, tokens: Sequence[Token], macros: Mapping[str, CppMacro]) -> None:
        self._tokens, self._macros = list(tokens), macros
        self._at = 0
        self._scopes: list[tuple[str, ...] | None] = []  # None for an unnamed namespace.
        self._expansions = 0
        self._found: list[Entity] = []

    def scan(self) -> list[Entity]:
        while self._at < len(self._tokens):
            token = self._tokens[self._at]
            if token in ("}", ";"):
                self._at += 1
                if token == "}" and self._scopes:
                    self._scopes.pop()
            elif token in _PRAGMAS and self._tokens[self._at + 1 : self._at + 2] == ["("]:
                self._at = group_end(self._tokens, self._at + 1)
            elif not (self._expand(self._at) or self._open_scope() or self._unknown_macro()):
                self._statement()
        return self._found

    def _add(
        self,
        kind: EntityKind,
        names: Sequence[str],
        tokens: Sequence[Token],
        parameters: Sequence[Token] | None = None,
    ) -> None:
        scope = [name for names in self._scopes for name in names or () if name]
        # `void a::b::f()` may be written inside namespace `a`, which must not count twice.
        overlap = next((i for i, name in enumerate(scope) if names[1:] and name == names[0]), None)
        split = None
        if parameters is not None:
            parts = split_at_commas(parameters, has_templates=True)
            split = tuple(tuple(part) for part in parts if part != ["void"])
        path = (*scope[:overlap], *names)
        is_linked = kind in (EntityKind.EXTERNAL, EntityKind.DECLARATION)
        if is_linked and None in self._scopes:
            kind = EntityKind.INTERNAL
        elif is_linked and (_C_LINKAGE in self._scopes or '"C"' in tokens[:2]):
            path = path[-1:]  # A C symbol has no namespace.
        self._found.append(Entity(kind, path, split, tuple(tokens), tokens[0].line))

    def _expand(self, at: int) -> bool:
        """Expands the token at `at` if it calls a known macro, and returns whether it did."""
        tokens, end = self._tokens, at + 1
        macro = self._macros.get(tokens[at])
        if macro is None or tokens[at] in macro.body or self._expansions > _MAX_EXPANSIONS:
            return False
        if macro.parameters is not None:
            if tokens[end : end + 1] != ["("]:
                return False
            end = group_end(tokens, end)
        arguments = split_at_commas(tokens[at + 2 : end - 1], has_templates=False)
        body = expanded(macro, arguments, tokens[at].line, self._macros)
        self._expansions += 1 + len(body) // 100  # A long expansion counts as several.
        tokens[at:end] = body[:_MAX_EXPANSION_LENGTH]
        return True

    def _open_scope(self) -> bool:
        """Enters a namespace or `extern` block if one starts here, and returns whether it did."""
        tokens, at = self._tokens, self._at
        if tokens[at] == "extern" and tokens[at + 2 : at + 3] == ["{"]:
            self._scopes.append(_C_LINKAGE if tokens[at + 1] == '"C"' else ())
            self._at += 3
            return True
        is_inline = tokens[at] == "inline"
        keyword = at + 1 if is_inline else at
        if tokens[keyword : keyword + 1] != ["namespace"]:
            return False
        start = end = keyword + 1
        while end < len(tokens) and tokens[end] not in ("{", "=", ";"):
            if not self._expand(end):
                end += 1
        if tokens[end : end + 1] != ["{"]:
            return False
        names = tuple(filter(is_name, tokens[start:end]))
        self._scopes.append((() if is_inline else names) if names else None)
        self._at = end + 1
        return True

    def _unknown_macro(self) -> bool:
        """Reads `NAME(...)` and any body after it, if that starts here. Returns whether it did."""
        tokens, at = self._tokens, self._at
        if not (tokens[at].isupper() and tokens[at + 1 : at + 2] == ["("]):
            return False
        end = group_end(tokens, at + 1)
        if tokens[end : end + 1] == ["{"]:
            end = group_end(tokens, end)
        self._add(EntityKind.UNKNOWN_MACRO, tokens[at + 2 : at + 3] or [""], tokens[at:end])
        self._at = end
        return True

    def _statement(self) -> None:
        tokens, start = self._tokens, self._at
        head: list[Token] = []  # The tokens outside brackets, up to and including the name.
        parameters: list[Token] | None = None
        at, angles = start, 0
        is_past_name = has_body = has_initialisers = is_assigned = is_function = False
        while at < len(tokens) and tokens[at] not in (";", "}"):
            if not is_past_name and self._expand(at):
                continue
            token, previous = tokens[at], tokens[at - 1] if at > start else ""
            end = group_end(tokens, at) if token in ("(", "[", "{") else at + 1
            if token == "{" and not angles:
                has_body = is_past_name = True
                is_member = has_initialisers and (is_name(previous) or previous == ">")
                if parameters is not None and not is_assigned and not is_member:
                    at, is_function = end, True
                    break
            elif is_past_name:
                has_initialisers |= token == ":"
                is_assigned |= token == "="
            elif token == "operator":
                head.append(token)
                at = next((i for i in range(at + 2, len(tokens)) if tokens[i] == "("), len(tokens))
                continue
            elif token in ("<", ">"):
                angles = max(0, angles + (1 if token == "<" else -1))
            elif token == "(" and not angles and head and previous not in _NOT_NAMES:
                if tokens[at + 1 : at + 2] == ["*"] and tokens[at + 3 : at + 4] == ["("]:
                    head.append(tokens[at + 2])  # A function that returns a function pointer.
                    parameters = tokens[at + 4 : group_end(tokens, at + 3) - 1]
                elif tokens[at + 1 : at + 2] == ["*"]:  # A pointer to a function.
                    head += filter(is_name, tokens[at:end])
                else:
                    parameters = tokens[at + 1 : end - 1]
                is_past_name = True
            elif token in ("=", ":", ",") and not angles:
                is_past_name, is_assigned = True, token == "="
            elif not angles and token not in _NOT_NAMES and token not in ("(", "["):
                head.append(token)
            at = end
        self._at = max(at, start + 1)
        statement = tokens[start : self._at]
        if is_function or not _ALIASING.isdisjoint(head) or "operator" in head:
            self._classify(head, parameters, statement, has_body or is_assigned)
        else:
            self._declarators(head, parameters, statement)

    def _declarators(
        self, head: list[Token], parameters: list[Token] | None, tokens: list[Token]
    ) -> None:
        """Adds each name of a statement such as `extern int a, b` or `struct A {} a`."""
        specifiers = head[:-1]
        if (
            parameters is None
            and "{" in tokens
            and (_is_class([*head], [*head[-1:]]) or _CLASS_KEYS.intersection(head[-1:]))
        ):
            self._classify(head, None, tokens, is_defined=True)
            body_end = group_end(tokens, tokens.index(Token("{")))
            others = split_at_commas(tokens[body_end:], has_templates=True)
            specifiers = [*(word for word in head if word not in _CLASS_KEYS), Token("auto")]
        else:
            first, *others = split_at_commas(tokens, has_templates=True)
            self._declarator(head, parameters, first, tokens)
        for part in others:
            name = next((t for t in part if is_name(t) and t not in ("const", *_NOT_NAMES)), None)
            if name and part[0] not in _NOT_NAMES:
                after = part[part.index(name) + 1 :]
                own = after[1 : group_end(after, 0) - 1] if after[:1] == ["("] else None
                self._declarator([*specifiers, name], own, part, tokens)

    def _declarator(
        self,
        head: list[Token],
        parameters: list[Token] | None,
        part: list[Token],
        tokens: list[Token],
    ) -> None:
        if parameters and _are_values(parameters):  # As in `std::vector<int> table(256)`.
            self._classify(head, None, tokens, is_defined=True)
        else:
            outside = {part[at] for at in outermost(part, has_templates=True)}
            self._classify(head, parameters, tokens, is_defined="=" in outside or "{" in outside)

    def _classify(
        self,
        head: list[Token],
        parameters: list[Token] | None,
        tokens: list[Token],
        is_defined: bool,
    ) -> None:
        """Decides the kind and qualified name of a declarator, and adds it as an entity."""
        words: list[str] = [token for token in head if token not in ("final", "~")]
        names = words[-1:]
        before = words[:-1]
        while len(before) > 1 and before[-1] == "::" and is_name(before[-2]):
            names.insert(0, before[-2])
            del before[-2:]
        is_template = tokens[0] == "template" and tokens[1:3] != ["<", ">"]
        is_extern = tokens[0] == "extern"
        if words[:2] == ["using", "namespace"]:
            self._add(EntityKind.USING_DIRECTIVE, [""], tokens)
        elif not _ALIASING.isdisjoint(words):
            # In `typedef struct {...} name`, the name follows the body.
            name = tokens[-1] if "typedef" in words and is_defined else words[-1]
            self._add(EntityKind.ALIAS, [name], tokens)
        elif len(words) < 2 or not is_name(names[-1]):
            self._add(EntityKind.OTHER, [""], tokens)
        elif "template" in tokens[:2] and "<" not in tokens[1 : 3 if is_extern else 2]:
            # An explicit instantiation, or its `extern` declaration.
            kind = EntityKind.DECLARATION if is_extern else EntityKind.EXTERNAL
            self._add(kind, names, tokens, parameters)
        elif parameters is None and _is_class(words, names):
            self._add(EntityKind.TYPE if is_defined else EntityKind.OTHER, names, tokens)
        elif is_template or not _NOT_EXTERNAL.isdisjoint(words):
            is_elsewhere = is_template and not is_defined and parameters is not None
            kind = EntityKind.DECLARATION if is_elsewhere else EntityKind.INTERNAL
            self._add(kind, names, tokens, parameters)
        elif not (is_defined or names[1:]) and (parameters is not None or "extern" in words):
            self._add(EntityKind.DECLARATION, names, tokens, parameters)
        else:
            self._add(EntityKind.EXTERNAL, names, tokens, parameters)


def _are_values(parameters: list[Token]) -> bool:
    """Whether the tokens in parentheses must be a constructor's arguments, and not parameters."""
    return any(
        part[0][0].isdigit()
        or part[0][-1] in "\"'"
        or (part[0] in _STARTS_AN_EXPRESSION and part[:2] != ["[", "["])
        for part in split_at_commas(parameters, has_templates=True)
        if part
    )


def _is_class(words: list[str], names: list[str]) -> bool:
    """Whether the words declare a class, like `struct API A` and unlike `struct A variable`."""
    between = words[: 1 - 2 * len(names)]
    while between and between[-1].isupper():
        between.pop()
    return bool(between) and between[-1] in _CLASS_KEYS
