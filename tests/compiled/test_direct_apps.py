"""Compiled models where apps put them: uncleared RAM, shared libraries and static objects."""
# ruff: noqa: E501

import re

import pytest
import torch
from executorch.exir import schema

from codegen.targets.executorch.model_names import class_names, model_name
from tests.compiled.test_executorch_wrappers import EMBEDDED
from tests.support import direct, programs
from tests.support.assembled import Assembler
from tests.support.commands import command, run, write
from tests.support.environment import need_program
from tests.support.toolchain import (
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    in_one_file,
    link,
    objects,
    sources_in,
)

LARGE = 300_000  # So many elements that the weights go into a binary file for the assembler.


def returning(path, value, count=LARGE, **options):
    p = Assembler()
    path.parent.mkdir(exist_ok=True)
    weights = p.tensor(count, data=torch.full([count], value).numpy().tobytes())
    return p.save(path, [], [weights], **options)


def counter(path):
    p = Assembler()
    x, total = p.tensor(2), p.tensor(2)
    return p.save(path, [x], [p.call("aten::add.out", total, x, 1, total)])


def delegating(path):
    p = Assembler()
    p.delegate("Late", b"a", {}, x := p.tensor(2))
    return p.save(path, [x], [x])


LATE_BACKEND = """
#include "DirectDelegates.h"
#include <cstdio>
using namespace executorch::runtime;
static struct Late : BackendInterface {
  Late() { (void)register_backend({"Late", this}); }
  ~Late() { std::printf("gone"); }
  bool is_available() const override { return true; }
  Result<DelegateHandle*> init(BackendInitContext&, FreeableBuffer*, ArrayRef<CompileSpec>) const override {
    std::printf("init ");
    return nullptr;
  }
  Error execute(BackendExecutionContext&, DelegateHandle*, Span<EValue*>) const override { return Error::Ok; }
  void destroy(DelegateHandle*) const override { std::printf("destroy "); }
} backend;
"""
IN_UNCLEARED_RAM = """
template <class Method> Method& in_noise(int byte) {
  alignas(Method) static unsigned char ram[2][sizeof(Method)];
  return *static_cast<Method*>(std::memset(ram[byte & 1], byte, sizeof(Method)));
}
static late::Forward constructed_first, never_run;
int main() {
  auto &one = in_noise<count::Forward>(0xA5), &other = in_noise<count::Forward>(0xFE);
  std::printf("%d ", one.failed_call());
  one.reset();
  show(one, 1), show(one, 1), show(other, 5);
  // As after a restart, which clears our variables and leaves the instances' RAM alone.
  std::memset(static_cast<void*>(&count::Forward::started), 0, sizeof count::Forward::started);
  show(other, 5), show(one, 1);
  show(in_noise<late::Forward>(0xA5), 7);
  show(constructed_first, 8);
}
"""


def test_instances_in_uncleared_ram_and_before_their_backend(tmp_path):
    models = counter(tmp_path / "count.pte"), delegating(tmp_path / "late.pte")
    folder = direct.compiled(tmp_path / "out", "--select", *models)
    backend = objects([write(tmp_path / "backend.cpp", LATE_BACKEND)], direct.FLAGS, [folder])
    printed = direct.printed_by(IN_UNCLEARED_RAM, folder, *backend)
    assert printed == "-1 1 2 5 5 1 init 7 init 8 destroy destroy gone"


@pytest.mark.parametrize(("visibility", "count"), [("hidden", LARGE), ("default", 2)])
def test_two_shared_libraries_with_models_of_one_name(visibility, count, tmp_path):
    libraries = []
    for name, value in (("first", 1.0), ("second", 2.0)):
        model = returning(tmp_path / name / "model.pte", value, count)
        folder = direct.compiled(tmp_path / name / "out", "--select", model)
        text = f'[[gnu::visibility("default")]] float {name}() {{ return *model::Forward().output(0).const_data_ptr<float>(); }}'
        source = write(folder / "lib.cc", in_one_file(folder).read_text() + text)
        flags = [*EXECUTORCH_FLAGS, "-fPIC", f"-fvisibility={visibility}"]
        libraries.append(
            link(objects([source], flags, [folder]), "-shared", *EXECUTORCH_LIBRARIES, suffix=".so")
        )
    main = write(
        tmp_path / "main.cpp",
        "float first(), second();\nint main() { return 10 * first() + second(); }",
    )
    assert run(link([*objects([main], []), *libraries]), check=False).returncode == 12
    assert ("weights" in run("nm", "--dynamic", libraries[0]).stdout) == (visibility == "default")


DIM_ORDERS = """
static void give(channels_last::Forward& model, uint8_t* order) {
  static float data[2 * 3 * 5 * 6];
  int32_t sizes[] = {2, 3, 5, 6};
  executorch::aten::TensorImpl impl(executorch::aten::ScalarType::Float, 4, sizes, data, order);
  std::printf("%d ", model.set_input(0, executorch::aten::Tensor(&impl)) == Error::Ok);
}
int main() {
  uint8_t contiguous[] = {0, 1, 2, 3}, last[] = {0, 2, 3, 1}, impossible[] = {0, 2, 3, 9};
  static channels_last::Forward model;
  give(model, last), give(model, contiguous), give(model, nullptr), give(model, impossible);
  float data[6] = {};
  int32_t sizes[] = {1, 1, 2, 3};
  static grey::Forward one_channel; // Both orders are then the same.
  executorch::aten::TensorImpl impl(executorch::aten::ScalarType::Float, 4, sizes, data);
  std::printf("%d ", one_channel.set_input(0, executorch::aten::Tensor(&impl)) == Error::Ok);
  static modulo::Forward numbers;
  (void)numbers.execute();
  for (size_t i = 0; i < numbers.kOutputs; ++i) std::printf("%ld ", numbers.output_value(i).toInt());
}
"""


def test_dim_orders_are_compared_and_division_is_pythons(tmp_path):
    p = Assembler()
    grey = p.save(tmp_path / "grey.pte", [p.tensor(1, 1, 2, 3, dim_order=[0, 2, 3, 1])])
    p, pairs = Assembler(), [(-5, 4), (5, -4), (-5, -4), (-8, 4), (-(2**63), 3)]
    names = ["mod.Scalar", "mod.int", "floordiv.int"]
    results = [p.call(f"executorch_prim::{name}", *pair, 0) for pair in pairs for name in names]
    models = programs.saved(programs.channels_last, tmp_path)[0], grey
    folder = direct.compiled(
        tmp_path / "out", "--select", *models, p.save(tmp_path / "modulo.pte", [], results)
    )
    printed = list(map(int, direct.printed_by(DIM_ORDERS, folder).split()))
    assert printed[:5] == [1, 0, 0, 0, 1]
    assert printed[5:] == [value for a, b in pairs for value in (a % b, a % b, a // b)]


def test_a_single_weight_keeps_the_exports_alignment(tmp_path):
    model = returning(tmp_path / "m.pte", 1.0, 4, constant_tensor_alignment=128)
    folder = direct.compiled(tmp_path / "out", "--select", model)
    (built,) = objects([folder / "m.weights.cpp"], ["-fdata-sections"])
    assert re.search(r"\.rodata\.aten_codegen_weights.* 2\*\*7", run("objdump", "-h", built).stdout)


@pytest.mark.parametrize("compiler", ["g++", "arm-none-eabi-g++"])
def test_no_name_of_the_headers_clashes_with_a_model_or_method(compiler, tmp_path):
    folder = direct.compiled(tmp_path, "--select", delegating(tmp_path / "m.pte"))
    head = write(
        tmp_path / "head.cc",
        '#include "m.h"\n#include "DirectPrimOps.h"\n#include <cerrno>\n#include <cstdio>\n',
    )
    text = run(need_program(compiler), *EXECUTORCH_FLAGS, "-E", "-dD", "-P", head).stdout
    words = sorted(set(re.findall(r"\b[A-Za-z]\w*", text)))
    assert {"EDOM", "BUFSIZ", "size_t"} <= set(words)
    lines = [f"namespace {name} {{}}" for name in dict.fromkeys(map(model_name, words))]
    lines += [f"namespace methods {{ class {name} {{}}; }}" for name in class_names(words)]
    probe = write(folder / "probe.cc", head.read_text() + "\n".join(lines))
    run(compiler, *EXECUTORCH_FLAGS, "-w", "-fsyntax-only", probe)


def test_models_and_methods_are_renamed_with_a_note(tmp_path):
    models = [
        returning(tmp_path / f"{stem}.pte", 1.0, 1, names=["EDOM"])
        for stem in ("uint", "SelectedKernels_0")
    ]
    flags = ["--dry-run", "--target", "direct", "--select", *models]
    status, _, err = command("generate", *flags)
    assert status == 0 and "the method 'EDOM' is 'CallEDOM'" in err
    assert "is 'uint_model'" in err and "is 'SelectedKernels_0_model'" in err


def test_models_of_one_stem_can_be_named(tmp_path):
    a, b = (
        returning(tmp_path / folder / "model.pte", value, 1)
        for folder, value in (("a", 1.0), ("b", 2.0))
    )
    flags = ["--dry-run", "--target", "direct", "--select", a, b]
    assert "--model-names NAME=MODEL" in command("generate", *flags).err
    for item, problem in (
        (f"sin={a}", "'sin_model' would work"),
        ("x=c.pte", "not a selected model"),
        ("x", "NAME=MODEL"),
    ):
        status, _, err = command("generate", *flags, "--model-names", item)
        assert status != 0 and problem in err
    folder = direct.compiled(tmp_path / "out", "--select", a, b, "--model-names", f"wake={b}")
    app = 'int main() { std::printf("%g", *wake::Forward().output(0).const_data_ptr<float>()); }'
    assert direct.printed_by(app, folder) == "2" and (folder / "model.h").exists()


CORES = {"m0plus": [], "m4": [], "m55": ["-mfloat-abi=hard"]}


def linear(has_sums):
    def call(p):
        bias, sums = (None, p.tensor(2)) if has_sums else (p.tensor(2), None)
        p.call(
            "cortex_m::quantized_linear.out",
            p.tensor(1, 2),
            p.tensor(2, 2),
            bias,
            sums,
            *[0] * 7,
            p.tensor(1, 2),
        )

    return call


def depthwise(size, scratch):
    def call(p):
        x, weights = p.tensor(1, 8, 6, 6), p.tensor(1, size, size, 8)
        p.call(
            "cortex_m::quantized_depthwise_conv2d.out",
            x,
            weights,
            None,
            [1],
            [0],
            [1],
            *[0] * 7,
            p.tensor(scratch),
            p.tensor(1),
        )

    return call


def convolution(scratch):
    return lambda p: p.call(
        "cortex_m::quantized_conv2d.out",
        p.tensor(1, 3, 6, 6),
        p.tensor(4, 2, 3, 3),
        *[0] * 10,
        p.tensor(scratch),
        p.tensor(1),
    )


def pooling(scratch):
    return lambda p: p.call(
        "cortex_m::quantized_avg_pool2d.out",
        p.tensor(1, 8, 6, 6),
        *[0] * 7,
        p.tensor(scratch),
        p.tensor(1),
    )


@pytest.mark.parametrize(
    ("build", "target", "cores"),
    [
        (linear(has_sums=True), "direct", ["m55"]),
        (linear(has_sums=True), "executorch", ["m55"]),
        (linear(has_sums=False), "direct", ["m0plus", "m4"]),
        (depthwise(3, 0), "executorch", ["m0plus", "m4"]),
        (depthwise(5, 0), "direct", ["m0plus"]),
        (depthwise(3, 4464), "direct", ["m0plus", "m4", "m55"]),
        (convolution(80), "direct", ["m0plus", "m4"]),
        (pooling(0), "direct", ["m0plus", "m55"]),
    ],
)
def test_a_cortex_m_export_builds_only_for_cores_that_can_run_it(build, target, cores, tmp_path):
    build(p := Assembler())
    (call,), (operator,) = p.instructions, p.operators
    types = {
        schema.Tensor: "Tensor?",
        schema.Null: "Tensor?",
        schema.Int: "int",
        schema.IntList: "int[]",
    }
    arguments = ", ".join(
        f"{types[type(p.values[slot].val)]} a{i}"
        for i, slot in enumerate(call.instr_args.args[:-2])
    )
    entry = f"- func: {operator.name}.out({arguments}, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {{CPU: f}}"
    flags = [
        "--target",
        target,
        "--kernels",
        write(tmp_path / "k.yaml", entry),
        "--select",
        p.save(tmp_path / 'a"b.pte'),
    ]
    flags += ["--temp-bytes", 0] if target == "direct" else []

    def accepted(*more):
        assert command("generate", *flags, *more, "-d", tmp_path / "out").status == 0
        compiler = [
            need_program("arm-none-eabi-g++"),
            *EXECUTORCH_FLAGS,
            "-M",
            *sources_in(tmp_path / "out"),
        ]
        results = {
            core: run(*compiler, f"-mcpu=cortex-{core}", *own, check=False)
            for core, own in CORES.items()
        }
        assert all(
            "must be exported for this core" in r.stderr for r in results.values() if r.returncode
        )
        return [core for core, result in results.items() if result.returncode == 0]

    assert accepted() == cores
    if len(cores) == 1:
        assert accepted("--no-strict") == list(CORES)


def test_a_kernel_that_prints_64_bits_compiles_with_newlib(tmp_path):
    folder = direct.compiled(tmp_path, "--select", counter(tmp_path / "m.pte"))
    text = """#include "DtypePruning.h"
        #include <executorch/runtime/kernel/kernel_includes.h>
        void say(int64_t n) { ET_LOG(Error, "%" PRIi64, n); }"""
    flags = [*EMBEDDED, "-mcpu=cortex-m4", "-Wno-psabi"]
    assert objects(
        [write(tmp_path / "k.cpp", text)], flags, [folder], need_program("arm-none-eabi-g++")
    )
