"""Finds and opens the native_functions.yaml and tags.yaml that a run reads."""

import os
from functools import cached_property

from codegen.diagnostics import Position, Report, fault, quoted
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.operators.schema_file import SchemaFile
from codegen.options import Options, SchemaFlags
from codegen.readers.entry_list import EntryList
from codegen.readers.tags import read_tags
from codegen.resources import data_folder, installed_package
from codegen.selection.spellings import suggestion

_IN_PYTORCH_CHECKOUT = os.path.join("aten", "src", "ATen")
_WHERE_SCHEMAS_ARE = (
    "with the Python that exported the model as PYTHON, pass: "
    '''-s "$(PYTHON -c 'import torchgen; print(torchgen.__path__[0])')/packaged/ATen"''',
    "or pass -s PYTORCH/aten/src/ATen for a checkout of PyTorch, or run: pip install torch",
    "in CMake, give that folder to SOURCE_PATH",
)


class AtenSchemas:
    """PyTorch's own operators. A run that needs none of them does not look for the files."""

    def __init__(self, options: Options, report: Report) -> None:
        self.files_read: list[str] = []
        self._options = options
        self._report = report

    @cached_property
    def file(self) -> SchemaFile | None:
        """The schema file. If it cannot be read, this reports an error and is None."""
        with self._report.collecting():
            functions, tags = _find_files(self._options.schemas, self._report)
            self.files_read += [functions, tags]
            return SchemaFile(EntryList(functions), read_tags(tags, self._report), is_custom=False)
        return None

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        return self.file.names([name]) if name.namespace == "aten" and self.file else []

    def function(self, name: OperatorName) -> NativeFunction | None:
        """Returns the function of this name, or None if its entry is missing or invalid."""
        operator = (
            name in self.overloads(name) and self.file and self.file.definition(name).operator
        )
        return operator.function if operator else None

    def borrow(self, name: OperatorName, place: Position, report: Report) -> NativeFunction | None:
        """Returns the ATen function that a kernel file's `op:` names, or reports why it cannot."""
        if self.file is None:
            return None
        overloads = self.file.names([name])
        if name in overloads:
            operator, diagnostics = self.file.definition(name)
            report.extend(diagnostics)
            return operator and operator.function
        if not has_real_schemas(self._options.schemas):
            # The same message for every entry, so that it is shown once.
            message = (
                "the entries with 'op' need PyTorch's schemas, and torch is not installed here"
            )
            report.error(message, Position(place.file), *_WHERE_SCHEMAS_ARE)
            return None
        report.add(
            self._options.unsupported_severity,
            f"'op' names the unknown operator {quoted(name.qualified)}",
            place,
            suggestion(name, overloads, self.file.bare_names()),
            f"searched {self.file.path}; an operator of your own needs 'func'",
        )
        return None


def has_real_schemas(flags: SchemaFlags) -> bool:
    """Whether a run would read PyTorch's schemas, and not aten-codegen's own small sample."""
    is_named = flags.source_path is not None or bool(flags.aten_yaml_path)
    return is_named or os.path.isdir(_IN_PYTORCH_CHECKOUT) or bool(installed_schemas())


def installed_schemas() -> str | None:
    """Returns the folder of the installed torch's schemas, if there is one."""
    torchgen = installed_package("torchgen")
    folder = torchgen and torchgen / "packaged" / "ATen"
    return str(folder) if folder and folder.is_dir() else None


def _find_files(flags: SchemaFlags, report: Report) -> tuple[str, str]:
    """Returns the paths of the schema file and of tags.yaml, which by default is beside it."""
    functions = flags.aten_yaml_path or os.path.join(
        _folder(flags.source_path, report), "native", "native_functions.yaml"
    )
    return functions, flags.tags_path or os.path.join(os.path.dirname(functions), "tags.yaml")


def _folder(source_path: str | None, report: Report) -> str:
    if source_path is None:
        return _default_folder(report)
    if not os.path.isdir(source_path):
        problem = "is not a folder" if os.path.exists(source_path) else "does not exist"
        hint = "-s takes the folder that holds native/native_functions.yaml and native/tags.yaml"
        raise fault(f"the source folder {problem}", Position(source_path), hint)
    if os.path.isfile(os.path.join(source_path, "native_functions.yaml")):
        hint = "give the folder above it, or name the file with --aten-yaml-path"
        raise fault("-s must name the parent folder of native/", Position(source_path), hint)
    inside = os.path.join(source_path, _IN_PYTORCH_CHECKOUT)
    if os.path.isdir(inside) and not os.path.isdir(os.path.join(source_path, "native")):
        raise fault(
            "-s must name the parent folder of native/", Position(source_path), f"pass {inside}"
        )
    return source_path


def _default_folder(report: Report) -> str:
    if os.path.isdir(_IN_PYTORCH_CHECKOUT):
        return _IN_PYTORCH_CHECKOUT
    if packaged := installed_schemas():
        report.add("note", f"reading the installed torch's schemas, from {packaged}")
        return packaged
    hint = "for all of PyTorch's schemas, install torch or pass -s"
    report.add("note", "reading aten-codegen's own small sample of schemas", None, hint)
    return str(data_folder("yaml"))
