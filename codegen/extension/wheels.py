"""`codegen.setup_arguments`: packs the library and module of `codegen.load` into a wheel."""

import ast
import os
import re
import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import packages_distributions
from keyword import iskeyword
from pathlib import Path
from typing import Any

from codegen.diagnostics import InputError, fault
from codegen.extension.compiler_flags import default_cflags, stable_flags
from codegen.extension.generating import Ops, PathLike, as_list, generate_extension, stable_abi
from codegen.kernel_sources.tree import ListedSources
from codegen.runtimes import release_text
from codegen.torch_access import import_torch, release_of

_OLDEST_SETUPTOOLS = (70, 1)


def setup_arguments(
    name: str,
    ops: Ops,
    sources: PathLike | Iterable[PathLike] = (),
    *,
    extra_include_paths: Iterable[PathLike] = (),
    extra_cflags: Iterable[str] = (),
    extra_cuda_cflags: Iterable[str] = (),
    extra_ldflags: Iterable[str] = (),
    stable: bool = False,
    calls: PathLike | Iterable[PathLike] = (),
    oldest_torch: str | None = None,
) -> dict[str, Any]:
    """Returns keyword arguments for `setuptools.setup`, which then builds the module `name`.

    A dotted name such as `acme._C` is a module in your own package. A name without a dot becomes
    a whole package. The other arguments mean the same as for `codegen.load`.
    """
    _check_setuptools()
    torch = import_torch("codegen.setup_arguments")
    from torch.utils import cpp_extension

    from codegen.extension import setup_commands

    package, _, module = name.rpartition(".")
    stem = f"{module}_library" if package else "_ops"
    library = stem + (".pyd" if sys.platform == "win32" else ".so")
    folder, sources = Path("build", "aten-codegen", name), as_list(sources)
    try:
        if package and any(not p.isidentifier() or iskeyword(p) for p in name.split(".")):
            raise fault(f"{name!r} cannot be the name of a Python module")
        abi = stable_abi(torch, stable, calls, oldest_torch)
        generated = generate_extension(module, ops, sources, abi, library)
        generated.write(folder)
        includes = as_list(extra_include_paths)
        tree = ListedSources(sources, _within_the_project(includes))
        cpp_files = [file.path for source in tree.sources for file in source.with_headers]
    except InputError as error:
        sys.exit(str(error))

    abi_flags = stable_flags(torch, has_cuda=generated.has_cuda) if abi else []
    cflags = [*default_cflags(torch, is_for_this_machine=False), *abi_flags, *as_list(extra_cflags)]
    cuda_cflags = ["-O3", *abi_flags, *as_list(extra_cuda_cflags)]
    extension = (cpp_extension.CUDAExtension if generated.has_cuda else cpp_extension.CppExtension)(
        f"{package or module}.{stem}",
        [(folder / source).as_posix() for source in generated.sources],
        include_dirs=[os.path.abspath(path) for path in (str(folder), *includes)],
        extra_compile_args={"cxx": cflags, "nvcc": cuda_cflags},
        extra_link_args=as_list(extra_ldflags),
        py_limited_api=bool(abi),  # So that it does not link libtorch_python.
    )
    # Without the stable ABI, pin the release, because libtorch's C++ interface changes.
    requirement = f"torch=={release_text(release_of(torch))}.*"
    if abi:
        requirement = f"torch>={release_text(abi.oldest)}"
    requirements = [requirement, *_imported_distributions(generated.texts[f"{module}.py"])]
    files = setup_commands.PackageFiles(
        package or module,
        f"{module}.py" if package else "__init__.py",
        generated.texts[f"{module}.py"],
        _within_the_project([*generated.inputs, *cpp_files]),
        [function.name for function in generated.functions],
    )
    command = setup_commands.build_command(extension, files)
    if package:
        return {"distclass": setup_commands.distribution(command, extension, requirements)}
    return {
        "ext_modules": [extension],
        "cmdclass": {"build_ext": command, **setup_commands.wheel_commands(extension)},
        "install_requires": list(requirements),
        "distclass": setup_commands.distribution_requiring(requirements),
    }


def _check_setuptools() -> None:
    """Exits if setuptools is too old to include the `bdist_wheel` command, which we extend."""
    version = import_module("setuptools").__version__
    if tuple(map(int, re.findall(r"[0-9]+", version)[:2])) < _OLDEST_SETUPTOOLS:
        needed = release_text(_OLDEST_SETUPTOOLS)
        message = f"setup_arguments needs setuptools {needed} or later, not {version}"
        sys.exit(str(fault(message, None, f"run: pip install 'setuptools>={needed}'")))


def _imported_distributions(module_text: str) -> list[str]:
    """Returns the distributions, except torch, that the module's `backward` functions import."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(module_text)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.add(node.module)
    packages = {name.partition(".")[0] for name in names} - {"torch", *sys.stdlib_module_names}
    owners = packages_distributions() if packages else {}
    return sorted({owner for package in packages for owner in owners.get(package, ())})


def _within_the_project(paths: Iterable[str]) -> list[str]:
    """Returns the paths inside the project, relative to it. Skips a venv inside the project."""
    root, environment = Path.cwd(), Path(sys.prefix)
    paths_inside = set()
    for path in (Path(os.path.abspath(each)) for each in paths):
        is_in_the_venv = path.is_relative_to(environment) and not root.is_relative_to(environment)
        if path.is_relative_to(root) and not is_in_the_venv:
            paths_inside.add(path.relative_to(root).as_posix())
    return sorted(paths_inside)
