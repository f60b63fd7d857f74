"""Reads tags.yaml."""

import os

from codegen.diagnostics import Position, Report, fault
from codegen.readers.yaml_reader import read_yaml


def read_tags(path: str, report: Report) -> frozenset[str]:
    if not os.path.exists(path):
        hint = "it lists the tags that entries may use; give its path with --tags-path"
        raise fault("cannot read this file: it does not exist", Position(path), hint)
    document = read_yaml(path)
    report.extend(repeat.as_diagnostic("error") for repeat in document.repeated_keys)
    tags = set()
    for item in document.sequence(document.root, "a tags file"):
        with report.collecting():
            if not isinstance(item.value, dict) or "tag" not in item.value:
                raise document.mismatch(item, "an entry", "a mapping with the key 'tag'")
            tags.add(document.string(item.value["tag"], "'tag'"))
    return frozenset(tags)
