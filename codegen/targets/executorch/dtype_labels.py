"""Generates selected_op_variants.h, which says which dtypes each dtype switch keeps.

A kernel passes a label, such as "add.out", to each of its ET_SWITCH_ macros. Only the label's stem
counts, which is the part before the dot, because kernels often use another overload's name.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from codegen.model.dtypes import KeptDtype, ScalarType
from codegen.model.schema import OperatorName
from codegen.targets.executorch.dtypes import Dtypes, as_set
from codegen.targets.source_file import SourceFile, support_files


class LabelUser(NamedTuple):
    """An operator, the dtypes that it needs, and the labels that its kernels may use."""

    name: OperatorName
    dtypes: tuple[KeptDtype, ...]
    extra_stems: Collection[str] = ()  # Stems that its kernels use, other than its own name.
    literals: Collection[str] = ()  # The string literals in its kernels' sources.

    @property
    def stems(self) -> set[str]:
        """The stems that the operator's own kernels are expected to use."""
        name = self.name
        stems = {name.name, name.name.strip("_"), name.plain, name.bare, *self.extra_stems}
        return {stem for stem in stems if not stem.startswith("aten::")}

    @property
    def literal_stems(self) -> set[str]:
        return {literal.partition(".")[0] for literal in self.literals}


class LabelTable(NamedTuple):
    by_stem: dict[str, Dtypes]  # Only the stems that keep fewer dtypes than `default`.
    # Any kernel might use an unlisted label, so such labels keep the dtypes of all the operators.
    default: Dtypes

    @property
    def prunes(self) -> bool:
        return bool(self.by_stem) or self.default is not None

    def kept_for(self, user: LabelUser) -> Dtypes:
        """Returns the dtypes that every switch of an operator's kernels keeps."""
        groups = [self.by_stem.get(stem) for stem in user.stems | user.literal_stems]
        limited = [group for group in (*groups, self.default) if group is not None]
        return frozenset.intersection(*limited) if limited else None


class _Mask(NamedTuple):
    bits: str  # A C++ literal with a bit for each dtype.
    names: str


def label_table(users: Collection[LabelUser]) -> LabelTable:
    """Gives each stem the dtypes of all the operators whose kernels may use it."""
    by_stem: dict[str, list[LabelUser]] = {}
    for user in users:
        for stem in user.stems:
            by_stem.setdefault(stem, []).append(user)
    for user in users:  # A kernel may call another operator's kernel, or share a helper with it.
        for stem in by_stem.keys() & user.literal_stems:
            by_stem[stem].append(user)
    default = _union(users)
    unions = ((stem, _union(group)) for stem, group in sorted(by_stem.items()))
    return LabelTable({stem: dtypes for stem, dtypes in unions if dtypes != default}, default)


def dtype_headers(table: LabelTable) -> list[SourceFile]:
    """Returns selected_op_variants.h, and the support header that applies it to kernels."""
    default = table.default
    context = {
        "labels": {stem: _mask(dtypes) for stem, dtypes in table.by_stem.items()},
        "others": _mask(default),
        "prunes": table.prunes,
        "dropped": [d.name for d in ScalarType if default is not None and d not in default],
    }
    name = "selected_op_variants.h"
    return [
        SourceFile(name, f"executorch/{name}.j2", context),
        *support_files("executorch", "DtypePruning.h"),
    ]


def _union(users: Iterable[LabelUser]) -> Dtypes:
    return as_set(kept for user in users for kept in user.dtypes)


def _mask(dtypes: Dtypes) -> _Mask:
    if dtypes is None:
        return _Mask("~0ULL", "all")
    names = ", ".join(dtype.name for dtype in sorted(dtypes)) or "none"
    return _Mask(hex(sum(1 << dtype for dtype in dtypes)), names)
