"""TARGET direct, with a model that is a source and with one that the build makes."""

# ruff: noqa: E501

import math
import shutil

import pytest
import torch
from executorch.exir.scalar_type import ScalarType

from tests.support.assembled import Assembler
from tests.support.cmake import Project
from tests.support.commands import run
from tests.support.environment import ROOT
from tests.support.wheels import TORCH_SCHEMAS

LARGE = 300_000  # So many elements that the weights go into a binary file for the assembler.
MAIN = """
#include <cstdio>
#include "my_model.h"
static my_model::Forward model;
int main() {
  std::printf("%d %zu ", int(model.execute()), model.kTempBytes);
  std::printf("%g", model.output(0).const_data_ptr<float>()[0]);
}
"""
LIBRARY = f"""
    aten_codegen_library(ops TARGET direct SELECT my-model.pte SOURCE_PATH "{TORCH_SCHEMAS}"
      KERNELS k/kernels.yaml KERNEL_SOURCES k TEMP_BYTES 32 WEIGHTS_SECTION .flash2)
    add_executable(app main.cpp)
    target_link_libraries(app PRIVATE ops)
"""
MAKES_THE_MODEL = """
    add_custom_command(OUTPUT my-model.pte DEPENDS exported.pte
      COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/exported.pte my-model.pte)
"""


def save_model(path, operator, count, value):
    p = Assembler()
    weights = p.tensor(count, data=torch.full([count], value).numpy().tobytes())
    p.save(path, [], [p.call(operator, weights, p.tensor(count))])


@pytest.mark.parametrize(("generator", "is_built"), [("Ninja", True), ("Unix Makefiles", False)])
def test_the_app_follows_its_model(generator, is_built, tmp_path):
    project = Project(tmp_path, generator, launcher="")
    shutil.copytree(ROOT / "examples" / "small_binary" / "kernels", project.source / "k")
    project.edit("main.cpp", MAIN)
    name = "exported.pte" if is_built else "my-model.pte"
    save_model(project.edit(name), "aten::relu.out", 2, 1.0)
    optimise = f"-DCMAKE_INTERPROCEDURAL_OPTIMIZATION={is_built}"
    project.configure(MAKES_THE_MODEL * is_built + LIBRARY, optimise)
    project.build()
    assert run(project.binary / "app").stdout == "0 32 1"
    for value in (2.0, 3.0):  # The second time, only the data of the weights changes.
        save_model(project.edit(name), "aten::neg.out", LARGE, value)
        project.build()
        assert run(project.binary / "app").stdout == f"0 32 {-value:g}"
    assert ".flash2" in run("objdump", "-h", project.binary / "app").stdout
    project.assert_idle()


@pytest.mark.parametrize(
    ("generator", "item"), [("Ninja", "models"), ("Unix Makefiles", "m*/*.pte")]
)
def test_a_new_model_in_a_selected_folder_is_built(generator, item, tmp_path):
    project = Project(tmp_path, generator)
    shutil.copytree(ROOT / "examples" / "small_binary" / "kernels", project.source / "k")
    (project.source / "models").mkdir()
    save_model(project.edit("models/a.pte"), "aten::relu.out", 2, 1.0)
    flags = f'KERNELS k/kernels.yaml SOURCE_PATH "{TORCH_SCHEMAS}" TEMP_BYTES 0'
    project.configure(f"aten_codegen_library(ops TARGET direct SELECT {item} {flags})")

    def compiled():
        project.build()
        return run("ar", "t", project.binary / "libops.a").stdout.split()

    assert "a.cpp.o" in compiled()
    project.assert_idle()
    save_model(project.edit("models/b.pte"), "aten::neg.out", 2, 1.0)
    assert {"a.cpp.o", "b.cpp.o"} <= set(compiled())
    project.edit("models/a.pte").unlink()
    assert "a.cpp.o" not in compiled()


TWO_MODELS = """
#include <cstdio>
#include "floats.h"
#include "ints.h"
int main() {
  floats::Forward a;
  ints::Forward b;
  std::printf("%d ", int(a.execute()) + int(b.execute()));
  std::printf("%g %d", *a.output(0).const_data_ptr<float>(), *b.output(0).const_data_ptr<int>());
}
"""
# Both kernels have the same inline helper, and one needs a file that nothing calls.
SHARED_HELPER = """
#include <executorch/runtime/kernel/kernel_includes.h>
using executorch::aten::Tensor;
using Context = executorch::runtime::KernelRuntimeContext;
inline int offset;
inline Tensor& negate(Context& context, const Tensor& x, Tensor& out) {
  ET_SWITCH_REAL_TYPES(x.scalar_type(), context, "negate", T, [&] {
    *out.mutable_data_ptr<T>() = offset - *x.const_data_ptr<T>();
  });
  return out;
}
"""


def test_two_libraries_in_one_program_both_run_or_do_not_link(tmp_path):
    project = Project(tmp_path, "Ninja", launcher="")
    project.edit("main.cpp", TWO_MODELS)
    project.edit("k/helper.h", SHARED_HELPER)
    project.edit("k/start.cpp", '#include "helper.h"\nstatic int done = offset = 10;')
    project.edit(
        "k.yaml",
        "".join(f"- {{op: {n}.out, dispatch: {{CPU: my::{n}}}}}\n" for n in ("neg", "abs")),
    )
    for name in ("neg", "abs"):
        signature = f"Tensor& {name}(Context& c, const Tensor& x, Tensor& out)"
        project.edit(
            f"k/{name}.cpp",
            f'#include "helper.h"\nnamespace my::native {{ {signature} {{ return negate(c, x, out); }} }}',
        )
        project.edit(f"k/{name}_test.cpp", f"namespace my::native {{ {signature} {{}} }}")

    def save_ints(operator):
        p, as_int = Assembler(), {"scalar_type": ScalarType.INT}
        result = p.call(operator, p.tensor(1, data=b"\3\0\0\0", **as_int), p.tensor(1, **as_int))
        p.save(project.edit("model.pte"), [], [result])

    save_model(project.edit("floats.pte"), "aten::neg.out", 1, 2.0)
    save_ints("aten::abs.out")
    common = f"""TARGET direct SOURCE_PATH "{TORCH_SCHEMAS}" KERNELS k.yaml KERNEL_SOURCES k
        NARROW_DTYPES * EXCLUDE_SOURCES neg_test.cpp k/abs_test.cpp"""
    project.configure(f"""
        aten_codegen_library(a SELECT floats.pte {common})
        aten_codegen_library(b SELECT model.pte MODEL_NAMES ints=model.pte {common})
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE a b)""")
    project.build()
    assert run(project.binary / "app").stdout == "0 8 7"
    save_ints("aten::neg.out")
    assert "multiple definition of `my::native::neg" in project.attempt().stdout


def test_narrowed_kernels_share_a_precompiled_header(tmp_path, real_compiler):
    project = Project(tmp_path, "Ninja", launcher="")
    shutil.copytree(ROOT / "examples" / "small_binary" / "kernels", project.source / "k")
    first_line = "#ifdef ET_LOG\n#error A header came first\n#endif\n"
    project.edit("k/op_neg.cpp", first_line + (project.source / "k/op_neg.cpp").read_text())
    project.edit("own.cpp", first_line)
    project.edit("main.cpp", MAIN)
    p = Assembler()
    x = p.tensor(1, data=torch.tensor(-0.5).numpy().tobytes())
    for name in ("neg", "relu", "sin", "tanh"):
        x = p.call(f"aten::{name}.out", x, p.tensor(1))
    p.save(project.edit("my-model.pte"), [], [x])
    library = LIBRARY.replace("TEMP_BYTES", "NARROW_DTYPES relu sin tanh TEMP_BYTES")
    project.configure(
        f"{library}target_sources(ops PRIVATE own.cpp)", "-DCMAKE_CXX_FLAGS=-Werror=invalid-pch"
    )
    project.build()
    assert run(project.binary / "app").stdout == f"0 32 {math.tanh(math.sin(0.5)):g}"
    assert list(project.binary.rglob("*.gch"))
    project.assert_idle()
