"""A whole target, in as few lines as it takes."""

from pathlib import Path
from typing import NamedTuple

from codegen.model.function import NativeFunction
from codegen.operators.schema_index import SchemaIndex
from codegen.selection.requests import Selection, SelectionInput
from codegen.targets.protocol import CMakeSettings, Reason, Refusal, Target
from codegen.targets.source_file import SourceFile

from .spec import FACTOR, SKIP_LIST

HERE = Path(__file__).parent


class Counted(NamedTuple):
    function: NativeFunction
    count: int

    @property
    def operator(self):
        return self.function.name

    def callees(self):
        return []

    def stack(self):
        return []


class ToyTarget(Target):
    def __init__(self, options, report):
        super().__init__(options, report, SchemaIndex(options, report))

    def lower(self, selection):
        path = self.options.get(SKIP_LIST)
        skipped = Path(path).read_text().split() if path else []
        kept = [r for r in selection.requests if r.name.qualified not in skipped]
        return Selection.unite([SelectionInput.of("lowered", "list", kept)])

    def bind(self, operator, calls):
        schema = operator.function.func
        if schema.outs:
            return Refusal(Reason.REFUSED, "a toy has no outs")
        return Counted(operator.function, len(schema.arguments) * self.options.get(FACTOR))

    def files(self, build):
        rows, template = build.bindings, str(HERE / "counts.cpp.j2")
        return [SourceFile("counts.cpp", template, {"rows": rows}, {"counts": rows})]

    def cmake_settings(self, files, selected_later):
        return CMakeSettings(scripts=[HERE / "library.cmake"])
