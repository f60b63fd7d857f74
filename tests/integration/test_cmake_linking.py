"""The ways in which real projects link. Each program must have the registration exactly once."""
# ruff: noqa: E501

import shutil
import sys

import pytest
import torch

from codegen import __version__
from tests.support import exported
from tests.support.cmake import HEAD, Project
from tests.support.commands import command, run, write
from tests.support.environment import ROOT, SAMPLE, need_program
from tests.support.wheels import EXECUTORCH, PORTABLE_KERNELS, TORCH_SCHEMAS

# A second registration of a name aborts, so this prints 1 or fails.
MAIN = """
#include <executorch/runtime/kernel/operator_registry.h>
#include <cstdio>
int main() { std::printf("%d", executorch::runtime::registry_has_op_function("aten::relu.out")); }
"""
LIBRARY = f'aten_codegen_library(ops SELECT relu.out KERNELS k/kernels.yaml KERNEL_SOURCES k SOURCE_PATH "{SAMPLE}")\n'
WAYS = {
    "alias": "add_library(NAME_so SHARED empty.cpp)\ntarget_link_libraries(NAME_so PUBLIC my::ops)",
    "build_interface": "add_library(NAME_so SHARED empty.cpp)\ntarget_link_libraries(NAME_so PUBLIC $<BUILD_INTERFACE:ops>)",
    "both": "add_library(NAME_so SHARED empty.cpp)\ntarget_link_libraries(NAME_so PRIVATE ops)\ntarget_link_libraries(NAME PRIVATE ops)",
    "feature": 'target_link_libraries(NAME PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,my::ops>")',
    "override": "target_link_libraries(NAME PRIVATE ops)\nset_property(TARGET NAME PROPERTY LINK_LIBRARY_OVERRIDE_ops WHOLE_ARCHIVE)",
    "flags": "target_link_libraries(NAME PRIVATE -Wl,--whole-archive ops -Wl,--no-whole-archive)",
    "other_whole": "add_library(NAME_a STATIC empty.cpp)\ntarget_link_libraries(NAME PRIVATE -Wl,--whole-archive NAME_a -Wl,--no-whole-archive ops)",
    "object": "add_library(NAME_o OBJECT empty.cpp)\ntarget_link_libraries(NAME_o PUBLIC ops)\ntarget_link_libraries(NAME PRIVATE NAME_o)",
}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, "Ninja", launcher="")
    shutil.copytree(ROOT / "examples/small_binary/kernels", project.source / "k")
    project.edit("main.cpp", MAIN)
    project.edit("empty.cpp", "")
    return project


def test_aliases_shared_libraries_and_whole_archives(project):
    body = LIBRARY + "add_library(my::ops ALIAS ops)\nadd_link_options(-Wl,--no-as-needed)\n"
    for name, way in WAYS.items():
        shared = "\ntarget_link_libraries(NAME PRIVATE NAME_so)" if "NAME_so" in way else ""
        body += f"add_executable(NAME main.cpp)\n{way}{shared}\n".replace("NAME", f"with_{name}")
    project.configure(body)
    project.build()
    assert {name: run(project.binary / f"with_{name}").stdout for name in WAYS} == dict.fromkeys(
        WAYS, "1"
    )


def test_whole_archive_as_an_option_of_the_library(project):
    """As ExecuTorch's executorch_target_link_options_shared_lib does it."""
    project.configure(LIBRARY + r"""
        target_link_options(ops INTERFACE
            "SHELL:LINKER:--whole-archive \"$<TARGET_FILE:ops>\" LINKER:--no-whole-archive")
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE ops)""")  # fmt: skip
    project.build()
    assert run(project.binary / "app").stdout == "1"


def test_an_installed_copy_keeps_its_registrations(project, tmp_path):
    project.configure(LIBRARY + """
        install(TARGETS ops EXPORT all)
        install(EXPORT all NAMESPACE my:: FILE MyConfig.cmake DESTINATION cmake)""")  # fmt: skip
    project.build()
    run("cmake", "--install", project.binary, "--prefix", tmp_path / "my prefix")
    shutil.rmtree(project.binary)
    consumer = write(tmp_path / "consumer/main.cpp", MAIN).parent
    write(consumer / "CMakeLists.txt", HEAD + """find_package(My REQUIRED)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE my::ops)
        add_executable(whole main.cpp)
        target_link_libraries(whole PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,my::ops>")""")  # fmt: skip
    run(
        "cmake",
        "-GNinja",
        "-S",
        consumer,
        "-B",
        consumer / "b",
        f"-DMy_DIR={tmp_path}/my prefix/cmake",
    )
    run("cmake", "--build", consumer / "b")
    assert [run(consumer / "b" / name).stdout for name in ("app", "whole")] == ["1", "1"]


def test_c_sources_in_a_unity_build(tmp_path):
    project = Project(tmp_path, "Ninja", launcher="")
    project.edit("ops.yaml", "- func: my::f() -> int\n  dispatch: {CPU: my::f}")
    project.edit("helper.c", "int class = 1;")
    project.edit("f.cpp", "int64_t my::native::f() { return 1; }")
    project.configure(f"""
        enable_language(C)
        aten_codegen_library(ops SELECT my::f aten::t aten::view aten::cat SHARDS 2 CUSTOM_OPS ops.yaml
                             SOURCE_PATH "{SAMPLE}" SOURCES helper.c f.cpp)""", "-DCMAKE_UNITY_BUILD=ON")  # fmt: skip
    project.build()
    symbols = run("nm", "--defined-only", "--demangle", project.binary / "libops.a").stdout
    assert symbols.count("kOperators") == 2 and " class\n" in symbols


def test_a_cross_build(project, tmp_path):
    toolchain = write(tmp_path / "arm.cmake", f"""
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_CXX_COMPILER {shutil.which(need_program("arm-none-eabi-g++"))})
        set(CMAKE_AR {shutil.which("arm-none-eabi-ar")} CACHE FILEPATH "")
        set(CMAKE_RANLIB {shutil.which("arm-none-eabi-ranlib")} CACHE FILEPATH "")
        set(CMAKE_CXX_FLAGS_INIT "-mcpu=cortex-m4 -mthumb")
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        set(CMAKE_FIND_ROOT_PATH "{tmp_path}/sysroot")
        set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)""")  # fmt: skip
    project.configure(LIBRARY + f"""
        target_compile_definitions(ops PRIVATE C10_USING_CUSTOM_GENERATED_MACROS)
        target_include_directories(ops PRIVATE "{EXECUTORCH}/include"
            "{EXECUTORCH}/include/executorch/runtime/core/portable_type/c10")""",
        f"--toolchain={toolchain}", "-DPython_EXECUTABLE=", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}",
    )  # fmt: skip
    project.build()
    assert "relu_out" in run("arm-none-eabi-nm", project.binary / "libops.a").stdout


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [("0.1", True), (f"{__version__} EXACT", True), ("99", False), ("0.0...<0.1", False)],
)
def test_a_version_is_found(wanted, is_found, tmp_path):
    write(
        tmp_path / "CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.24)\nproject(p NONE)\nfind_package(AtenCodegen {wanted} REQUIRED)",
    )
    where = [
        f"-DAtenCodegen_DIR={command('cmake-dir').out.strip()}",
        f"-DPython_EXECUTABLE={sys.executable}",
    ]
    assert (
        run("cmake", "-S", tmp_path, "-B", tmp_path / "b", *where, check=False).returncode == 0
    ) == is_found


def test_backends_and_provided(project):
    exported.pte(torch.nn.Linear(4, 4), [torch.ones(1, 4)], project.edit("m.pte"), delegate=True)
    library = f"""
        aten_codegen_library(ops SELECT m.pte my::f.out PROVIDED my::* KERNELS "{PORTABLE_KERNELS}"
                             SOURCE_PATH "{TORCH_SCHEMAS}" BACKENDS LINKED)
        get_target_property(needed ops ATEN_CODEGEN_BACKENDS)
        message("needed: ${{needed}}")"""
    assert (
        "needed: XnnpackBackend\n"
        in project.configure(library.replace("LINKED", "XnnpackBackend")).stderr
    )
    assert (
        "needs the delegate" in project.configure(library.replace("LINKED", ""), check=False).stderr
    )
