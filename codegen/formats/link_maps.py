"""Reads the map that GNU ld or lld writes with `-Map`: which input put which bytes in a program."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from codegen.diagnostics import Position, fault

_GNU_START = re.compile(r"^Linker script and memory map\b", re.MULTILINE)
_LLD_HEADER = re.compile(r"^[ \t]*VMA +LMA +Size +Align +Out +In +Symbol *$", re.MULTILINE)
# A long name has its numbers on the next line.
_GNU_SECTION = re.compile(
    r"^( ?)([^\s*]\S*)\s+0x([0-9a-f]+)[ \t]+0x([0-9a-f]+)(?:[ \t]+(\S.*?))?[ \t]*$"
    r"|^ {16}0x[0-9a-f]+ {16}(\S.*?) *$",
    re.MULTILINE,
)
_LLD_LINE = re.compile(r"^ *([0-9a-f]+) +[0-9a-f]+ +([0-9a-f]+) +\d+ ( *)(\S.*?) *$", re.MULTILINE)
_LLD_INPUT = re.compile(r"(.*):\((.*?)(?:\+0x[0-9a-f]+)?\)")
_LLD_INDENT = 8
# What a program file has for tools, and a device never loads.
_NOT_LOADED = re.compile(
    r"\.(z?debug|comment|stab|(sym|str|shstr)tab|line$|gnu_debuglink|gnu\.build\.attributes"
    r"|llvm_addrsig|xt\.|xtensa\.info|note\.(GNU-stack|stapsdt)|\w+\.attributes)|/DISCARD/"
)


class Piece(NamedTuple):
    """An input section. Padding, and what the linker itself adds, has no file."""

    output_section: str
    section: str
    file: str  # An object, or `ARCHIVE(MEMBER)`.
    address: int
    size: int
    symbols: list[str]


class _Output(NamedTuple):
    name: str
    address: int
    size: int
    pieces: list[Piece]


def read_link_map(text: str, path: str) -> list[Piece]:
    """Returns pieces that add up to the size of each loaded section. Raises InputError."""
    if header := _LLD_HEADER.search(text):
        outputs = _lld_outputs(text, header.end())
        is_whole = any(each.name == ".shstrtab" for each in outputs)
    elif header := _GNU_START.search(text):
        outputs, is_whole = _gnu_outputs(text, header.end()), "\nOUTPUT(" in text
    else:
        hint = "link with -Wl,-Map=FILE, and with LC_ALL=C if the linker's messages are translated"
        raise fault("this is not a map from GNU ld or lld", Position(path), hint)
    if not is_whole:
        position = Position(path, text.rstrip().count("\n") + 1)
        raise fault("this map ends too early", position, "the link may have failed")
    loaded = (each for each in outputs if each.size and not _NOT_LOADED.match(each.name))
    return [piece for each in loaded for piece in _adding_up(each)]


def _gnu_outputs(text: str, start: int) -> list[_Output]:
    outputs: list[_Output] = []
    for match in _GNU_SECTION.finditer(text, start):
        is_input, name, address, size, file, symbol = match.groups("")
        if symbol:
            for piece in outputs[-1].pieces[-1:] if outputs else ():
                piece.symbols.append(symbol)
        elif not is_input:
            outputs.append(_Output(name, int(address, 16), int(size, 16), []))
        elif outputs and file:
            piece = Piece(outputs[-1].name, name, file, int(address, 16), int(size, 16), [])
            outputs[-1].pieces.append(piece)
    return outputs


def _lld_outputs(text: str, start: int) -> list[_Output]:
    outputs: list[_Output] = []
    for address, size, indent, rest in _LLD_LINE.findall(text, start):
        place = int(address, 16), int(size, 16)
        if not indent:
            if " = " not in rest:  # An assignment of the linker script.
                outputs.append(_Output(rest, *place, []))
        elif not outputs:
            continue
        elif len(indent) > _LLD_INDENT:
            for piece in outputs[-1].pieces[-1:]:
                piece.symbols.append(rest)
        elif match := _LLD_INPUT.fullmatch(rest):
            file = "" if match[1] == "<internal>" else match[1]
            outputs[-1].pieces.append(Piece(outputs[-1].name, match[2], file, *place, []))
    return outputs


def _adding_up(output: _Output) -> Iterator[Piece]:
    """GNU ld lists merged strings with the size that they had before, so its pieces can overlap."""
    end, left = output.address + output.size, output.size
    for piece in sorted(output.pieces, key=lambda piece: piece.address)[::-1]:
        size = min(piece.size, end - piece.address)
        if size > 0 and piece.address >= output.address:
            yield piece._replace(size=size)
            end, left = piece.address, left - size
    if left:
        yield Piece(output.name, "", "", output.address, left, [])
