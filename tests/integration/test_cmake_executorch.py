"""KERNEL_SOURCES and RUNTIME_TARGETS, with a stand-in for the runtime's two sources."""

import shutil

import pytest

from tests.support.assembled import Assembler
from tests.support.cmake import Project
from tests.support.commands import run
from tests.support.environment import ROOT
from tests.support.wheels import EXECUTORCH, TORCH_SCHEMAS

# These stubs use our headers as ExecuTorch's operator_registry.cpp and register_prim_ops.cpp do.
REGISTRY = """
#if __has_include(<executorch/runtime/kernel/selected_max_kernel_num.h>) && !defined(OLD_RELEASE)
#include <executorch/runtime/kernel/selected_max_kernel_num.h>
#endif
#if defined(MAX_KERNEL_NUM)
int slots = MAX_KERNEL_NUM;
#elif defined(EXECUTORCH_SELECTED_MAX_KERNEL_NUM)
int slots = EXECUTORCH_SELECTED_MAX_KERNEL_NUM;
#else
int slots = 2000;
#endif
"""
PRIM_OPS = """
#ifdef ET_PRIM_OPS_SELECTIVE_BUILD
#include "selected_prim_ops.h"
#endif
#include <cstdio>
static int registered = std::printf("%s", ""
#if !defined(EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD) || defined(INCLUDE_ATEN_SYM_NUMEL)
  " numel"
#endif
#if !defined(EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD) || defined(INCLUDE_ATEN_SYM_SIZE_INT)
  " size"
#endif
);
"""
MAIN = """
#include <cstdio>
extern int slots;
int main() { std::printf(" %d", slots); }
"""
COMMON = f'KERNELS k/kernels.yaml SOURCE_PATH "{TORCH_SCHEMAS}"'
RUNTIME = f"""
    add_library(runtime STATIC operator_registry.cpp)
    add_library(prims STATIC register_prim_ops.cpp)
    target_link_options(prims INTERFACE
        "SHELL:LINKER:--whole-archive \\"$<TARGET_FILE:prims>\\" LINKER:--no-whole-archive")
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
    return with_sources(Project(tmp_path, request.param))


@pytest.fixture
def ninja_project(tmp_path):
    return with_sources(Project(tmp_path, "Ninja"))


def with_sources(project):
    shutil.copytree(ROOT / "examples/small_binary/kernels", project.source / "k")
    project.edit("operator_registry.cpp", REGISTRY)
    project.edit("register_prim_ops.cpp", PRIM_OPS)
    project.edit("main.cpp", MAIN)
    return project


def printed(project, program="app"):
    project.build()
    return run(project.binary / program).stdout.strip()


def library(selection, more=""):
    keywords = f"{COMMON} RUNTIME_TARGETS my::runtime {more}"
    return f"aten_codegen_library(ops SELECT {selection} {keywords})\n"


def test_each_program_gets_a_runtime_for_its_own_libraries(project, tmp_path):
    project.edit("ops.txt", "relu.out add.out aten::sym_numel")
    project.edit("sub/CMakeLists.txt", f"""
        aten_codegen_library(more SELECT neg.out aten::sym_numel LINK_LIBRARIES runtime
                             {COMMON.replace(" k/", " ../k/")})
        add_executable(both ../main.cpp)
        target_link_libraries(both PRIVATE ops more)""")  # fmt: skip
    others = """
        add_executable(runner main.cpp)
        target_link_libraries(runner PRIVATE runtime prims)
        install(TARGETS runtime prims DESTINATION lib)"""
    project.configure(f"{library('ops.txt', 'prims')}add_subdirectory(sub)\n{RUNTIME}{others}")
    assert printed(project) == "numel 3" and printed(project, "sub/both") == "numel 4"
    assert printed(project, "runner") == "numel size 2000"
    project.assert_idle()
    run("cmake", "--install", project.binary, "--prefix", tmp_path)
    installed = ["-Wl,--whole-archive", *(tmp_path / "lib").iterdir(), "-Wl,--no-whole-archive"]
    run("g++", project.source / "main.cpp", *installed, "-o", tmp_path / "outside")
    assert run(tmp_path / "outside").stdout == " numel size 2000"

    project.edit("ops.txt", "relu.out aten::sym_size.int")
    assert printed(project) == "size 2"
    project.edit("ops.txt", "relu.out")  # It says nothing of prim ops.
    assert printed(project) == "numel size 29"


def test_the_registry_shrinks_only_where_the_count_is_certain(ninja_project):
    project, selection = ninja_project, "relu.out aten::sym_numel"
    project.configure(library(selection) + RUNTIME)  # Nothing prunes the prim ops.
    assert printed(project) == "numel size 29"
    project.configure(
        library(selection, "prims") + RUNTIME + "add_compile_definitions(OLD_RELEASE)"
    )
    assert printed(project) == "numel 2"
    project.configure(library(selection, "prims PROVIDED llama::update_cache.out") + RUNTIME)
    assert printed(project) == "numel 2000"

    header = "#include <executorch/runtime/kernel/operator_registry.h>\n"
    registering = header + "void hook() { (void)executorch::runtime::register_kernels({}); }"
    theirs = """add_library(theirs STATIC theirs.cpp)
        target_compile_options(theirs PRIVATE -g)
        target_link_libraries(theirs PRIVATE runtime)
        target_link_libraries(app PRIVATE theirs)"""
    project.edit("theirs.cpp", header)
    project.configure(library(selection, "prims") + RUNTIME + theirs)
    assert printed(project) == "numel 2"
    project.edit("theirs.cpp", registering)
    assert printed(project) == "numel 2000"
    project.edit("theirs.yaml", "- {op: abs.out, dispatch: {CPU: f}}")
    project.configure(library(selection, "prims PROVIDED theirs.yaml") + RUNTIME + theirs)
    assert printed(project) == "numel 3"
    project.edit("own.h", registering.replace("hook", "own"))
    project.edit("main.cpp", MAIN + '#include "own.h"')
    assert printed(project) == "numel 2000"
    project.edit("theirs.cpp", registering + 'const char* name = "aten::relu.out";')
    assert "libtheirs.a registers 'aten::relu.out' too" in project.attempt().stdout


def test_code_that_only_the_link_command_shows(ninja_project, tmp_path):
    project = ninja_project
    hook = """namespace executorch::runtime { void register_kernels(); }
        void hook() { executorch::runtime::register_kernels(); }"""
    run("g++", "-c", project.edit("hook.cpp", hook), "-o", tmp_path / "hook.o")
    run("ar", "rc", tmp_path / "libvendor.a", tmp_path / "hook.o")
    lines = library("relu.out aten::sym_numel", "prims") + RUNTIME
    project.configure(f"{lines}target_link_libraries(app PRIVATE -L{tmp_path} vendor)")
    assert printed(project) == "numel 2000"


def test_a_top_folder_in_c_and_no_flag_twice(ninja_project):
    project = ninja_project
    for file in [*project.source.glob("*.cpp"), project.source / "k"]:
        (project.source / "ml").mkdir(exist_ok=True)
        file.rename(project.source / "ml" / file.name)
    lines = library("relu.out aten::sym_numel", "prims") + RUNTIME
    project.edit("ml/CMakeLists.txt", f"project(ml CXX)\n{lines}")
    flags = "-DCMAKE_CXX_FLAGS=-DONCE"
    said = project.configure("add_subdirectory(ml)", flags, languages="C").stdout
    assert printed(project, "ml/app") == "numel size 2000" and "add CXX to the top-level" in said
    project.configure("add_subdirectory(ml)")
    assert printed(project, "ml/app") == "numel 2"
    commands = run("ninja", "-C", project.binary, "-t", "commands").stdout.splitlines()
    assert max(command.count("-DONCE") for command in commands) == 1


def test_a_registry_that_is_not_named_keeps_its_size(project):
    project.configure(f"""
        aten_codegen_library(ops SELECT relu.out {COMMON})
        add_executable(app main.cpp operator_registry.cpp register_prim_ops.cpp)
        target_link_libraries(app PRIVATE ops)""")
    assert printed(project) == "numel size 2000"


def test_a_runtime_target_must_be_compiled_here(project):
    library = f"aten_codegen_library(ops SELECT relu.out {COMMON} RUNTIME_TARGETS theirs)"
    errors = project.configure(library, check=False).stderr
    assert "which is not a target" in " ".join(errors.split())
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
    private = "static int own() { return 1; }\n"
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


def test_a_delegate_that_the_project_lacks(ninja_project):
    p = Assembler()
    p.delegate("XnnpackBackend", bytes(16), {}, p.tensor(1))
    p.save(ninja_project.source / "m.pte")

    def problems(lines, keywords=""):
        call = f"aten_codegen_library(ops SELECT m.pte {COMMON} BACKENDS XnnpackBackend {keywords})"
        result = ninja_project.configure(f"{call}\n{RUNTIME}{lines}", check=False)
        return result.returncode, " ".join(result.stderr.split())

    is_off, built = (
        "option(EXECUTORCH_BUILD_XNNPACK x OFF)",
        "add_library(xnnpack_backend main.cpp)\n",
    )
    assert problems("") == (0, "")  # It may come from anywhere.
    for lines, message in (
        (is_off, "XNNPACK is off"),
        (built, "app does not link xnnpack_backend"),
    ):
        status, text = problems(lines)
        assert status == 1 and message in text
        status, text = problems(lines, "NO_STRICT")
        assert status == 0 and message in text
    Assembler().save(ninja_project.source / "m.pte")  # BACKENDS promises it to later models.
    assert "XNNPACK is off" in problems(is_off)[1]
    assert problems(built + "target_link_libraries(prims PRIVATE xnnpack_backend)") == (0, "")
