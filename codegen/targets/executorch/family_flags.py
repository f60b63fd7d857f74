"""The flags that both ExecuTorch targets take."""

from argparse import SUPPRESS

from codegen.options import Flag, ValueKind, number_between
from codegen.targets.shared_flags import MOST_FILES, SHARDS


def _list(name: str, metavar: str, help: str, kind: ValueKind = "text") -> Flag[tuple[str, ...]]:
    return Flag(name, (), help, kind, nargs="+", metavar=metavar)


KERNELS = _list(
    "--kernels", "FILE", "ExecuTorch kernel files; the first that names an operator wins", "path"
)
FUNCTIONS_YAML_PATH = Flag[tuple[str, ...]](
    "--functions-yaml-path", (), "ExecuTorch's name for --kernels", "path", nargs=1, metavar="FILE"
)
KERNEL_SOURCES = _list(
    "--kernel-sources",
    "DIR",
    "folders of C++ kernel sources; only the needed sources are compiled",
    "path",
)
EXCLUDE_SOURCES = _list(
    "--exclude-sources",
    "ITEM",
    "files, folders or patterns to leave out of --kernel-sources",
    "pattern",
)
GROUP_SOURCES = Flag[int | None](
    "--group-sources",
    None,
    "compile up to N kernel sources in one translation unit, as a unity build does",
    type=number_between(1, MOST_FILES),
    metavar="N",
)
KEEP_DTYPES = _list(
    "--keep-dtypes", "OPERATOR=DTYPE,...", "more dtypes to keep for an operator (*: every operator)"
)
NARROW_DTYPES = _list(
    "--narrow-dtypes",
    "OPERATOR",
    "operators whose kernels use only the dtypes of their arguments; ns::* and * work too",
)
BACKENDS = Flag[tuple[str, ...] | None](
    "--backends",
    None,
    "the delegates that the app links; a model that needs another is reported",
    nargs="*",
    metavar="NAME",
)
# Only aten_codegen_library() passes these, so --help leaves them out.
KERNEL_TARGETS = Flag[str | None]("--kernel-targets", None, SUPPRESS, "libraries")
TARGET_SHARDS = Flag[tuple[int, ...]]("--target-shards", (), SUPPRESS, nargs="+", type=int)
KERNELS_MAY_BE_LINKED = Flag("--kernels-may-be-linked", False, SUPPRESS, action="store_true")
FAMILY_FLAGS = (
    *(KERNELS, FUNCTIONS_YAML_PATH, KERNEL_SOURCES, EXCLUDE_SOURCES, GROUP_SOURCES),
    *(KEEP_DTYPES, NARROW_DTYPES, BACKENDS, SHARDS, KERNEL_TARGETS, TARGET_SHARDS),
    KERNELS_MAY_BE_LINKED,
)
