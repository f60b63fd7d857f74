"""Finds where to declare each local variable: in the innermost block that has all its uses."""

from collections.abc import Iterator, Set

from codegen.lang import ir


class Scopes:
    """Serves a printer that visits the statements in order. `given` needs no declaration."""

    def __init__(self, body: ir.Block, given: Set[object] = frozenset()) -> None:
        self._uses = ir.use_counts(body)
        self.undeclared = {each for each in self._uses if _is_local(each) and each not in given}

    def declared_at(self, statement: ir.Statement) -> Iterator[ir.Var | ir.TensorVar]:
        """Yields the variables and arrays to declare just before a statement."""
        inner = [ir.use_counts(each) for each in ir.blocks_of(statement)]
        for variable in ir.use_counts([statement]):
            is_inner = any(each[variable] == self._uses[variable] for each in inner)
            if variable in self.undeclared and not is_inner:
                self.undeclared.remove(variable)
                yield variable


def _is_local(each: ir.Var | ir.TensorVar) -> bool:
    return not each.is_fixed if isinstance(each, ir.Var) else each.storage == "local"
