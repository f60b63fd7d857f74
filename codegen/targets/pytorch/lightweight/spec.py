"""The name and flags of the lightweight target."""

from codegen.targets.registry import TargetSpec
from codegen.targets.shared_flags import MANUAL_REGISTRATION, SHARDS

SPEC = TargetSpec(
    "lightweight",
    f"{__package__}.target:LightweightTarget",
    (SHARDS, MANUAL_REGISTRATION),
    # PyTorch's own folder. Other targets must avoid it, as they would overwrite its Functions.h.
    default_folder="build/aten/src/ATen",
)
