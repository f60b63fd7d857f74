"""Rebuilds the data files in this folder from the installed torch. Needs a C++ compiler.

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
from codegen.resources import installed_package

HERE = Path(__file__).parent

# Mobile builds have these, and the wheel does not.
MOBILE_ONLY = [
    f"prepacked::{layer}_clamp_{step}"
    for layer in ("conv2d", "conv2d_transpose", "linear")
    for step in ("prepack", "run")
] + [f"prepacked::unpack_prepacked_sizes_{layer}" for layer in ("conv2d", "linear")]


def listing_of(torch: Path) -> str:
    # A C++ program, because Python registers operators that no device has.
    with TemporaryDirectory() as scratch:
        program = Path(scratch) / "list_operators"
        flags = ["-std=c++20", f"-I{torch}/include", f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib"]
        compiler, source = os.environ.get("CXX", "c++"), HERE / "list_operators.cpp"
        subprocess.run(
            [compiler, *flags, source, "-o", program, "-ltorch_cpu", "-lc10"], check=True
        )
        return subprocess.run([program], check=True, capture_output=True, text=True).stdout


def write(path: Path, title: str, lines: Iterable[str]) -> None:
    release = version("torch").partition("+")[0]
    head = [f"# {title}", f"# Made by rebuild.py from torch {release}."]
    path.write_text("\n".join([*head, *sorted(lines), ""]), encoding="utf-8")


def main(folder: Path) -> None:
    torch = installed_package("torch")
    if torch is None:
        sys.exit("rebuild.py needs torch")
    listing = listing_of(torch)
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


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE)
