"""TARGET c, in a project of C and in one of C++."""

import pytest
import torch

from tests.support.assembled import Assembler
from tests.support.cmake import Project
from tests.support.commands import generate, run

MAIN = """
#include <stdio.h>
#include "net.h"
static union { double aligned; unsigned char bytes[NET_ARENA_BYTES]; } arena;
int main(void) {
  float out[2];
  net_init(&arena);
  if (net_forward(&arena, out)) return 1;
  printf("%g", out[0]);
}
"""
KERNEL = """
from typing import Annotated
import codegen
from factor import FACTOR
Row = Annotated[codegen.Tensor, "float32[n]"]
@codegen.kernel("aten::neg")
def neg(x: Row, *, out: Row):
    for i in range(len(x)):
        out[i] = x[i] * FACTOR
"""
MAKES_THE_MODEL = """
    add_custom_command(OUTPUT net.pte DEPENDS exported.pte
      COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/exported.pte net.pte)
"""


def save_model(path, value):
    p = Assembler()
    roots = p.call(
        "aten::sqrt.out", p.tensor(2, data=torch.tensor([value, 1]).numpy().tobytes()), p.tensor(2)
    )
    return p.save(path, [], [p.call("aten::neg.out", roots, p.tensor(2))])


def app(main):
    return f"\nadd_executable(app {main})\ntarget_link_libraries(app PRIVATE ops)"


@pytest.mark.parametrize(
    ("generator", "language", "is_built"), [("Ninja", "C", True), ("Unix Makefiles", "CXX", False)]
)
def test_the_app_follows_its_model_and_its_kernels(generator, language, is_built, tmp_path):
    project, main = (
        Project(tmp_path, generator, launcher=""),
        "main.c" if language == "C" else "main.cpp",
    )
    project.edit(main, MAIN)
    project.edit("kernels.py", KERNEL)
    project.edit("factor.py", "FACTOR = 10")
    model = "exported.pte" if is_built else "net.pte"
    save_model(project.edit(model), 4.0)
    library = (
        "aten_codegen_library(ops TARGET c SELECT net.pte CUSTOM_OPS kernels.py STATE separate)"
    )
    project.configure(MAKES_THE_MODEL * is_built + library + app(main), languages=language)
    project.build()
    assert run(project.binary / "app").stdout == "20"
    project.assert_idle()
    project.edit("factor.py", "FACTOR = -100")  # Only the depfile names this file.
    project.build()
    assert run(project.binary / "app").stdout == "-200"
    save_model(project.edit(model), 9.0)
    project.build()
    assert run(project.binary / "app").stdout == "-300"


def test_check_verifies_a_committed_folder(tmp_path):
    project = Project(tmp_path, "Ninja", launcher="")
    project.edit("main.c", MAIN)
    generate(
        project.source / "net",
        "--target",
        "c",
        "--select",
        save_model(project.edit("net.pte"), 4.0),
    )
    library = "aten_codegen_library(ops TARGET c SELECT net.pte INSTALL_DIR net CHECK)"
    project.configure(library + app("main.c"), languages="C")
    project.build()
    assert run(project.binary / "app").stdout == "-2"
    save_model(project.edit("net.pte"), 9.0)
    result = project.attempt()
    assert result.returncode != 0 and "net.weights.c" in result.stdout + result.stderr


def test_a_self_test_follows_its_files_and_takes_zephyrs_flags(tmp_path):
    project = Project(tmp_path, "Ninja", launcher="")
    project.edit(
        "main.c", MAIN.replace("net_forward(&arena, out)", "out[0] = 0, net_self_test(&arena)")
    )
    save_model(project.edit("exported.pte"), 4.0)
    project.edit("y.raw").write_bytes(torch.tensor([-2.0, -1]).numpy().tobytes())
    zephyr = """
        add_custom_target(zephyr_generated_headers)
        add_library(zephyr_interface INTERFACE)
        target_compile_options(zephyr_interface INTERFACE -Dnet_forward=in_zephyr)
        link_libraries(m)
    """
    library = "aten_codegen_library(ops TARGET c SELECT net.pte SELF_TEST y.raw MAX_RAM 1K)"
    project.configure(zephyr + MAKES_THE_MODEL + library + app("main.c"), languages="C")
    project.build()
    assert "in_zephyr" in run("nm", project.binary / "app").stdout
    run(project.binary / "app")
    project.edit("y.raw").write_bytes(bytes(8))
    project.build()
    assert run(project.binary / "app", check=False).returncode == 1
