"""Real cmake, under Ninja and under Make, in folders with spaces in their names."""

import pytest
import torch

from codegen.runtimes import pytorch_operators
from codegen.targets.pytorch.lightweight.shards import shard_of
from tests.support import lite
from tests.support.cmake import Project
from tests.support.commands import generate, run, wrapped
from tests.support.environment import SAMPLE
from tests.support.wheels import TORCH

FIRST_SHARDS = ["RegisterCodegenUnboxedKernels_0.cpp", "UnboxingFunctions_0.cpp"]


@pytest.fixture(params=["Ninja", "Unix Makefiles"])
def project(request, tmp_path):
    return Project(tmp_path, request.param)


def test_life_of_a_build(project):
    # A package of the same name in the source folder, as in ExecuTorch's checkout.
    project.edit("codegen/__init__.py", "raise SystemExit('the wrong package')")
    project.edit("my ops.txt", "aten::t")
    lite.export(torch.nn.ReLU(), project.edit("model.ptl"))
    project.configure(
        f'aten_codegen_library(ops SELECT model.ptl "my ops.txt" aten::view SOURCE_PATH "{SAMPLE}")'
    )
    assert project.build() == FIRST_SHARDS
    assert wrapped(project.output) == ["aten::relu", "aten::relu_", "aten::view", "aten::t"]
    project.assert_idle()

    project.edit("my ops.txt", "aten::t # the same selection")
    assert project.build() == []
    project.assert_idle()

    lite.export(torch.nn.GELU(), project.edit("model.ptl"))
    assert project.build() == FIRST_SHARDS
    assert wrapped(project.output) == ["aten::gelu", "aten::view", "aten::t"]

    project.edit("my ops.txt", "aten::t\naten::lineer")
    for _ in range(2):
        failed = project.attempt()
        assert failed.returncode != 0
        assert "my ops.txt:2:1: error: unknown operator" in failed.stdout + failed.stderr

    built_in = pytorch_operators(is_mobile=True).overloads
    many = "\n".join(sorted(name for name in built_in if name.startswith("prim::")))
    project.edit("my ops.txt", many)
    assert len(project.build()) >= 13 and len(list(project.output.glob("*.cpp"))) == 15
    project.edit("my ops.txt", many + "\naten::linear")
    assert project.build() == [
        f"RegisterCodegenUnboxedKernels_{shard_of('linear', 10)}.cpp",
        f"UnboxingFunctions_{shard_of('linear', 5)}.cpp",
    ]
    project.edit("my ops.txt", "aten::t")
    project.build()
    assert sorted(path.name for path in project.output.glob("*.cpp")) == FIRST_SHARDS
    project.assert_idle()


def test_static_initialisers_run_once_through_any_chain_of_libraries(project):
    project.edit("hello.cpp", '#include <cstdio>\nstatic int said = std::puts("registered");')
    project.edit("middle.cpp", "int unused;")
    project.edit("main.cpp", "int main() {}")
    schemas = project.edit("s/native/native_functions.yaml", "- func: t(Tensor self) -> Tensor")
    project.edit("s/native/tags.yaml", "[]")
    project.configure("""
        aten_codegen_library(ops SELECT aten::t aten::relu NO_STRICT SHARDS 2 FORMAT
                             SOURCE_PATH s SOURCES hello.cpp)
        add_library(middle STATIC middle.cpp)
        target_link_libraries(middle PRIVATE ops)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE middle)
        add_library(core SHARED middle.cpp)
        target_link_libraries(core PUBLIC middle)
        add_executable(through_shared main.cpp)
        target_link_libraries(through_shared PRIVATE -Wl,--no-as-needed core)""")
    assert len(project.build()) == 4
    assert run(project.binary / "app").stdout == "registered\n"
    assert run(project.binary / "through_shared").stdout == "registered\n"
    (project.output / FIRST_SHARDS[0]).unlink()
    assert project.build() == FIRST_SHARDS[:1]
    # Only the depfile names the schema file.
    project.edit(schemas, schemas.read_text() + "\n- func: relu(Tensor self) -> Tensor")
    project.build()
    assert wrapped(project.output) == ["aten::t", "aten::relu"]
    project.assert_idle()


def test_check_holds_committed_sources_to_their_inputs(project):
    generate(project.source / "kept", "-s", SAMPLE, "--select", project.edit("ops.txt", "t"))
    project.configure(
        f'aten_codegen_library(ops CHECK SELECT ops.txt SOURCE_PATH "{SAMPLE}" INSTALL_DIR kept)'
    )
    assert project.build() == FIRST_SHARDS
    project.edit("ops.txt", "view")
    failed = project.attempt()
    assert failed.returncode != 0 and "out of date" in failed.stdout + failed.stderr


def test_an_unknown_keyword_is_refused(project):
    result = project.configure("aten_codegen_library(ops SELEKT aten::t)", check=False)
    assert "unknown arguments: SELEKT" in result.stderr


def test_pytorchs_own_two_steps(project):
    project.edit("ops.yaml", "- aten::relu")
    project.configure(f"""
        set(out "${{CMAKE_BINARY_DIR}}/aten/src/ATen")
        set(generator "${{Python_EXECUTABLE}}" -m codegen.gen_unboxing --source-path "{SAMPLE}"
            --install_dir "${{out}}"
            --output-dependencies "${{out}}/generated_unboxing_sources.cmake"
            --TEST_ONLY_op_registration_allowlist_yaml_path "${{CMAKE_SOURCE_DIR}}/ops.yaml")
        execute_process(COMMAND ${{generator}} --dry-run COMMAND_ERROR_IS_FATAL ANY)
        include("${{out}}/generated_unboxing_sources.cmake")
        add_custom_command(
            OUTPUT ${{generated_unboxing_sources}} "${{out}}/generated_unboxing_sources.cmake"
            COMMAND ${{generator}} VERBATIM)
        add_library(torch_like STATIC ${{generated_unboxing_sources}})
        target_include_directories(torch_like PRIVATE "{TORCH}/include")
        target_compile_features(torch_like PRIVATE cxx_std_20)""")
    folder = project.binary / "aten" / "src" / "ATen"
    assert [path.name for path in folder.iterdir()] == ["generated_unboxing_sources.cmake"]
    assert project.build() == FIRST_SHARDS
    assert wrapped(folder) == ["aten::relu", "aten::relu.out"]
    assert project.build() == []
