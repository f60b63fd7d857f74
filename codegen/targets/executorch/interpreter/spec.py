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
UNPRUNED = Flag[tuple[str, ...]](
    "--unpruned",
    (),
    "tells 'compare' that the app keeps all of these, as it is built without the pruning headers",
    nargs="+",
    choices=["dtypes", "prim_ops"],
)
# For gen_operators_lib(), whose library may hold only some of the app's operators.
OTHERS_MAY_PROVIDE = Flag("--others-may-provide", False, SUPPRESS, action="store_true")
SPEC = TargetSpec(
    "executorch",
    f"{__package__}.target:ExecuTorchTarget",
    (
        *FAMILY_FLAGS,
        MANUAL_REGISTRATION,
        ADD_EXCEPTION_BOUNDARY,
        RUNTIME_TARGETS,
        UNPRUNED,
        OTHERS_MAY_PROVIDE,
    ),
)
