"""`codegen.load`, which turns schemas and kernels into a Python module."""

import os
import sys
from collections.abc import Iterable
from hashlib import sha256
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import Lock
from types import ModuleType

from codegen.extension import build_record
from codegen.extension.build_record import BuildRecord
from codegen.extension.building import BuildFlags, build_and_load, load_library
from codegen.extension.compiler_flags import default_cflags, stable_flags
from codegen.extension.generating import (
    Generated,
    Ops,
    PathLike,
    as_list,
    generate_extension,
    stable_abi,
)
from codegen.output.locking import locked
from codegen.targets.pytorch.python_module.kernel_registrations import (
    DERIVATIVES,
    derivative_versions,
)
from codegen.torch_access import defined_overloads, import_torch

CACHE_VARIABLE = "ATEN_CODEGEN_CACHE"
_BUILD_VARIABLES = ("CXX", "CC", "CUDA_HOME", "TORCH_CUDA_ARCH_LIST")

_loaded: dict[Path, tuple[ModuleType, BuildRecord | None]] = {}
_load_lock = Lock()


def load(
    name: str,
    ops: Ops,
    sources: PathLike | Iterable[PathLike] = (),
    *,
    extra_include_paths: Iterable[PathLike] = (),
    extra_cflags: Iterable[str] = (),
    extra_cuda_cflags: Iterable[str] = (),
    extra_ldflags: Iterable[str] = (),
    build_directory: PathLike | None = None,
    verbose: bool = False,
    stable: bool = False,
    calls: PathLike | Iterable[PathLike] = (),
    oldest_torch: str | None = None,
) -> ModuleType:
    """Generates, compiles and loads custom operators, and returns a module that calls them.

    `ops` lists YAML files and `@codegen.kernel` functions. `sources` lists the C++ and CUDA files
    that define the kernels named in the YAML.
    With `stable`, the library uses only the stable ABI of the LibTorch release `oldest_torch`, and
    `calls` selects the ATen operators that StableOps.h declares.
    Raises ValueError for a bad definition, and RuntimeError if the build fails or if loading the
    library would abort the process.
    """
    torch = import_torch("codegen.load")
    abi = stable_abi(torch, stable, calls, oldest_torch)
    generated = generate_extension(name, ops, sources, abi)
    includes = [os.path.abspath(path) for path in as_list(extra_include_paths)]
    ldflags = [os.path.abspath(f) if os.path.isfile(f) else f for f in as_list(extra_ldflags)]
    abi_flags = stable_flags(torch, has_cuda=generated.has_cuda) if abi else []
    cflags = [*default_cflags(torch, is_for_this_machine=True), *abi_flags, *as_list(extra_cflags)]
    flags = BuildFlags(includes, cflags, [*abi_flags, *as_list(extra_cuda_cflags)], ldflags)
    environment = [os.environ.get(variable) for variable in _BUILD_VARIABLES]
    identity = generated.texts, flags, environment, torch.__version__, torch.__file__
    digest = sha256(ascii(identity).encode()).hexdigest()[:16]
    folder = Path(build_directory or _cache_folder()).absolute() / f"{name}-{digest}"
    versions = derivative_versions(generated.python_kernels)

    with _load_lock:
        module, record = _loaded.get(folder, (None, None))
        if module and record and not build_record.stale_outputs(folder, record):
            # The library is unchanged, but Python kernels may have new `backward` functions.
            getattr(module, DERIVATIVES)[:] = generated.derivatives
        else:
            record = _build_if_stale_and_load(name, generated, folder, flags, verbose)
            module = _import(f"aten_codegen_{name}_{digest}", folder / f"{name}.py", generated)
            _loaded[folder] = module, record
        module._add_to_cache_key(ascii((digest, record, versions)).encode())
        return module


def _build_if_stale_and_load(
    name: str, generated: Generated, folder: Path, flags: BuildFlags, verbose: bool
) -> BuildRecord | None:
    _refuse_redefinition(generated)
    generated.write(folder)
    with locked(folder):
        if library := build_record.up_to_date_library(folder):
            load_library(name, generated, library, is_new=False)
        else:
            build_and_load(name, generated, folder, flags, verbose)
        return build_record.read_record(folder)


def _cache_folder() -> Path:
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aten-codegen"


def _refuse_redefinition(generated: Generated) -> None:
    """Raises RuntimeError if an operator is already defined, so that no build is wasted."""
    names = [function.name for function in generated.functions]
    if taken := [name.qualified for name in names if name.overload in defined_overloads(name.bare)]:
        raise RuntimeError(
            f"{', '.join(taken)}: already defined in this process, by other code or by an earlier "
            "build. PyTorch cannot replace an operator: restart Python, or use another name."
        )


def _import(name: str, path: Path, generated: Generated) -> ModuleType:
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader  # It is a .py file.
    # torch.compile looks a function's module up by its name.
    module = sys.modules[name] = module_from_spec(spec)
    setattr(module, DERIVATIVES, list(generated.derivatives))
    spec.loader.exec_module(module)
    return module
