"""Each kernel is registered once, in a registry that has room, or the build fails."""
# ruff: noqa: E501

import re

import pytest

from tests.support.assembled import Assembler
from tests.support.commands import command, generate, run, write
from tests.support.environment import need_program, old_wheel
from tests.support.toolchain import (
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    link,
    objects,
    sources_in,
)

ENTRY = "- func: shop::{0}.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {{CPU: shop::{0}_out}}\n"
KERNEL = """
#include <executorch/extension/kernel_util/make_boxed_from_unboxed_functor.h>
using executorch::aten::Tensor;
using namespace executorch::runtime;
namespace shop::native {
Tensor& NAME_out(KernelRuntimeContext&, const Tensor&, Tensor& out) {
  ++*out.mutable_data_ptr<float>();
  return out;
}
}
"""
REGISTRATIONS = {
    "macro": '#define OWN "macro.out"\nEXECUTORCH_LIBRARY(shop, OWN, shop::native::macro_out);\nEXECUTORCH_LIBRARY(shop, "more.out", shop::native::macro_out);',
    "never": '#ifdef USE_ATEN_LIB\nEXECUTORCH_LIBRARY(shop, "never.out", shop::native::never_out);\n#endif',
    "call": """static const Error done = register_kernel(Kernel("shop::call.out", [](KernelRuntimeContext& c, Span<EValue*> s) {
        shop::native::call_out(c, s[0]->toTensor(), s[1]->toTensor());
      }));""",
}
MAIN = """
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <cstdio>
using namespace executorch::runtime;
[[gnu::weak]] Error manually();
int main() {
  if (manually) (void)manually();
  for (const Kernel& kernel : get_registered_kernels()) {
    if (kernel.name_[0] == 's') {
      float data = 0;
      executorch::aten::TensorImpl impl(executorch::aten::ScalarType::Float, 0, nullptr, &data);
      EValue value{executorch::aten::Tensor(&impl)}, *stack[] = {&value, &value, &value};
      KernelRuntimeContext context;
      kernel.op_(context, {stack, 3});
      std::printf("%s=%g ", kernel.name_, data);
    }
  }
}
"""


@pytest.fixture
def library(tmp_path):
    for name, text in REGISTRATIONS.items():
        write(tmp_path / f"k/{name}.cpp", KERNEL.replace("NAME", name) + text + "\n")
    return ["--kernels", write(tmp_path / "k.yaml", "".join(map(ENTRY.format, REGISTRATIONS)))]


@pytest.mark.parametrize("flags", [[], ["--manual-registration", "manually"]])
def test_files_that_register_themselves(library, flags, tmp_path):
    folder = generate(tmp_path / "out", *library, "--kernel-sources", tmp_path / "k", *flags)
    sources = [*sources_in(folder), write(tmp_path / "main.cpp", MAIN)]
    built = objects(sources, [*EXECUTORCH_FLAGS, "-w"], [folder, tmp_path / "k"])
    for order in (built, built[::-1]):
        printed = run(link(order, *EXECUTORCH_LIBRARIES)).stdout
        assert sorted(printed.split()) == [
            f"shop::{n}.out=1" for n in ("call", "macro", "more", "never")
        ]


@pytest.mark.parametrize(("name", "slots"), [("macro", "3"), ("call", None)])
def test_their_kernels_get_slots_or_the_registry_stays_whole(library, name, slots, tmp_path):
    flags = [*library, "--kernel-sources", tmp_path / "k", "--select", f"shop::{name}.out"]
    err = command("generate", *flags, "-d", tmp_path / "out").err
    found = re.search(
        r"ATEN_CODEGEN_KERNELS (\d+)", (tmp_path / "out/selected_max_kernel_num.h").read_text()
    )
    assert (found and found[1]) == slots and ("call.cpp:10: note: the registry keeps" in err) == (
        not slots
    )


def test_a_file_that_the_user_compiles_needs_provided(library, tmp_path):
    flags = ["--dry-run", *library, "--sources", tmp_path / "k/macro.cpp"]
    status, _, err = command("generate", *flags)
    assert status == 1 and "may register 'shop::macro.out' too" in err
    assert command("generate", *flags, "--provided", "shop::macro.out").status == 0


def test_two_libraries_that_register_one_operator_do_not_link(library, tmp_path):
    def wrappers(folder, *names):
        generate(tmp_path / folder, *library, "--select", *names)
        return objects(sources_in(tmp_path / folder), [*EXECUTORCH_FLAGS, *STRICT])

    first = wrappers("a", "shop::macro")
    shared = ["g++", "-r", "-o", tmp_path / "both.o", *first]
    run(*shared, *wrappers("b", "shop::call"))
    errors = run(*shared, *wrappers("c", "shop::call", "shop::macro"), check=False).stderr
    assert (
        "multiple definition of `aten_codegen::registered_by_one_library_only::shop_macro" in errors
    )


def test_weights_in_the_old_layout(tmp_path):
    p = Assembler()
    model = p.save(tmp_path / "m.pte", [], [p.tensor(1, data=bytes(4))], has_old_layout=True)
    flags = ["generate", "--dry-run", "--select", model, "--target"]
    status, _, err = command(*flags, "executorch")
    assert status == 1 and "'constant_buffer'" in err and "use --target direct" in err
    assert (
        command(*flags, "executorch", "--no-strict").status == 0 == command(*flags, "direct").status
    )


def test_older_headers_refuse_a_newer_prim_op(tmp_path):
    p = Assembler()
    p.call("executorch_prim::sym_not.Scalar", True, False)
    (source,) = sources_in(
        generate(tmp_path, "--target", "executorch", "--select", p.save(tmp_path / "m.pte"))
    )
    old = f"-I{old_wheel('executorch-1.0.0')}/executorch/include"
    assert (
        "needs ExecuTorch 1.4 or later"
        in run("g++", old, *EXECUTORCH_FLAGS, "-M", source, check=False).stderr
    )
    run("g++", *EXECUTORCH_FLAGS, "-M", source)


def test_a_compiler_without_empty_arrays_keeps_one_prim_op(tmp_path):
    generate(tmp_path, "--target", "executorch", "--select", Assembler().save(tmp_path / "m.pte"))
    text = """#include "selected_prim_ops.h"
        #include "selected_max_kernel_num.h"
        int prim_ops[] = {
        #ifdef INCLUDE_ATEN_SYM_NUMEL
        1
        #endif
        };
        static_assert(sizeof prim_ops / sizeof(int) == EXECUTORCH_SELECTED_MAX_KERNEL_NUM);"""
    flags = [
        "--target=x86_64-pc-windows-msvc",
        "-std=c++17",
        "-DEXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD",
    ]
    run(need_program("clang++"), *flags, "-fsyntax-only", write(tmp_path / "p.cpp", text))
