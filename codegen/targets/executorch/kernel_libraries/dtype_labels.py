"""Turns the dtypes of operators into those of the labels that kernels ask under.

A label is a string in a kernel's source, such as "add.out". Only its stem counts, which is what
stands before the dot: kernels often name another overload.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from codegen.model.dtypes import KeptDtype, ScalarType
from codegen.model.schema import OperatorName

Dtypes = frozenset[ScalarType] | None  # None for all, also those of later releases.


class LabelUser(NamedTuple):
    """An operator whose kernels switch on dtypes."""

    name: OperatorName
    dtypes: tuple[KeptDtype, ...]
    borrowed: Collection[str] = ()  # Stems that its kernels are known to use.
    literals: Collection[str] = ()  # The strings in its kernels' sources.


class LabelTable(NamedTuple):
    by_stem: dict[str, Dtypes]  # Only those that have fewer than `others`.
    others: Dtypes  # An unknown label may belong to any kernel, so it gets the dtypes of all.

    @property
    def prunes(self) -> bool:
        return bool(self.by_stem) or self.others is not None

    def dtypes_of(self, label: str) -> Dtypes:
        return self.by_stem.get(label.partition(".")[0], self.others)


def label_table(users: Collection[LabelUser]) -> LabelTable:
    by_stem: dict[str, list[LabelUser]] = {}
    for user in users:
        name = user.name
        for stem in {name.name, name.name.strip("_"), name.plain, name.bare, *user.borrowed}:
            if not stem.startswith("aten::"):
                by_stem.setdefault(stem, []).append(user)
    for user in users:  # A kernel may call another operator's, or share a helper with it.
        for stem in by_stem.keys() & {literal.partition(".")[0] for literal in user.literals}:
            by_stem[stem].append(user)
    others = _united(users)
    narrower = ((stem, _united(group)) for stem, group in sorted(by_stem.items()))
    return LabelTable({stem: dtypes for stem, dtypes in narrower if dtypes != others}, others)


def _united(users: Iterable[LabelUser]) -> Dtypes:
    dtypes = [kept.dtype for user in users for kept in user.dtypes]
    return None if None in dtypes else frozenset(d for d in dtypes if d is not None)
