"""TARGET direct, with a model that is a source and with one that the build makes."""

import shutil

import pytest
import torch

from tests.support.assembled import Assembler
from tests.support.cmake import Project
from tests.support.commands import run
from tests.support.environment import ROOT
from tests.support.wheels import TORCH_SCHEMAS

LARGE = 300_000  # Elements that no longer go through the C++ parser.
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
    flags = f'KERNELS k/kernels.yaml SOURCE_PATH "{TORCH_SCHEMAS}"'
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
