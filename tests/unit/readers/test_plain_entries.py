"""The quick reader of plain entries gives libyaml's tree, with its positions, or declines."""

import random
import re

from codegen.readers.plain_entries import read_plain_entry
from codegen.readers.yaml_reader import parse_yaml
from tests.support.environment import SAMPLE

ENTRIES = re.findall(
    r"(?m)^- .*\n(?:(?!- ).*\n)*", (SAMPLE / "native/native_functions.yaml").read_text()
)
PIECES = [
    *" \n\t#:,[]{}-'\"&*!|>%@`?~é\\\x7f",
    ": ",
    " #",
    "::",
    "\n  ",
    "\n    ",
    "null",
    "a",
    "  tags: x\n",
]


def described(node):
    value = node.value
    if isinstance(value, dict):
        value = [(k, each.key_line, each.key_column, described(each)) for k, each in value.items()]
    elif isinstance(value, list):
        value = [described(item) for item in value]
    return node.line, node.column, value


def is_plain(text):
    """Also compares the two readers, if the quick one takes the text."""
    node = read_plain_entry(text, 3)
    if node:
        document = parse_yaml("\n\n" + text, "f")
        assert [described(node)] == described(document.root)[2], text
        assert not document.repeated_keys, text
    return bool(node)


def test_most_entries_are_plain():
    assert sum(map(is_plain, ENTRIES)) > 0.8 * len(ENTRIES)


def test_mutated_entries():
    rng, taken = random.Random(0), 0
    for _ in range(20_000):
        text = rng.choice(ENTRIES)
        for _ in range(rng.randint(1, 3)):
            boundaries = [m.start() for m in re.finditer(r"\b|$|^", text, re.M) if m.start() > 7]
            at = rng.choice(boundaries)
            text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 0, 1, 2, 9]) :]
        # EntryList starts a new entry at each unindented line.
        taken += not re.search(r"\n[^ \n#]", text) and is_plain(text)
    assert taken > 2000
