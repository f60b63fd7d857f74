"""The component ExecuTorchFunctions, in a project that is written for ExecuTorch's generator."""

import sys

import pytest
import yaml
from executorch.exir.scalar_type import ScalarType

from tests.support.assembled import Assembler
from tests.support.commands import command, run
from tests.support.stand_in import RUNTIME, app, results, stand_in, words
from tests.support.wheels import TORCH

# A project includes ExecuTorch's file of this name in many directories.
THEIRS = """
    foreach(name gen_selected_ops generate_bindings_for_kernels gen_operators_lib)
      function(${name})
        message(FATAL_ERROR "ExecuTorch's own function was called")
      endfunction()
    endforeach()
"""
HEAD = f"""
    {RUNTIME}
    set(PYTHON_EXECUTABLE "{sys.executable}")
    set(EXECUTORCH_ROOT ${{CMAKE_SOURCE_DIR}})
    include(Codegen.cmake)
    file(GLOB_RECURSE sources tiny/*.cpp)
    add_library(portable_kernels STATIC EXCLUDE_FROM_ALL ${{sources}})
    target_link_libraries(portable_kernels PRIVATE executorch)
    find_package(AtenCodegen COMPONENTS ExecuTorchFunctions)
"""


@pytest.fixture(params=["Ninja", "Unix Makefiles"])
def project(request, tmp_path):
    return with_their_file(stand_in(tmp_path, request.param))


@pytest.fixture
def ninja_project(tmp_path):
    return with_their_file(stand_in(tmp_path, "Ninja"))


def with_their_file(project):
    project.edit("Codegen.cmake", THEIRS)
    return project


def calls(selection, dtypes="OFF", more="", kernels="tiny/kernels.yaml"):
    return f"""
        gen_selected_ops(LIB_NAME "ops" OPS_SCHEMA_YAML "" INCLUDE_ALL_OPS OFF {selection}
          DTYPE_SELECTIVE_BUILD "{dtypes}")
        generate_bindings_for_kernels(LIB_NAME "ops" FUNCTIONS_YAML {kernels} CUSTOM_OPS_YAML ""
          DTYPE_SELECTIVE_BUILD "{dtypes}")
        gen_operators_lib({more} LIB_NAME "ops" KERNEL_LIBS portable_kernels DEPS executorch
          DTYPE_SELECTIVE_BUILD "{dtypes}")
    """


def save_model(path, *others, dtype=ScalarType.FLOAT):
    """Saves a model that negates 2.0, and calls other operators with only an output."""
    p = Assembler()
    x, out = p.tensor(1, data=b"\0\0\0@", scalar_type=dtype), p.tensor(1, scalar_type=dtype)
    return p.save(
        path, [], [p.call("aten::neg.out", x, out), *(p.call(n, p.tensor(1)) for n in others)]
    )


def test_dtype_selection_compiles_only_what_the_model_needs(project):
    model = save_model(project.source / "m.pte")
    project.edit("sub/CMakeLists.txt", f"""
        include(../Codegen.cmake)
        set(ATEN_CODEGEN_KEYWORDS NARROW_DTYPES *)
        {calls("ROOT_OPS OFF OPS_FROM_MODEL ./m.pte", "ON")}
        target_link_options(ops INTERFACE
          "SHELL:LINKER:--whole-archive \\"$<TARGET_FILE:ops>\\" LINKER:--no-whole-archive")
        file(WRITE ${{CMAKE_BINARY_DIR}}/variables
          "${{gen_selected_ops_output_yaml}};${{gen_command_sources}}")
        set(header ops/executorch/runtime/kernel/selected_max_kernel_num.h)
        add_custom_command(OUTPUT ${{header}} COMMAND echo "Like gen_selected_max_kernel_num.")
        add_custom_target(registry_size DEPENDS ${{header}})
        install(TARGETS ops DESTINATION lib PUBLIC_HEADER DESTINATION include)""")  # fmt: skip
    project.configure(f"{HEAD}add_subdirectory(sub)\n{app('ops')}")
    project.build()
    assert results(project.binary / "app", model) == [-2]
    symbols = run("nm", "--demangle", project.binary / "app").stdout
    assert "neg_loop<float>" in symbols and "neg_loop<int>" not in symbols and "relu" not in symbols
    assert not (project.binary / "libportable_kernels.a").exists()
    project.assert_idle()

    folder = project.binary / "sub" / "ops"
    names = [
        "selected_operators.yaml",
        "RegisterCodegenUnboxedKernelsEverything.cpp",
        "Functions.h",
        "NativeFunctions.h",
    ]
    assert (project.binary / "variables").read_text().split(";") == [str(folder / n) for n in names]
    assert list(yaml.safe_load((folder / names[0]).read_text())["operators"]) == ["aten::neg.out"]
    run("cmake", "--install", project.binary, "--prefix", project.binary / "installed")
    headers = sorted(path.name for path in (project.binary / "installed/include").iterdir())
    assert headers == [*names[2:], "selected_op_variants.h"]
    in_ints = save_model(project.source / "ints.pte", dtype=ScalarType.INT)
    assert "aten::neg.out: Int" in command("compare", folder, in_ints).out


def test_an_operator_may_come_from_another_library_but_must_be_linked(project):
    model = save_model(project.source / "m.pte", "llm::by_call.out")
    project.edit("tiny/kernels.yaml", "- {op: neg.out, kernels: [{kernel_name: tiny::neg_out}]}")
    for unneeded in (project.source / "tiny").glob("op_[!n]*.cpp"):
        unneeded.unlink()
    project.edit("llm/by_macro.cpp", "")
    head = f"{HEAD}add_compile_definitions(MAY_BUILD_ALL)\nadd_subdirectory(llm EXCLUDE_FROM_ALL)\n"
    lines = calls("OPS_FROM_MODEL m.pte ROOT_OPS aten::neg.out,aten::ngeative.out")
    project.configure(head + lines + app("ops"))
    for _ in range(2):  # The first failure leaves no program behind.
        failed = project.attempt()
        said = failed.stdout + failed.stderr
        assert (
            failed.returncode and "needs 'llm::by_call.out', and nothing in app registers" in said
        )
    project.configure(head + lines + app("ops", "llm_kernels"))
    project.build()
    assert results(project.binary / "app", model, 2) == [-2, 22]

    # Its kernels are not pruned, and it has only the operators that the link has checked.
    in_ints = save_model(project.source / "ints.pte", "llm::by_call.out", dtype=ScalarType.INT)
    assert command("compare", project.binary / "ops", in_ints).status == 0
    assert command("compare", project.binary / "ops", "aten::ngeative.out").status == 1


def test_a_model_from_a_custom_target_and_a_kernel_behind_another_library(project):
    model = save_model(project.source / "exported.pte")
    project.edit("empty.cpp", "")
    lines = calls("OPS_FROM_MODEL ${CMAKE_BINARY_DIR}/m.pte", "ON")
    project.configure(f"""{HEAD}
        add_library(real STATIC tiny/op_neg.cpp tiny/util/shapes.cpp)
        add_library(umbrella STATIC empty.cpp)
        target_link_libraries(real PRIVATE executorch)
        target_link_libraries(umbrella PUBLIC real)
        add_custom_target(model COMMAND ${{CMAKE_COMMAND}} -E copy "{model}" m.pte)
        {lines.replace("portable_kernels", "umbrella")}
        add_dependencies(ops model)
        {app("ops")}""")  # fmt: skip
    project.build()
    assert results(project.binary / "app", project.binary / "m.pte") == [-2]


def test_a_call_that_does_not_fit_its_kernel_fails_the_build(ninja_project):
    p = Assembler()
    p.save(ninja_project.source / "m.pte", [], [p.call("aten::neg.out", p.tensor(1))])
    result = ninja_project.configure(HEAD + calls("OPS_FROM_MODEL m.pte"), check=False)
    assert result.returncode == 1 and "against its schema" in result.stderr


def test_a_shared_library_of_all_operators_from_a_merged_kernel_file(ninja_project):
    project = ninja_project
    model = save_model(project.source / "m.pte")
    project.edit("neg.yaml", "- {op: neg.out, kernels: [{kernel_name: tiny::neg_out}]}")
    for unneeded in (project.source / "tiny").glob("op_[!n]*.cpp"):
        unneeded.unlink()
    merge = """add_custom_command(OUTPUT merged.yaml
        COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/neg.yaml merged.yaml)"""
    lines = calls("", more="SHARED", kernels="${CMAKE_BINARY_DIR}/merged.yaml")
    lines = merge + lines.replace("INCLUDE_ALL_OPS OFF", "INCLUDE_ALL_OPS ON")
    project.configure(HEAD + lines + app("ops"), "-DCMAKE_POSITION_INDEPENDENT_CODE=ON")
    project.build()
    assert (project.binary / "libops.so").exists()
    assert results(project.binary / "app", model) == [-2]


AOT_KERNEL = """
    #include <ATen/core/Tensor.h>
    namespace acme::native {
    at::Tensor& triple_out(const at::Tensor& x, at::Tensor& out) { return out.copy_(x).mul_(3); }
    }
"""
AOT_OPERATORS = """
    - func: from_cmake::triple.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
      kernels: [{arg_meta: null, kernel_name: acme::triple_out}]
    - func: from_cmake::unselected.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
      kernels: [{arg_meta: null, kernel_name: acme::unselected_out}]
"""


def test_the_files_for_gen_custom_ops_aot_lib_and_wrappers_without_a_library(ninja_project):
    import torch

    project = ninja_project
    project.edit("triple.cpp", AOT_KERNEL)
    project.edit("custom.yaml", AOT_OPERATORS)
    project.configure(f"""{HEAD}
        gen_selected_ops(LIB_NAME aot ROOT_OPS "from_cmake::triple.out")
        generate_bindings_for_kernels(LIB_NAME aot CUSTOM_OPS_YAML custom.yaml
          ADD_EXCEPTION_BOUNDARY)
        set(folder ${{CMAKE_BINARY_DIR}}/aot)
        add_library(aot SHARED ${{folder}}/RegisterCPUCustomOps.cpp ${{folder}}/RegisterSchema.cpp
          ${{folder}}/CustomOpsNativeFunctions.h triple.cpp)
        target_compile_features(aot PRIVATE cxx_std_20)
        target_include_directories(aot PRIVATE "{TORCH}/include")
        target_link_libraries(aot PRIVATE "{TORCH}/lib/libtorch_cpu.so" "{TORCH}/lib/libc10.so")
        list(SUBLIST gen_command_sources 0 3 wrappers)
        add_library(wrappers STATIC ${{wrappers}})
        target_link_libraries(wrappers PRIVATE executorch)""")  # fmt: skip
    project.build()
    torch.ops.load_library(project.binary / "libaot.so")
    assert torch.ops.from_cmake.triple.out(torch.ones(2), out=torch.empty(2)).tolist() == [3, 3]
    assert not hasattr(torch.ops.from_cmake, "unselected")
    assert "triple_out" in run("nm", "-u", project.binary / "libwrappers.a").stdout


def test_mistakes(ninja_project):
    def said(lines):
        return words(ninja_project.configure(lines, check=False).stderr)

    assert "move find_package before its add_subdirectory" in said(HEAD)
    assert "first, in the same CMakeLists.txt" in said(HEAD + "gen_operators_lib(LIB_NAME ops)")
    assert "no component 'Typo'" in said("find_package(AtenCodegen REQUIRED COMPONENTS Typo)")
