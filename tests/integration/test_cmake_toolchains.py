"""What the CMake package does with other interpreters and compilers. Nothing is linked."""

import sys

from tests.support.cmake import HEAD, Project
from tests.support.commands import command, run, write
from tests.support.environment import ROOT, SAMPLE, need_program

CUSTOM_OPS = ROOT / "examples" / "custom_op" / "ops.yaml"
CROSS = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]


def test_a_cross_build_without_a_runtime_says_what_to_give(tmp_path):
    project = Project(tmp_path, "Ninja")
    project.edit("k.yaml", "- {op: relu.out, dispatch: {CPU: f}}")
    library = f'aten_codegen_library(ops KERNELS k.yaml SOURCE_PATH "{SAMPLE}")\n'
    failed = project.configure(library, *CROSS, check=False)
    assert failed.returncode == 1 and "LINK_LIBRARIES" in failed.stderr
    project.edit("include/c10/a.h", "")
    project.configure(library + "target_include_directories(ops PUBLIC include)")
    project.configure(library + "add_library(executorch INTERFACE)")


def test_another_packages_interpreter_is_passed_over(tmp_path):
    lines = """set(PYTHON_EXECUTABLE false)
        find_package(AtenCodegen REQUIRED)
        get_property(python GLOBAL PROPERTY ATEN_CODEGEN_PYTHON)
        message("${python}")"""
    write(tmp_path / "CMakeLists.txt", HEAD.replace("CXX", "NONE") + lines)
    flags = [f"-DAtenCodegen_DIR={command('cmake-dir').out.strip()}"]
    flags.append(f"-DPYTHON_EXECUTABLE={sys.executable}")
    assert (
        run("cmake", "-S", tmp_path, "-B", tmp_path / "b", *flags).stderr.strip() == sys.executable
    )


def test_clang_cl_reads_the_declarations_first(tmp_path):
    project = Project(tmp_path, "Ninja", launcher="")
    script = f'#!/bin/sh\nexec {need_program("clang++")} --driver-mode=cl "$@"'
    compiler = write(tmp_path / "clang-cl", script)
    script = '#!/bin/sh\nfor a; do case $a in /out:*) touch "${a#/out:}" ;; esac; done'
    archiver = write(tmp_path / "lib", script)
    for program in (compiler, archiver):
        program.chmod(0o755)
    project.edit("kernel.cpp", "static_assert(WAS_READ_FIRST);")
    project.edit("first/CustomOpsNativeFunctions.h", "#define WAS_READ_FIRST true")
    project.configure(
        f"""aten_codegen_library(ops TARGET dispatcher CUSTOM_OPS "{CUSTOM_OPS}" SOURCES kernel.cpp
              SOURCE_PATH "{SAMPLE}" LINK_LIBRARIES)
            target_include_directories(ops BEFORE PRIVATE first)""",
        *("-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_CXX_COMPILER={compiler}"),
        *("-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY", f"-DCMAKE_AR={archiver}"),
    )
    run("ninja", "-C", project.binary, "CMakeFiles/ops.dir/kernel.cpp.obj")
