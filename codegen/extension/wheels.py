"""`codegen.setup_arguments`: the same library and module as `load` makes, built into a wheel."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from codegen.diagnostics import InputError
from codegen.extension.generating import OPTIMISATION, Ops, PathLike, as_list, generate_extension
from codegen.extension.torch_access import import_torch
from codegen.output.file_manager import FileManager, replace_files


def setup_arguments(
    name: str,
    ops: Ops,
    sources: PathLike | Iterable[PathLike] = (),
    *,
    extra_include_paths: Iterable[PathLike] = (),
    extra_cflags: Iterable[str] = (),
    extra_cuda_cflags: Iterable[str] = (),
    extra_ldflags: Iterable[str] = (),
) -> dict[str, Any]:
    """Keyword arguments for `setuptools.setup`, which then builds the package `name`."""
    torch = import_torch("codegen.setup_arguments")
    from torch.utils import cpp_extension

    library = "_ops.pyd" if sys.platform == "win32" else "_ops.so"
    folder = Path("build", "aten-codegen", name)
    try:
        generated = generate_extension(name, ops, sources, library)
        manager = FileManager(folder)
        for file, text in generated.texts.items():
            manager.write(file, text)
        manager.commit()
    except InputError as error:
        sys.exit(str(error))

    includes = [folder, *map(Path, as_list(extra_include_paths))]
    has_cuda = any(source.endswith(".cu") for source in generated.sources)
    extension = (cpp_extension.CUDAExtension if has_cuda else cpp_extension.CppExtension)(
        f"{name}._ops",
        [(folder / source).as_posix() for source in generated.sources],
        include_dirs=[str(path.absolute()) for path in includes],
        extra_compile_args={
            "cxx": [*OPTIMISATION, *as_list(extra_cflags)],
            "nvcc": ["-O3", *as_list(extra_cuda_cflags)],
        },
        extra_link_args=as_list(extra_ldflags),
    )

    class BuildWithModule(cpp_extension.BuildExtension):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs, no_python_abi_suffix=True)

        def run(self) -> None:
            self.force = True  # setuptools does not know the included files; ninja does.
            super().run()
            package = Path(self.get_ext_fullpath(extension.name)).parent
            module = generated.texts[f"{name}.py"].encode()
            replace_files({package / "__init__.py": module, package / "py.typed": b""})

    # libtorch's C++ interface changes between releases.
    release = ".".join(torch.__version__.split(".")[:2])
    return {
        "ext_modules": [extension],
        "cmdclass": {"build_ext": BuildWithModule},
        "install_requires": [f"torch=={release}.*"],
    }
