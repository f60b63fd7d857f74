"""The name and flags of the direct target."""

from codegen.options import Flag, number_between
from codegen.targets.executorch.family_flags import FAMILY_FLAGS
from codegen.targets.executorch.model_flags import MODEL_FLAGS
from codegen.targets.registry import TargetSpec

TEMP_BYTES = Flag[int | None](
    "--temp-bytes",
    None,
    "the bytes of temporary memory to reserve for kernels, if the generator cannot infer them",
    type=number_between(0, 1 << 30),
    metavar="N",
)
REUSE_INPUTS = Flag(
    "--reuse-inputs",
    False,
    "let a run write over its inputs, which saves their memory",
    action="store_true",
)
SPEC = TargetSpec(
    "direct",
    f"{__package__}.target:DirectTarget",
    (*FAMILY_FLAGS, TEMP_BYTES, *MODEL_FLAGS, REUSE_INPUTS),
)
