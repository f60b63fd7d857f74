"""Rebuilds the lists here from the installed torch and executorch. Needs a C++ compiler.

usage: python yaml/runtime/rebuild.py [OUTPUT_FOLDER]
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from codegen import parse_native_yaml
from codegen.kernels.lowering import BUILT_IN_OPERATORS
from codegen.model.schema import FunctionSchema
from codegen.resources import installed_package

HERE = Path(__file__).parent

# Mobile builds have these, and the wheel does not.
MOBILE_ONLY = [
    f"prepacked::{layer}_clamp_{step}"
    for layer in ("conv2d", "conv2d_transpose", "linear")
    for step in ("prepack", "run")
] + [f"prepacked::unpack_prepacked_sizes_{layer}" for layer in ("conv2d", "linear")]

# ExecuTorch's files with the schemas that are not ATen's, and the namespace of those.
KERNEL_LISTS = {
    "kernels/portable/functions.yaml": "dim_order_ops",
    "kernels/quantized/quantized.yaml": "quantized_decomposed",
    "backends/cortex_m/ops/operators.yaml": "cortex_m",
}


def package(name: str) -> Path:
    return installed_package(name) or sys.exit(f"rebuild.py needs {name}")


def output_of(source: str, root: Path, *flags: str) -> str:
    # A C++ program, because Python registers operators that no device has.
    with TemporaryDirectory() as scratch:
        program = Path(scratch) / "program"
        paths = [f"-I{root}/include", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib"]
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", *paths]
        subprocess.run([*compiler, HERE / source, "-o", program, *flags], check=True)
        return subprocess.run([program], check=True, capture_output=True, text=True).stdout


def write(path: Path, title: str, lines: Iterable[str], source: str = "torch") -> None:
    head = [
        f"# {title}",
        f"# Made by rebuild.py from {source} {version(source).partition('+')[0]}.",
    ]
    path.write_text("\n".join([*head, *sorted(lines), ""]), encoding="utf-8")


def main(folder: Path) -> None:
    torch = package("torch")
    listing = output_of("list_operators.cpp", torch, "-ltorch_cpu", "-lc10")
    schemas = torch.parent / "torchgen/packaged/ATen/native/native_functions.yaml"
    native = {function.name.qualified for function in parse_native_yaml(schemas).native_functions}
    # Lists made from graphs also name nodes that are instructions, such as prim::Constant.
    symbols = (torch / "include/ATen/core/interned_strings.h").read_text(encoding="utf-8")
    nodes = [f"prim::{name}" for name in re.findall(r"_\(prim, (\w+)\)", symbols)]
    names = {*re.findall(r"^operator (.*)", listing, re.MULTILINE), *nodes, *MOBILE_ONLY} - native
    native_bare = {name.partition(".")[0] for name in native}
    write(
        folder / "lite_interpreter.txt",
        "Operators that libtorch provides. 'partly': other overloads are in native_functions.yaml.",
        (f"{name} partly" if name.partition(".")[0] in native_bare else name for name in names),
    )
    write(
        folder / "upgraders.txt",
        "An operator, the first and last version that its upgrader serves, and what that calls.",
        re.findall(r"^upgrader (.*)", listing, re.MULTILINE),
    )
    executorch = package("executorch")
    known = {f.name: f.func.qualified for f in parse_native_yaml(schemas).native_functions}
    for name, namespace in KERNEL_LISTS.items():
        text = (executorch / name).read_text(encoding="utf-8")
        for schema in map(FunctionSchema.parse, re.findall(f"func: ({namespace}::.*)", text)):
            known[schema.name] = schema.qualified
    title = "The schemas of the operators that --target c has kernels for."
    write(folder / "c_operators.txt", title, (known[name] for name in BUILT_IN_OPERATORS))
    c10 = f"-I{executorch}/include/executorch/runtime/core/portable_type/c10"
    flags = [c10, "-DC10_USING_CUSTOM_GENERATED_MACROS", "-lexecutorch"]
    prim_ops = output_of("list_prim_ops.cpp", executorch, *flags).split()
    write(folder / "executorch.txt", "ExecuTorch's prim ops.", prim_ops, "executorch")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE)
