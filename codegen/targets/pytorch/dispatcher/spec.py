"""The name and flags of the dispatcher target."""

from codegen.targets.registry import TargetSpec
from codegen.targets.shared_flags import MANUAL_REGISTRATION

SPEC = TargetSpec("dispatcher", f"{__package__}.target:DispatcherTarget", (MANUAL_REGISTRATION,))
