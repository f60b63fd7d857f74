import pytest
import torch

from tests.support import exported
from tests.support.commands import command, generate, run, write
from tests.support.environment import need_program, public_files
from tests.support.toolchain import (
    CPP,
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    link,
    objects,
    sources_in,
)
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS

EMBEDDED = [*EXECUTORCH_FLAGS, *STRICT, "-Os", "-fno-exceptions", "-fno-rtti"]
EVERY_CONVENTION = """
- func: >-
    lab::required.out(Tensor stack, Scalar context, int new, float NULL, bool b, str text,
    ScalarType dtype, MemoryFormat format, Layout layout, Device device, SymInt[2] ints,
    float[] floats, bool[] bools, Tensor[] tensors, Tensor?[] holes, Scalar[] scalars,
    *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{kernel_name: lab::required}]
- func: lab::optionals(Tensor? x, Scalar? s, int? i, ScalarType? dtype, int[]? ints) -> int
  kernels: [{kernel_name: lab::optionals}]
- func: lab::two.out(*, Tensor(a!) a, Tensor(b!) b) -> (Tensor(a!), Tensor(b!))
  kernels: [{kernel_name: lab::two_outs}]
- func: lab::no_result.out(int n, *, Tensor(a!) out) -> ()
  kernels: [{kernel_name: lab::no_result}]
- func: lab::throws.out(*, Tensor(a!) out) -> Tensor(a!)
  kernels: [{kernel_name: lab::throws}]
"""


def with_every_header(folder):
    headers = "".join(f'#include "{path.name}"\n' for path in sorted(folder.glob("[Fs]*.h")))
    return write(folder / "all.cc", headers + f'#include "{sources_in(folder)[0].name}"\n')


def test_calling_convention(tmp_path):
    kernels = ["--kernels", write(tmp_path / "k.yaml", EVERY_CONVENTION), "--strict"]
    switches = ["--add-exception-boundary", "--manual-registration", "app::register_ops"]
    folder = generate(tmp_path / "out", *kernels, *switches)
    flags = [*EXECUTORCH_FLAGS, *STRICT, "-DET_EVENT_TRACER_ENABLED", "-fsanitize=undefined"]
    built = objects([*sources_in(folder), CPP / "calling_convention.cpp"], flags, [folder])
    process = run(link(built, "-fsanitize=undefined", *EXECUTORCH_LIBRARIES))
    assert "runtime error" not in process.stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++", "arm-none-eabi-g++"])
def test_all_portable_wrappers_compile_strictly_and_use_no_heap(compiler, tmp_path):
    folder = generate(tmp_path, "-s", TORCH_SCHEMAS, "--kernels", PORTABLE_KERNELS, "--strict")
    cpu = ["-mcpu=cortex-m4", "-mthumb"] if compiler.startswith("arm") else []
    (built,) = objects([with_every_header(folder)], EMBEDDED + cpu, [], need_program(compiler))
    needed = run("nm", "--undefined-only", "--demangle", built).stdout
    assert needed.count("::native::") == 209
    assert [word for word in ("alloc", "operator new") if word in needed] == []


def test_an_empty_selection_is_a_valid_library(tmp_path):
    folder = generate(tmp_path, "--kernels", PORTABLE_KERNELS, "--select")
    main = write(tmp_path / "main.cc", "int main() {}")
    run(link(objects([with_every_header(folder), main], EMBEDDED), *EXECUTORCH_LIBRARIES))


def test_public_kernel_files_compile(tmp_path):
    sources = []
    for path in sorted((public_files() / "corpus" / "kernel-yaml").iterdir()):
        folder = tmp_path / path.stem
        status, _, err = command("generate", "-s", TORCH_SCHEMAS, "--kernels", path, "-d", folder)
        assert status == 0
        assert ("as in ATen mode" in err) if path.stem == "et_aten_functions" else not err
        sources.append(with_every_header(folder))
    assert len(objects(sources, [*EMBEDDED, "-O0"])) == 9


class Promoting(torch.nn.Module):
    def forward(self, x, n, h):
        return x.mean(), n * 0.5, n.pow(n), h.tanh(), torch.cat([n, n]), x.view(-1) + 1


def test_selective_headers_of_a_model(tmp_path):
    inputs = [torch.ones(2, 2), torch.ones(2, dtype=torch.int32), torch.ones(2).half()]
    model = exported.pte(Promoting(), inputs, tmp_path / "m.pte")
    flags = ["-s", TORCH_SCHEMAS, "--kernels", PORTABLE_KERNELS, "--strict", "--select", model]
    folder = generate(tmp_path / "out", *flags, "aten::rand.out", "aten::sym_size.int")
    expected = {
        ("add.out", "Float"): True,
        ("add.out", "Long"): False,  # Its scalar, alpha, is only converted.
        ("add.out", "Double"): False,
        ("mean.out", "Float"): True,  # The label of mean.dtype_out.
        ("pow.Tensor_Tensor_out", "Double"): True,  # It computes integers as doubles.
        ("tanh.out", "Float"): True,  # It computes halves as floats.
        ("tanh.out", "Int"): False,
        ("cat.out", "Int"): True,
        ("cat.out", "Float"): False,
        ("randn.out", "Byte"): True,  # The label of rand.out, which is selected by name.
        ("a_helper", "Half"): True,
        ("unknown.out", "Half"): True,
    }
    checks = [
        f'static_assert(should_include_kernel_dtype("{label}", ScalarType::{dtype}) == {kept:d});'
        for (label, dtype), kept in expected.items()
    ]
    table = sources_in(folder)[0].read_text().count("    Kernel(")
    source = f"""
        #include "selected_op_variants.h"
        #include <executorch/runtime/kernel/selected_max_kernel_num.h>
        #ifdef EXECUTORCH_SELECTED_MAX_KERNEL_NUM
        #error The registry shrinks although the build has not asked for that.
        #endif
        #include "selected_max_kernel_num.h"
        #include "selected_prim_ops.h"
        using executorch::aten::ScalarType;
        static_assert(EXECUTORCH_SELECTED_MAX_KERNEL_NUM == {table} + 28);
        #if !defined(INCLUDE_ATEN_SYM_SIZE_INT) || defined(INCLUDE_ATEN_SYM_NUMEL)
        #error
        #endif
        {" ".join(checks)}"""
    assert objects([write(folder / "check.cc", source)], EMBEDDED, [folder], "g++")
