"""Finds out whether a kernel passes its KernelRuntimeContext to code outside the scanned sources.

Code that has the context can allocate temporary memory or call any other kernel. Here, a use of the
context is "safe" if it only calls `_KNOWN_MEMBERS`, or passes it to code that uses it safely.
"""

from collections.abc import Sequence

from codegen.kernel_sources.definitions import CppDefinition, DefinitionFinder
from codegen.kernel_sources.entities import BUILT_IN_TYPES, Entity, EntityKind
from codegen.kernel_sources.lexing import is_name
from codegen.kernel_sources.tree import CppFile

_KNOWN_MEMBERS = ("allocate_temp", "fail", "failure_state", "internal_event_tracer")
_HARMLESS_MACROS = ("ET_KERNEL_CHECK", "ET_SWITCH_", "ET_INTERNAL_SWITCH")  # They only call `fail`.
_MAX_DEPTH = 100  # Calls and macros that nest deeper than this count as unsafe.


class ContextFlow:
    def __init__(self, kernel: CppDefinition, finder: DefinitionFinder) -> None:
        self._kernel, self._finder = kernel, finder
        self._seen: set[object] = set()

    def escapes(self) -> bool:
        """Whether the kernel's context may reach code that was not scanned."""
        return not self._is_safe_in_function(self._kernel.entity, 0, self._kernel.file, 0)

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _is_safe_in_function(self, entity: Entity, index: int, source: CppFile, depth: int) -> bool:
        """Whether the function uses its parameter number `index` safely."""
        if entity.parameters is None or any("..." in p for p in entity.parameters[: index + 1]):
            return False
        takes_no_context = index >= len(entity.parameters) or not BUILT_IN_TYPES.isdisjoint(
            entity.parameters[index][:2]
        )
        if takes_no_context or not self._is_new(entity, index, source):
            return True  # This overload cannot take the context, or was visited already.
        if not entity.has_body:
            visible = source.visible(entity.name)
            header = next((file for other, file in visible if other == entity), source)
            found = self._finder.of_declaration(entity, header)
            is_here = any(other.path == entity.path and other.has_body for other, _ in visible)
            return bool(found or is_here) and all(
                self._is_safe_in_function(each.entity, index, each.file, depth) for each in found
            )
        parameter = entity.parameters[index]
        # An attribute may follow the name, so any word after the `&` may be the name.
        start = max((i for i, word in enumerate(parameter) if word in ("&", "*")), default=-1) + 1
        body = entity.tokens[len(entity.head) :]
        names = filter(is_name, parameter[start:])
        return all(self._is_safe_in(body, name, source, depth + 1) for name in names)

    def _is_safe_in(self, code: Sequence[str], name: str, source: CppFile, depth: int) -> bool:
        if depth > _MAX_DEPTH:
            return False
        for at, token in enumerate(code):
            if token == name and not self._is_safe_at(code, at, source, depth):
                return False
            if token not in source.macros:
                continue
            # A macro's body may use the variable without taking it as an argument.
            for file in source.with_headers:
                macro = file.lexed.macros.get(token)
                if not macro or name in (macro.parameters or ()):
                    continue
                body, is_new = file.lexed.macro_words[token], self._is_new(token, name, file)
                if is_new and not self._is_safe_in(body, name, source, depth + 1):
                    return False
        return True

    def _is_safe_at(self, code: Sequence[str], at: int, source: CppFile, depth: int) -> bool:
        before, after = ["", "", "", *code[max(0, at - 3) : at]], [*code[at + 1 : at + 3], "", ""]
        if after[0] in (".", "->"):
            return after[1] in _KNOWN_MEMBERS
        if before[-3:] == ["(", "void", ")"]:
            return True
        opening, index = _enclosing_bracket(code, at)
        if opening >= 0 and code[opening] == "[":  # A lambda's capture list.
            return before[-1] == "&" and before[-2] in ("[", ",")
        is_an_argument = before[-1] in ("(", ",") and after[0] in (",", ")")
        if not (is_an_argument and opening > 0 and code[opening] == "("):
            return False
        return self._is_safe_in_call(_callee(code, opening), index, source, depth)

    def _is_safe_in_call(
        self, called: tuple[str, ...], index: int, source: CppFile, depth: int
    ) -> bool:
        """Whether the function or macro named `called` uses its argument `index` safely."""
        callee = called[-1]
        if callee.startswith(_HARMLESS_MACROS):
            return True
        if macro := source.macros.get(callee):
            name = (*(macro.parameters or ())[index:], "...")[0]
            bodies = (file.lexed.macro_words.get(callee, ()) for file in source.with_headers)
            return name != "..." and (
                not self._is_new(callee, index, source)
                or all(self._is_safe_in(body, name, source, depth + 1) for body in bodies)
            )
        found = [entity for entity, _ in source.visible(callee) if entity.name == callee]
        functions = [entity for entity in found if entity.kind is not EntityKind.ALIAS]
        names = [called]
        # The call is unsafe if a `using a::f` brings in a function that was not scanned.
        for alias in (entity for entity in found if entity.kind is EntityKind.ALIAS):
            named = tuple(filter(is_name, alias.tokens[1:]))
            if not any(_ends_with(each, named) for each in functions):
                return False
            if _ends_with(alias, called):
                names.append(named)
        found = [each for each in functions if any(_ends_with(each, name) for name in names)]
        if found == [self._kernel.entity]:
            return False  # Kernels do not recurse, so this calls an overload that was not scanned.
        takes_it = any(len(entity.parameters or ()) > index for entity in found)
        return takes_it and all(
            self._is_safe_in_function(entity, index, source, depth) for entity in found
        )


def _enclosing_bracket(code: Sequence[str], at: int) -> tuple[int, int]:
    """Returns the enclosing opening bracket's index (or -1), and how many items precede `at`."""
    depth = commas = angles = 0
    for index in reversed(range(at)):
        token = code[index]
        depth += (token in (")", "]", "}")) - (token in ("(", "[", "{"))
        if depth < 0:
            return index, commas
        if depth == 0:
            angles = max(0, angles + (token == ">") - (token == "<"))
            if token == "," and angles:  # Ambiguous: the comma may be inside `<...>`.
                break
            commas += token == ","
    return -1, 0


def _callee(code: Sequence[str], opening: int) -> tuple[str, ...]:
    """Returns the qualified name of the free function or macro before the `(` at `opening`."""
    at, angles = opening - 1, 0
    while at > 0 and (angles or code[at] == ">"):
        angles += (code[at] == ">") - (code[at] == "<")
        at -= 1
    names = [code[at]]
    while at > 1 and code[at - 1] == "::" and code[at - 2] != "return" and is_name(code[at - 2]):
        at -= 2
        names.insert(0, code[at])
    return ("",) if at > 0 and code[at - 1] in (".", "->") else tuple(names)


def _ends_with(entity: Entity, names: tuple[str, ...]) -> bool:
    return entity.path[-len(names) :] == names
