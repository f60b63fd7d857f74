"""KERNEL_SOURCES and RUNTIME_TARGETS, with a stand-in for the runtime's two sources."""

import shutil

import pytest

from tests.support.cmake import Project
from tests.support.commands import run
from tests.support.environment import ROOT
from tests.support.wheels import EXECUTORCH, TORCH_SCHEMAS

# These read the headers as ExecuTorch's files of the same names do.
REGISTRY = """
#if __has_include(<executorch/runtime/kernel/selected_max_kernel_num.h>)
#include <executorch/runtime/kernel/selected_max_kernel_num.h>
#endif
#ifndef EXECUTORCH_SELECTED_MAX_KERNEL_NUM
#define EXECUTORCH_SELECTED_MAX_KERNEL_NUM 2000
#endif
int slots = EXECUTORCH_SELECTED_MAX_KERNEL_NUM;
"""
PRIM_OPS = """
#ifdef ET_PRIM_OPS_SELECTIVE_BUILD
#include "selected_prim_ops.h"
#endif
const char* prim_ops = ""
#if !defined(EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD) || defined(INCLUDE_ATEN_SYM_NUMEL)
  " numel"
#endif
#if !defined(EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD) || defined(INCLUDE_ATEN_SYM_SIZE_INT)
  " size"
#endif
;
"""
MAIN = """
#include <cstdio>
extern int slots;
extern const char* prim_ops;
int main() { std::printf("%d%s", slots, prim_ops); }
"""
COMMON = f'KERNELS k/kernels.yaml SOURCE_PATH "{TORCH_SCHEMAS}"'
RUNTIME = f"""
    add_library(runtime STATIC operator_registry.cpp)
    add_library(prims STATIC register_prim_ops.cpp)
    add_library(my::runtime ALIAS runtime)
    target_compile_definitions(runtime PUBLIC C10_USING_CUSTOM_GENERATED_MACROS)
    target_include_directories(runtime PUBLIC "{EXECUTORCH}/include"
        "{EXECUTORCH}/include/executorch/runtime/core/portable_type/c10")
    target_link_libraries(runtime PUBLIC "{EXECUTORCH}/lib/libexecutorch.so")
    add_executable(app main.cpp)
    target_link_libraries(app PRIVATE ops runtime prims)
"""


@pytest.fixture(params=["Ninja", "Unix Makefiles"])
def project(request, tmp_path):
    project = Project(tmp_path, request.param)
    shutil.copytree(ROOT / "examples/small_binary/kernels", project.source / "k")
    project.edit("operator_registry.cpp", REGISTRY)
    project.edit("register_prim_ops.cpp", PRIM_OPS)
    project.edit("main.cpp", MAIN)
    return project


def printed(project):
    project.build()
    return run(project.binary / "app").stdout


def test_the_runtime_fits_all_libraries_of_the_project(project):
    project.edit("ops.txt", "relu.out add.out aten::sym_numel")
    project.edit("sub/CMakeLists.txt", f"""
        aten_codegen_library(more SELECT neg.out aten::sym_numel LINK_LIBRARIES runtime
                             {COMMON.replace(" k/", " ../k/")})""")  # fmt: skip
    library = f"aten_codegen_library(ops SELECT ops.txt {COMMON} RUNTIME_TARGETS my::runtime"
    project.configure(f"{library} prims)\nadd_subdirectory(sub)\n{RUNTIME}")
    assert printed(project) == "4 numel"
    project.assert_idle()
    project.edit("ops.txt", "relu.out aten::sym_size.int")
    assert printed(project) == "4 numel size"

    project.configure(f"{library})\n{RUNTIME}")  # Nothing prunes the prim ops, so all need a slot.
    assert printed(project) == "29 numel size"


def test_a_registry_that_is_not_named_keeps_its_size(project):
    project.configure(f"""
        aten_codegen_library(ops SELECT relu.out {COMMON})
        add_executable(app main.cpp operator_registry.cpp register_prim_ops.cpp)
        target_link_libraries(app PRIVATE ops)""")
    assert printed(project) == "2000 numel size"


def test_a_runtime_target_must_be_compiled_here(project):
    library = f"aten_codegen_library(ops SELECT relu.out {COMMON} RUNTIME_TARGETS theirs)"
    assert "which is no target" in project.configure(library, check=False).stderr
    imported = "add_library(theirs INTERFACE IMPORTED)\n"
    assert "not compile" in " ".join(
        project.configure(imported + library, check=False).stderr.split()
    )


def test_kernel_sources_that_are_edited_added_and_removed(project):
    def defined():
        project.build()
        symbols = run("nm", "--demangle", "--defined-only", project.binary / "libops.a").stdout
        return [name for name in ("relu_out", "neg_out", "extra()") if name in symbols]

    project.configure(f"aten_codegen_library(ops SELECT relu.out {COMMON} KERNEL_SOURCES k)")
    assert defined() == ["relu_out"]
    project.assert_idle()

    relu = (project.source / "k/op_relu.cpp").read_text()
    private = "static int own() { return 1; }\n"  # So that the new file needs a unit of its own.
    project.edit(
        "k/op_relu.cpp", f"{relu}{private}int extra();\nint use() {{ return extra() + own(); }}"
    )
    assert defined() == ["relu_out"]
    added = project.edit("k/util/extra.cpp", private + "int extra() { return own(); }")
    assert defined() == ["relu_out", "extra()"]
    project.edit("k/op_relu.cpp", relu)
    added.unlink()
    assert defined() == ["relu_out"]

    project.edit("k/util/second.cpp", relu)
    failed = project.attempt()
    assert failed.returncode != 0 and "2 sources define" in failed.stdout + failed.stderr
