"""Dtype pruning keeps only the needed instantiations of kernels, and the models still run."""
# ruff: noqa: E501

import re
import shutil

import pytest
import torch

from tests.support import exported
from tests.support.commands import command, generate, run, write
from tests.support.environment import QUICK_COMPILER, ROOT, need_program
from tests.support.stand_in import runner_object
from tests.support.toolchain import (
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    link,
    objects,
    sources_in,
)
from tests.support.wheels import TORCH_SCHEMAS

KERNELS = ROOT / "examples" / "small_binary" / "kernels"
LIBRARY = ["-s", TORCH_SCHEMAS, "--kernels", KERNELS / "kernels.yaml", "--narrow-dtypes", "*"]
FLAGS = [*EXECUTORCH_FLAGS, *STRICT]
KEPT = {"mul<float>", "relu<int>", "unary<float>", "unary<double>"}


class Mixed(torch.nn.Module):
    def forward(self, x, n, d):
        return x * x, n.relu(), d.tanh()


INPUTS = [torch.tensor([1.5, -2.0]), torch.tensor([3, -4]).int(), torch.tensor([0.5]).double()]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return exported.pte(Mixed(), INPUTS, tmp_path_factory.mktemp("model") / "m.pte")


def instantiations(built):
    symbols = run("nm", "--demangle", *built).stdout
    return {"".join(pair) for pair in re.findall(r"(\w+)_loop(<[\w ]+>)", symbols)}


def library(folder, *flags):
    return generate(folder, *LIBRARY, "--kernel-sources", KERNELS, "--select", *flags)


def program(built):
    return link([runner_object(), *built], *EXECUTORCH_LIBRARIES)


@pytest.mark.parametrize(
    ("compiler", "level"), [(QUICK_COMPILER, "-Os"), ("clang++", "-O2")], ids=["g++", "clang++"]
)
def test_each_kernel_keeps_just_its_dtypes(model, compiler, level, tmp_path):
    folder = library(tmp_path, model)
    built = objects(sources_in(folder), [*FLAGS, level], [folder, KERNELS], need_program(compiler))
    assert (
        instantiations(built) == KEPT
    )  # `unary` has an unknown label, so it gets every kept dtype.
    exported.assert_runs_as_eager(program(built), model, Mixed(), INPUTS)


def test_a_dtype_that_was_left_out_aborts_until_it_is_kept(model, tmp_path):
    inputs = [INPUTS[1].long(), *INPUTS[1:]]
    other = exported.pte(Mixed(), inputs, tmp_path / "other.pte")
    folder = library(tmp_path / "narrow", model)
    built = objects(sources_in(folder), [*FLAGS, "-Os"], [folder, KERNELS])
    process = exported.start(program(built), other, inputs)
    assert process.returncode < 0 and "mul.out was built without the dtype Long" in process.stderr

    folder = library(tmp_path / "wide", model, "--keep-dtypes", "aten::mul=int64")
    built = objects(sources_in(folder), [*FLAGS, "-Os"], [folder, KERNELS])
    assert instantiations(built) == {*KEPT, "mul<long>"}
    exported.assert_runs_as_eager(program(built), other, Mixed(), inputs)


def test_an_operator_that_is_selected_by_name_keeps_all(model, tmp_path):
    folder = library(tmp_path, model, "aten::neg.out")
    found = instantiations(objects(sources_in(folder), [*FLAGS, "-Os"], [folder, KERNELS]))
    assert {name for name in found if not name.startswith("neg")} == KEPT
    assert len(found - KEPT) == 7


# The way in which ExecuTorch's selective_build.h calls should_include_kernel_dtype.
THEIR_HOOK = """
#include <cstdlib>
#include "selected_op_variants.h"
#define ET_INTERNAL_CHECK_SELECTIVE_BUILD(dtype) \\
  if (!should_include_kernel_dtype(et_switch_name, dtype)) std::abort()
"""


@pytest.mark.parametrize("level", ["-Os", "-O2"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("first", ['#include "DtypePruning.h"\n', THEIR_HOOK], ids=["ours", "hook"])
def test_in_a_build_system_of_ones_own(model, first, compiler, level, tmp_path):
    folder = generate(tmp_path / "out", *LIBRARY, "--select", model)
    source = write(tmp_path / "k.cpp", first + '#include "op_mul.cpp"\n#include "op_relu.cpp"\n')
    built = objects([source], [*FLAGS, level], [folder, KERNELS], need_program(compiler))
    assert instantiations(built) == {"mul<float>", "relu<int>"}


LABELS = """
#include "DtypePruning.h"
#include <executorch/runtime/kernel/kernel_includes.h>
using namespace executorch::runtime;
using executorch::aten::ScalarType;
template <class... T> void late_loop();
template <class... T> void nested_loop();
template <class... T> void parameter_loop();

void late(KernelRuntimeContext& context, ScalarType dtype, const char* label) {
  ET_SWITCH_REAL_TYPES(dtype, context, label, T, [&] { late_loop<T>(); });
}
void nested(KernelRuntimeContext& context, ScalarType a, ScalarType b, int only_for_complex) {
  constexpr auto name = "aten_has_no::such.out";
  ET_SWITCH_TWO_TYPES(Int, Bool, a, context, name, A, [&] {
    ET_SWITCH_ALL_TYPES(b, context, "mul.Scalar_out", B, [&] { nested_loop<decltype(A() + B())>(); });
  });
  ET_SWITCH_COMPLEX_TYPES(a, context, name, C, [&] { (void)only_for_complex; nested_loop<C>(); });
}
template <const char* Name>
void parameter(KernelRuntimeContext& context, ScalarType dtype) {
  ET_SWITCH_REAL_TYPES(dtype, context, Name, T, [&] { parameter_loop<T>(); });
}
static constexpr char kName[] = "relu.out";
void use(KernelRuntimeContext& context, ScalarType dtype) { parameter<kName>(context, dtype); }
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++", "arm-none-eabi-g++"])
def test_every_way_to_give_a_label(model, compiler, tmp_path):
    folder = generate(tmp_path / "out", *LIBRARY, "--select", model)
    source = write(tmp_path / "k.cpp", LABELS)
    found = instantiations(objects([source], [*FLAGS, "-O0"], [folder], need_program(compiler)))
    int32 = "long" if compiler.startswith("arm") else "int"
    assert found == {
        *("late<float>", "late<double>", f"late<{int32}>"),
        *("nested<float>", f"parameter<{int32}>"),
    }


SURPRISING = """
#ifdef ET_SWITCH_REAL_TYPES
#error "A header came before the first line"
#endif
#include "util/shapes.h"
namespace tiny::native {
Tensor& mul_out(Context& context, const Tensor& a, const Tensor& b, Tensor& out) {
  ET_SWITCH_REAL_TYPES(executorch::aten::ScalarType::Long, context, "mul.out", T, [&] {
    for (int i = T(); i < out.numel(); ++i) {
      out.mutable_data_ptr<float>()[i] = a.const_data_ptr<float>()[i] * b.const_data_ptr<float>()[i];
    }
  });
  return out;
}
}
"""


def test_a_kernel_outside_narrow_dtypes_keeps_a_dtype_that_no_call_uses(model, tmp_path):
    kernels = shutil.copytree(KERNELS, tmp_path / "k")
    write(kernels / "op_mul.cpp", SURPRISING)
    flags = [
        *LIBRARY[:4],
        "--kernel-sources",
        kernels,
        "--select",
        model,
        "--narrow-dtypes",
        "relu",
    ]
    status, _, err = command("generate", *flags, "-d", folder := tmp_path / "out")
    assert status == 0 and "all dtypes stay in aten::mul.out, aten::tanh.out" in err
    built = objects(sources_in(folder), [*FLAGS, "-Os"], [folder, kernels], "g++")
    assert {name for name in instantiations(built) if "relu" in name} == {"relu<int>"}
    exported.assert_runs_as_eager(program(built), model, Mixed(), INPUTS)


def test_the_manuals_steps_for_a_build_that_takes_a_list_of_files(model, tmp_path):
    flags = [*LIBRARY, "--kernel-sources", KERNELS, "--select", model]
    folder = generate(tmp_path, *flags)
    listed = command("explain", "--list-sources", *flags).out.splitlines()
    ours = [path for path in sources_in(folder) if not path.name.startswith("SelectedKernels")]
    pruning = [*FLAGS, "-Os", "-include", folder / "DtypePruning.h"]
    built = objects(ours, FLAGS, [folder]) + objects(listed, pruning, [folder, KERNELS], "g++")
    assert instantiations(built) == KEPT
    exported.assert_runs_as_eager(program(built), model, Mixed(), INPUTS)
