"""Records which calls an ExecuTorch build accepts, for `aten-codegen compare`."""

from collections.abc import Collection

from codegen.model.capabilities import KernelLimits
from codegen.model.function import NativeFunction
from codegen.model.kernels import LibraryKernel, key_text
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.dtype_labels import LabelTable
from codegen.targets.executorch.kernel_files import label_users
from codegen.targets.executorch.known_kernels import dtype_rules_of
from codegen.targets.protocol import Build


def kernel_limits(build: Build[RegisteredOperator], table: LabelTable) -> dict[str, KernelLimits]:
    """Returns the limits of each operator whose schema is known. `table` has the kept dtypes."""
    limits = {}
    for name in build.provided.requested_in(build.selection):
        if operator := build.provided.operator(name):
            limits[name.qualified] = unpruned(operator.function, operator.kernels)
    users = {user.name: user for user in label_users(build)}
    for binding in build.bindings:
        name = binding.function.name
        code = build.kernel_sources.of_operator.get(name)
        has_no_switch = code and not (code.switches_on_dtypes or code.calls_unknown_code)
        limits[name.qualified] = unpruned(binding.function, binding.kernels)._replace(
            dtypes=None if has_no_switch else table.kept_for(users[name]),
            switches_on_scalars=dtype_rules_of(name, binding.kernels).may_switch_on_scalars,
        )
    return limits


def unpruned(function: NativeFunction, kernels: Collection[LibraryKernel]) -> KernelLimits:
    """Returns the limits of an operator that keeps all dtypes."""
    keys = frozenset(key_text(kernel.key) for kernel in kernels if kernel.key)
    has_fallback = not kernels or any(kernel.key is None for kernel in kernels)
    return KernelLimits(function.func.qualified, keys=None if has_fallback else keys)
