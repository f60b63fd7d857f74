"""The name and flags of the C target."""

from codegen.options import Flag
from codegen.targets.executorch.model_flags import MODEL_FLAGS
from codegen.targets.registry import TargetSpec

STATE = Flag[str | None](
    "--state",
    None,
    "whether a model's methods share their mutable buffers, if the .pte does not show it",
    choices=("shared", "separate"),
)
SPEC = TargetSpec("c", f"{__package__}.target:CTarget", (*MODEL_FLAGS, STATE))
