"""Finds and searches the files that a link command reads."""

import mmap
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

_BINARY = re.compile(r"\.(o|obj|a|lib|dylib|so(\.\d+)*)$")


def words_of(command: Sequence[str]) -> list[str]:
    """Returns the command's words, with each `@file` replaced by the words in that file."""
    words: list[str] = []
    for word in command:
        if word.startswith("@") and Path(word[1:]).is_file():
            words += shlex.split(Path(word[1:]).read_text(encoding="utf-8").replace("\\", "/"))
        else:
            words.append(word)
    return words


def inputs_of(words: Sequence[str]) -> Iterator[Path]:
    """Yields the objects and libraries, except system libraries, which register no kernels."""
    parts = [part for word in words for part in re.split(r",|(?<=WHOLEARCHIVE):", word)]
    pairs = list(zip(["", *parts], parts, strict=False))
    folders = [b if a == "-L" else b[2:] for a, b in pairs if "-L" in (a, b[:2])]
    for before, word in pairs:
        names = [word] if _BINARY.search(word) and before != "-o" else []
        if word.startswith("-l"):
            files = [word[3:]] if word[2:3] == ":" else [f"lib{word[2:]}.{s}" for s in ("a", "so")]
            names = [f"{folder}/{file}" for folder in folders for file in files]
        yield from (Path(name).resolve() for name in names if Path(name).is_file())


def may_contain(path: Path, text: bytes) -> bool:
    if path.stat().st_size == 0:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(text) >= 0 or data[:7] == b"!<thin>"  # A thin archive only lists files.
