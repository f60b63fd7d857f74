"""KERNEL_TARGETS: the chosen files compute what they would in their own targets."""

import json

import pytest

from tests.support.assembled import Assembler
from tests.support.commands import command, run
from tests.support.stand_in import RUNTIME, SCHEMAS, app, results, save_calls, stand_in, words

# What vendor::probe.out gives in its own target. The zeros are flags that it must not get.
PROBED = [1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 111, 12, 13, 6]
VENDOR = f"""
    string(APPEND CMAKE_CXX_FLAGS " -DAPP_FLAG=9")
    {RUNTIME}
    add_subdirectory(vendor EXCLUDE_FROM_ALL)
    add_compile_options(-DAPP_FLAG=9)
"""
LATE = "target_compile_definitions(vendor_kernels PRIVATE LATE_DEFINITION=8)\n"
PROBE = {"vendor::probe.out": len(PROBED)}


@pytest.fixture(params=["Ninja", "Unix Makefiles"])
def project(request, tmp_path):
    return stand_in(tmp_path, request.param)


@pytest.fixture
def ninja_project(tmp_path):
    return stand_in(tmp_path, "Ninja")


def library(targets, more="", select="m.pte"):
    return f"""aten_codegen_library(ops SELECT {select} KERNELS vendor/kernels.yaml {SCHEMAS}
        KERNEL_TARGETS {targets} {more})\n"""


def test_flags_links_and_kernels_that_register_themselves(project):
    model = save_calls(project.source / "m.pte", PROBE | {"llm::by_macro.out": 1})
    lines = library("vendor::kernels llm_kernels") + app("ops") + LATE
    project.configure(f"{VENDOR}add_subdirectory(llm EXCLUDE_FROM_ALL)\n{lines}")
    project.build()
    assert results(project.binary / "app", model, 2) == [*PROBED, 21]
    assert not list(project.binary.rglob("lib*_kernels.a"))
    assert "BIND_NOW" in run("readelf", "-d", project.binary / "app").stdout
    project.assert_idle()

    # Another model needs another file, and an edited kernel needs one without a run of CMake.
    output = project.binary / "ops.generated" / "ops"
    save_calls(project.edit("new.pte"), PROBE | {"llm::by_call.out": 1})
    assert "llm::by_call.out" in command("compare", output, project.source / "new.pte").out
    project.edit(
        "vendor/src/fast.cpp", "int more(); int from_the_chosen_variant() { return more(); }"
    )
    project.edit("vendor/src/never.cpp", "int more() { return 14; }")
    project.build()
    assert results(project.binary / "app", model)[12] == 14
    save_calls(project.edit("m.pte"), {"llm::by_call.out": 1})
    project.build()
    assert results(project.binary / "app", model) == [22]


def test_the_direct_target_and_a_library_that_is_installed(ninja_project, tmp_path):
    project = ninja_project
    save_calls(project.source / "m.pte", PROBE)
    main = """
        #include <cstdio>
        #include "m.h"
        static m::Forward model;
        int main() {
          if (model.execute() != executorch::runtime::Error::Ok) return 1;
          for (int i = 0; i < model.output(0).numel(); ++i)
            std::printf("%g ", model.output(0).const_data_ptr<float>()[i]);
        }"""
    project.edit("main.cpp", main)
    lines = """
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE ops)
        install(TARGETS ops vendor_math executorch EXPORT all DESTINATION lib)
        install(EXPORT all DESTINATION lib)"""
    project.configure(VENDOR + library("vendor_kernels", "TARGET direct") + LATE + lines)
    project.build()
    assert list(map(float, run(project.binary / "app").stdout.split())) == PROBED
    run("cmake", "--install", project.binary, "--prefix", tmp_path)
    exported = (tmp_path / "lib/all.cmake").read_text()
    assert "vendor_math" in exported and "vendor_kernels" not in exported
    assert "from_c" in run("nm", "--defined-only", tmp_path / "lib/libops.a").stdout


def test_sources_that_only_the_build_knows(project):
    """A generator expression chooses a source, and the build makes the model and a header."""
    save_calls(project.source / "exported.pte", PROBE)
    project.edit(
        "vendor/src/slow.cpp", '#include "made.h"\nint from_the_chosen_variant() { return MADE; }'
    )
    project.edit("vendor/made.in", "#define MADE 31\n")
    for name in ("unused", "never"):  # Make has to build the target, for its generated header.
        project.edit(f"vendor/src/{name}.cpp", "")
    with project.edit("vendor/CMakeLists.txt").open("a") as file:
        file.write("""
            add_custom_command(OUTPUT made.h DEPENDS made.in
              COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/made.in made.h)
            target_sources(vendor_kernels PRIVATE made.h)
            target_include_directories(vendor_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})""")
    copy = """add_custom_command(OUTPUT m.pte
        COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/exported.pte m.pte)\n"""
    lines = VENDOR + copy + library("vendor_kernels") + app("ops") + LATE
    project.configure(lines, "-DVENDOR_HAS_CONDITIONS=ON", "-DVENDOR_IS_FAST=OFF")
    project.build()
    assert results(project.binary / "app", project.binary / "m.pte") == [*PROBED[:12], 31, 6]
    assert (project.binary / "vendor/libvendor_kernels.a").exists() == (
        project.generator != "Ninja"
    )


def test_a_target_of_the_same_directory_with_pruned_dtypes(ninja_project, real_compiler):
    project, p = ninja_project, Assembler()
    x = p.tensor(1, data=b"\0\0\0@")  # 2.0
    square = p.call("aten::mul.out", x, x, p.tensor(1))
    outputs = [
        p.call("aten::neg.out", square, p.tensor(1)),
        p.call("aten::relu.out", x, p.tensor(1)),
    ]
    model = p.save(project.source / "m.pte", [], outputs)
    project.configure(f"""{RUNTIME}
        file(GLOB_RECURSE sources RELATIVE ${{CMAKE_SOURCE_DIR}} tiny/*.cpp)
        add_library(tiny SHARED EXCLUDE_FROM_ALL ${{sources}})
        aten_codegen_library(ops SELECT m.pte KERNELS tiny/kernels.yaml {SCHEMAS}
          KERNEL_TARGETS tiny NARROW_DTYPES *)
        target_link_libraries(tiny PRIVATE executorch)
        string(APPEND CMAKE_CXX_FLAGS " -fno-rtti")
        target_compile_options(ops PRIVATE -Os)
        {app("ops")}""", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")  # fmt: skip
    project.build()
    assert results(project.binary / "app", model, 2) == [-4, 2]
    symbols = run("nm", "--demangle", project.binary / "app").stdout
    assert "neg_loop<float>" in symbols and "neg_loop<int>" not in symbols
    assert list(project.binary.rglob("*.gch")) and not (project.binary / "libtiny.so").exists()
    commands = json.loads((project.binary / "compile_commands.json").read_text())
    ours = [each["command"] for each in commands if "SelectedKernels" in each["file"]]
    assert ours and all(" -fno-rtti " in each and " -Os " in each for each in ours)


def test_a_link_that_only_the_vendors_directory_can_name(ninja_project):
    project = ninja_project
    model = save_calls(project.source / "m.pte", PROBE)
    for name in ("unused", "never"):
        project.edit(f"vendor/src/{name}.cpp", "")
    project.edit(
        "vendor/src/fast.cpp",
        "int found(); int from_the_chosen_variant() { return found() + FOUND; }",
    )
    found = project.edit("found.cpp", "int found() { return 40; }")
    run("g++", "-c", found, "-o", found.with_suffix(".o"))
    run("ar", "rc", found.with_suffix(".a"), found.with_suffix(".o"))
    with project.edit("vendor/CMakeLists.txt").open("a") as file:
        file.write("""
            add_library(Found::found STATIC IMPORTED)
            set_target_properties(Found::found PROPERTIES
              IMPORTED_LOCATION ${CMAKE_SOURCE_DIR}/found.a INTERFACE_COMPILE_DEFINITIONS FOUND=2)
            target_link_libraries(vendor_kernels PRIVATE Found::found)""")
    said = project.configure(VENDOR + library("vendor_kernels") + app("ops"))
    assert "vendor_kernels is built too" in said.stdout
    project.build()
    assert results(project.binary / "app", model)[12] == 42


HIDDEN_FLAGS = """
    add_definitions(-funsigned-char)
    target_include_directories(vendor_kernels SYSTEM PRIVATE sdk)
    target_include_directories(vendor_kernels PRIVATE own)
    add_library(other STATIC src/slow.cpp)
    target_precompile_headers(other PRIVATE forced.h)
    target_precompile_headers(vendor_kernels REUSE_FROM other)
    set_property(SOURCE src/own_flags.cpp src/in_c.c src/char.c PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    target_sources(vendor_kernels PRIVATE src/included.cpp src/char.c ready.o)
    set_property(SOURCE src/included.cpp PROPERTY HEADER_FILE_ONLY ON)
"""
USES_HIDDEN_FLAGS = """
    #include <which.h>
    int ready();
    extern "C" int char_in_c();
    int from_the_chosen_variant() {
      volatile float zero = 0;
      const int chars = char(200) + char_in_c();
      return chars + WHICH + FORCED + ready() + 1000 * __builtin_isnan(zero / zero);
    }
"""


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja Multi-Config"])
def test_flags_that_no_property_shows(generator, tmp_path):
    project = stand_in(tmp_path, generator)
    model = save_calls(project.source / "m.pte", PROBE)
    for name, text in {
        "sdk/which.h": "#define WHICH 0",
        "own/which.h": "#define WHICH 30",
        "forced.h": "#define FORCED 4",
        "src/included.cpp": USES_HIDDEN_FLAGS,
        "src/fast.cpp": '#include "included.cpp"',
        "src/char.c": "int char_in_c(void) { return (char)200; }",
    }.items():
        project.edit(f"vendor/{name}", text)
    ready = project.edit("vendor/ready.cpp", "int ready() { return 10000; }")
    run("g++", "-c", ready, "-o", ready.with_suffix(".o"))
    vendor = project.edit("vendor/CMakeLists.txt").read_text() + HIDDEN_FLAGS
    project.edit("vendor/CMakeLists.txt", vendor)
    project.configure(
        f"{VENDOR}add_definitions(-ffast-math)\n{library('vendor_kernels')}{app('ops')}"
    )
    program = project.binary / ("Debug/app" if "Multi" in generator else "app")
    project.build()
    assert results(program, model)[12] == 11234 + 200
    project.edit("vendor/CMakeLists.txt", vendor.replace("-funsigned", "-fsigned"))
    project.build()
    assert results(program, model)[12] == 11234 + 200 - 2 * 256


def test_what_is_refused(ninja_project):
    project = ninja_project
    save_calls(project.source / "m.pte", PROBE)
    before = VENDOR + "add_library(theirs INTERFACE IMPORTED)\nadd_subdirectory(llm)\n"
    for call, message in {
        library("typo"): "'typo', which is not a target yet",
        library("executorch"): "is not a static, shared or object library",
        library("theirs"): "only imported libraries (theirs)",
        library("vendor_kernels", "CHECK"): "CHECK does not work with KERNEL_TARGETS",
        library("llm_kernels"): "no source defines 'vendor::native::probe_out'",
        library(
            "vendor_kernels", "EXCLUDE_SOURCES vendor/src/probe.cpp"
        ): "searched vendor_kernels",
        library("vendor_kernels", select="llm::by_call.out"): "no kernel for 'llm::by_call.out'",
    }.items():
        result = project.configure(before + call, check=False)
        assert result.returncode == 1 and message in words(result.stderr)
    # The kernel may be in the imported library, so only the linker can tell.
    said = project.configure(before + library("llm_kernels theirs")).stdout
    assert "links theirs as it is" in said
