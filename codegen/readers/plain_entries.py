"""Reads the schema entries that use only the plainest YAML, much faster than libyaml does.

Any other entry is left to libyaml. Nearly all of PyTorch's entries are plain, like this one:

    - func: add.Tensor(Tensor self, Tensor other) -> Tensor
      dispatch:
        CPU, CUDA: add  # A comment.
      tags: [core, pointwise]
"""

import re

from codegen.readers.document import Node

_TEXT = r"[A-Za-z_][ -\"$-9;-~]*(?:::\w[ -\"$-9;-~]*)*"  # ASCII without `#` or a single `:`.
_VALUE = rf" ({_TEXT}|\[\w+(?:, \w+)*\])|(?=\n    \w)"  # Text, a list of words, or a mapping below.
_COMMENT = r"(?<![^ \n])#[ -~]*"
_LINE = re.compile(rf"(?am)^(?:(- |  |    )(\w+(?:, \w+)*):(?:{_VALUE}))? *(?:{_COMMENT}|)\n")
_LONGEST_KEY = 1024  # YAML's limit on a key's length. Longer entries are left to libyaml.


def read_plain_entry(text: str, first_line: int) -> Node | None:
    """Returns the tree that libyaml would give for one entry, or None if the entry is not plain."""
    if len(text) > _LONGEST_KEY or "null" in text.lower() or not text.endswith("\n"):
        return None
    lines = _LINE.findall(text)
    if len(lines) < text.count("\n"):
        return None
    keys: dict[str, Node] = {}
    nested: dict[str, Node] | None = None  # The open nested mapping, as under `dispatch:`.
    for number, (indent, key, value) in enumerate(lines, first_line):
        if not key:  # A blank line or a comment.
            continue
        if len(indent) == 2:
            mapping, nested = keys, None
        elif nested is not None and value:
            mapping = nested
        else:
            return None
        if key in mapping:
            return None
        column = len(indent) + len(key) + 3
        if not value:
            node = Node(nested := {}, number + 1, 5)
        elif value[0] == "[":
            words = [Node(w[0], number, column + w.start()) for w in re.finditer(r"\w+", value)]
            node = Node(words, number, column)
        else:
            node = Node(value.rstrip(), number, column)
        node.key_line, node.key_column = number, len(indent) + 1
        mapping[key] = node
    return Node(keys, first_line, 3)
