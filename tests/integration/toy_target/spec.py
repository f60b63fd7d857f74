"""The name and flags of a toy target, which compiles each operator's number of arguments."""

from codegen.options import Flag
from codegen.targets.registry import TargetSpec

FACTOR = Flag("--count-factor", 1, "multiplies each count", type=int, metavar="N")
SKIP_LIST = Flag("--skip-list", None, "operators to optimise away", "path", metavar="FILE")
SPEC = TargetSpec("toy", f"{__package__}.target:ToyTarget", (FACTOR, SKIP_LIST))
