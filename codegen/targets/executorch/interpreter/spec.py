"""The name and flags of the ExecuTorch target."""

from argparse import SUPPRESS

from codegen.options import Flag
from codegen.targets.executorch.family_flags import FAMILY_FLAGS
from codegen.targets.registry import TargetSpec
from codegen.targets.shared_flags import MANUAL_REGISTRATION

ADD_EXCEPTION_BOUNDARY = Flag(
    "--add-exception-boundary",
    False,
    "turn an exception from a kernel into a failed call",
    action="store_true",
)
# Exists only as a keyword of aten_codegen_library(), for library.cmake, so --help leaves it out.
RUNTIME_TARGETS = Flag[tuple[str, ...]]("--runtime-targets", (), SUPPRESS, nargs="*")
SPEC = TargetSpec(
    "executorch",
    f"{__package__}.target:ExecuTorchTarget",
    (*FAMILY_FLAGS, MANUAL_REGISTRATION, ADD_EXCEPTION_BOUNDARY, RUNTIME_TARGETS),
)
