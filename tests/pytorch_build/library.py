"""Configures and builds PyTorch's lite interpreter with lightweight dispatch."""

import json
import os
import shlex
import sys
from pathlib import Path

from tests.pytorch_build.steps import run

HERE = Path(__file__).parent
SYSTEM = "CPUINFO PTHREADPOOL FP16 PSIMD FXDIV EIGEN_INSTALL"
UNUSED = """ROCM CUDA XPU ITT GFLAGS OPENCV MPI OPENMP MKLDNN NNPACK NUMPY BLAS XNNPACK KINETO NUMA
    PYTORCH_QNNPACK GLOO DISTRIBUTED TENSORPIPE LITE_INTERPRETER_PROFILER"""
OPTIONS = {
    "CMAKE_BUILD_TYPE": "Release",
    "BUILD_LITE_INTERPRETER": "ON",
    "USE_LIGHTWEIGHT_DISPATCH": "ON",
    "STATIC_DISPATCH_BACKEND": "CPU",
    "ATEN_CODEGEN_FLAGS": "--strict",
    "Python_EXECUTABLE": sys.executable,
    "CMAKE_C_COMPILER": "clang",
    "CMAKE_CXX_COMPILER": "clang++",
    "CMAKE_CXX_COMPILER_LAUNCHER": HERE / "compile_cheaply.sh",
    "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
    "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses some of PyTorch's files without it.
    "USE_PER_OPERATOR_HEADERS": "OFF",  # One precompiled header then serves every file.
    **{f"USE_SYSTEM_{name}": "ON" for name in SYSTEM.split()},
    **{f"USE_{name}": "OFF" for name in UNUSED.split()},
    **{f"BUILD_{name}": "OFF" for name in ("SHARED_LIBS", "TEST", "BINARY", "CUSTOM_PROTOBUF")},
}


class Library:
    """One build folder. `root` holds the unpacked dependencies."""

    def __init__(self, source, root, folder):
        self.source, self.folder, self.usr = source, folder, root / "usr"
        self.generated = folder / "aten" / "src" / "ATen"
        self.installed = folder / "installed"
        self._environment = os.environ | {
            "BUILD_PYTORCH_MOBILE_WITH_HOST_TOOLCHAIN": "1",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(source),  # Its own torchgen, and not the installed torch's.
            "CPLUS_INCLUDE_PATH": str(self.usr / "include"),
        }

    def run(self, *words, cwd=None, status=0):
        return run(*words, cwd=cwd or self.folder, env=self._environment, status=status)

    def configure(self, status=0, **options):
        self.folder.mkdir(exist_ok=True)
        options |= {"CMAKE_PREFIX_PATH": self.usr, "CMAKE_INSTALL_PREFIX": self.installed}
        definitions = [f"-D{name}={value}" for name, value in (OPTIONS | options).items()]
        return self.run("cmake", "-GNinja", self.source, *definitions, status=status)

    def build(self, *targets):
        return self.run("ninja", f"-j{os.cpu_count()}", *targets)

    def _commands(self):
        return json.loads((self.folder / "compile_commands.json").read_text())

    def our_objects(self):
        ours = [each for each in self._commands() if "Unbox" in Path(each["file"]).name]
        return [os.path.relpath(self.folder / each["output"], self.folder) for each in ours]

    def wrappers(self):
        """Builds our objects alone, and returns the names of the wrappers in them."""
        self.build("build.ninja")  # As any build does first. It may change the list of our files.
        self.build(*self.our_objects())
        symbols = self.run("nm", "--demangle", "--defined-only", *self.our_objects())
        found = (line.partition(" T at::unboxing::")[2] for line in symbols.splitlines())
        return {symbol.partition("(")[0] for symbol in found if symbol}

    def precompile(self):
        """Makes the header that compile_cheaply.sh looks for, with the flags of an ATen file."""
        (entry,) = (each for each in self._commands() if each["file"].endswith("ATen/Context.cpp"))
        words = shlex.split(entry["command"])
        flags = [*words[: words.index("-o")], "-O0", "-w", "-fpch-instantiate-templates"]
        self.run(*flags, "-xc++-header", HERE / "common.h", "-o", "common.pch")

    def link(self, program, *inputs):
        """Builds a program against the installed library, as an app would."""
        include, lib = self.installed / "include", self.installed / "lib"
        (system,) = (path.parent for path in self.usr.glob("lib/*/libcpuinfo.so"))
        self.run(
            "clang++", "-std=c++17", "-DC10_MOBILE", f"-I{include}", *inputs, "-o", program,
            "-Wl,--gc-sections", "-Wl,--whole-archive", lib / "libtorch_cpu.a",
            "-Wl,--no-whole-archive", *sorted(set(lib.glob("*.a")) - {lib / "libtorch_cpu.a"}),
            f"-L{system}", f"-Wl,-rpath,{system}", "-lcpuinfo", "-lpthreadpool", "-pthread",
        )  # fmt: skip
        return program
