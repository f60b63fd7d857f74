"""Adds up the flash and the RAM of each owner in a linked program."""

import re
from collections.abc import Sequence
from typing import TypedDict

from codegen.explain.link_owners import KINDS, Owner, Owners
from codegen.formats.link_maps import Piece
from codegen.planning.plan import Plan

# By the words in a section's name. `size` counts the middle group as data: it is in flash and RAM.
_IN_RAM = r"[st]?bss|COMMON|noinit|heap|stack|relro_padding"
_IN_BOTH = r"[st]?datas?|got|dynamic|(pre)?init_array|fini_array|[cd]tors|tm_clone_table"
_IN_FLASH = (
    r"text|s?rodata|vectors?|init|fini|i?plt|eh_frame(_hdr)?|except_table|exidx|extab|interp|note"
    r"|hash|dynsym|dynstr|version|rel[ar]?|glue|veneer|v4_bx|sframe|freeres_fn"
)


class PartFacts(TypedDict):
    kind: str
    name: str
    flash: int
    ram: int
    other: int  # In sections whose names do not say which memory they are in.


class LinkFacts(TypedDict):
    flash: int
    ram: int
    parts: list[PartFacts]  # By kind, and then the largest first.
    other_sections: list[str]
    missing: list[str]  # The operators and layers of which the map has no function.


def link_facts(pieces: Sequence[Piece], plan: Plan) -> LinkFacts:
    owners, parts, other_sections = Owners(pieces, plan), dict[Owner, PartFacts](), set()
    for piece in pieces:
        kind, name = owner = owners.of(piece)
        part = parts.setdefault(owner, PartFacts(kind=kind, name=name, flash=0, ram=0, other=0))
        memories = _memories(piece.output_section) or _memories(piece.section)
        if memories := memories or ((True, False) if kind == "weights" else None):
            part["flash"] += piece.size * memories[0]
            part["ram"] += piece.size * memories[1]
        else:
            part["other"] += piece.size
            other_sections.add(piece.output_section)
    rows = sorted(parts.values(), key=lambda p: (KINDS.index(p["kind"]), -p["flash"], p["name"]))
    flash, ram = sum(each["flash"] for each in rows), sum(each["ram"] for each in rows)
    return LinkFacts(
        flash=flash,
        ram=ram,
        parts=rows,
        other_sections=sorted(other_sections),
        missing=owners.missing,
    )


def _memories(section: str) -> tuple[bool, bool] | None:
    """Returns whether a section takes flash and whether it takes RAM, by its first telling word."""
    words = rf"(?<![a-z])(?:({_IN_RAM})|({_IN_BOTH})|{_IN_FLASH})(?![a-z])"
    match = re.search(words, section, re.IGNORECASE)
    return match and (not match[1], bool(match[1] or match[2]))
