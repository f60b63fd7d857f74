"""The name and flags of the lightweight target."""

from codegen.targets.registry import TargetSpec
from codegen.targets.shared_flags import MANUAL_REGISTRATION, SHARDS

SPEC = TargetSpec(
    "lightweight",
    f"{__package__}.target:LightweightTarget",
    (SHARDS, MANUAL_REGISTRATION),
    # Where PyTorch's build expects the files. Other targets default to another folder, because
    # here they could overwrite PyTorch's own Functions.h.
    default_folder="build/aten/src/ATen",
)
