"""The messages about a model that the direct target and the C target have in common."""

from codegen.diagnostics import Position, Report, Severity, listed, quoted
from codegen.graph.lifting.lifter import LiftedProgram
from codegen.graph.lifting.sharing import duplicated_buffer_names
from codegen.graph.refusals import CannotCompile

SHARING_HINT = "to share it, export with share_mutable_buffers=True"


class Blockers(Report):
    """The errors that keep a target from compiling its models, even with --no-strict."""

    def __init__(self) -> None:
        super().__init__()
        self.refusals: dict[str, str] = {}  # Why each refused model was, by its path.

    def refuse(self, path: str, refusal: CannotCompile) -> None:
        self.refusals[path] = refusal.text
        self.error(f"this model cannot be compiled: {refusal.text}", Position(path), refusal.hint)


def report_duplicated_buffers(
    path: str, lifted: LiftedProgram, report: Report, severity: Severity
) -> bool:
    """Names the buffers that several methods each have a copy of. Returns whether there are any."""
    if names := duplicated_buffer_names(lifted.program, lifted.sharing):
        message = f"each method has its own copy of the buffer {listed(map(quoted, names))}"
        report.add(severity, message, Position(path), SHARING_HINT)
    return bool(names)
