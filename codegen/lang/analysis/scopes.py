"""Finds where to declare each local variable: in the innermost block that has all its uses."""

from collections import Counter
from collections.abc import Iterator, Set

from codegen.lang import ir
from codegen.lang.ir.rewriting import with_blocks

Uses = Counter[ir.Var | ir.TensorVar]


class Scopes:
    """Serves a printer that visits the statements in order. `given` needs no declaration."""

    def __init__(self, body: ir.Block, given: Set[object] = frozenset()) -> None:
        self._counts: dict[int, Uses] = {}  # By the id of a statement or a block.
        self._uses = self._count(body)
        self.undeclared = {each for each in self._uses if _is_local(each) and each not in given}

    def _count(self, block: ir.Block) -> Uses:
        total = self._counts[id(block)] = Uses()
        for statement in block:
            own = self._counts[id(statement)] = ir.use_counts(
                [with_blocks(statement, lambda _: [])]
            )
            for inner in ir.blocks_of(statement):
                own.update(self._count(inner))
            total.update(own)
        return total

    def declared_at(self, statement: ir.Statement) -> Iterator[ir.Var | ir.TensorVar]:
        """Yields the variables and arrays to declare just before a statement of the body."""
        inner = [self._counts[id(each)] for each in ir.blocks_of(statement)]
        for variable in filter(self.undeclared.__contains__, self._counts[id(statement)]):
            if not any(each[variable] == self._uses[variable] for each in inner):
                self.undeclared.remove(variable)
                yield variable


def _is_local(each: ir.Var | ir.TensorVar) -> bool:
    return not each.is_fixed if isinstance(each, ir.Var) else each.storage == "local"
