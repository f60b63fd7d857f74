"""`codegen.parse_native_yaml`, which is modelled on torchgen's function of that name."""

import os
from typing import NamedTuple

from codegen.diagnostics import Report
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.operators.schema_file import SchemaFile
from codegen.readers.entry_list import EntryList
from codegen.readers.tags import read_tags


class ParsedYaml(NamedTuple):
    native_functions: list[NativeFunction]
    backend_indices: dict[str, dict[OperatorName, str]]  # {dispatch key: {operator: kernel}}


def parse_native_yaml(
    path: str | os.PathLike[str],
    tags_yaml_path: str | os.PathLike[str] | None = None,
    *,
    tags_path: str | os.PathLike[str] | None = None,
) -> ParsedYaml:
    """Returns every function of a schema file, with the variants from `autogen` last.

    `tags_yaml_path` and `tags_path` are synonyms. The default is the tags.yaml beside `path`.
    Raises ValueError, listing every error with its position, for a bad file.
    """
    if tags_yaml_path and tags_path:
        raise TypeError("'tags_yaml_path' and 'tags_path' are one argument; give only one")
    tags = tags_yaml_path or tags_path or os.path.join(os.path.dirname(path), "tags.yaml")
    report = Report()
    file = SchemaFile(EntryList(os.fspath(path)), read_tags(os.fspath(tags), report), False)
    definitions = [file.definition(name) for name in file.names(None)]
    report.extend([*file.nameless_faults(), *(d for each in definitions for d in each.diagnostics)])
    report.raise_if_failed()
    functions = [each.operator.function for each in definitions if each.operator]
    indices: dict[str, dict[OperatorName, str]] = {}
    for function in functions:
        for row in function.dispatch:
            indices.setdefault(row.dispatch_key, {})[function.name] = row.kernel
    return ParsedYaml(functions, indices)
