"""The generated classes as an app uses them, on the host and for a microcontroller."""

import math
import re
import shutil

import pytest
import torch
from executorch.exir import schema

from tests.compiled.test_executorch_wrappers import EMBEDDED, EVERY_CONVENTION
from tests.compiled.test_old_releases import executorch_flags
from tests.support import direct, programs
from tests.support.assembled import Assembler
from tests.support.commands import run, write
from tests.support.environment import need_program, public_files
from tests.support.toolchain import (
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    in_one_file,
    link,
    objects,
)
from tests.support.wheels import QUANTIZED_KERNELS

KERNELS = (
    EVERY_CONVENTION
    + """
- func: lab::same_(Tensor(a!) x) -> Tensor(a!)
  kernels: [{kernel_name: lab::same}]
- func: lab::repoint.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{kernel_name: lab::repoint}]
"""
)
EXPORTED = "dynamic dynamic_unplanned in_python shared_state state temporary"


def conventions(folder):
    p = Assembler()
    x, n = p.tensor(2), p.call("lab::optionals", None, None, 41, None, None, None)
    lists = [[1, n], schema.DoubleList([0.5]), schema.BoolList([False, True]), [x]]
    lists += [schema.OptionalTensorList([-1]), [7]]
    p.call("lab::required.out", x, n, n, math.nan, True, "a\0b", 5, 2, 0, 0, *lists, p.tensor(1))
    return p.save(folder / "conventions.pte", [], [n, p.call("lab::same_", x, p.tensor(2))])


def repointing(folder):
    p = Assembler()
    p.call("lab::repoint.out", p.tensor(2), p.tensor(2))
    return p.save(folder / "repointing.pte")


def passing_through(folder):
    p = Assembler()
    x = p.tensor(2, is_planned=False)
    return p.save(folder / "passing_through.pte", [x], [x])


def own_backend(folder):
    p = Assembler()
    x, n = p.tensor(2), p.slot(0)
    p.delegate("Own", b"a", {"key": b"b"}, x, n)
    p.delegate("Own", b"c", {"key": b"d"}, x, n)
    return p.save(folder / "own_backend.pte", [], [x, n])


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("instances")


@pytest.fixture(scope="module")
def folder(scratch):
    models = [programs.saved(getattr(programs, name), scratch)[0] for name in EXPORTED.split()]
    models += [make(scratch) for make in (conventions, repointing, passing_through, own_backend)]
    own = ["--custom-ops", write(scratch / "k.yaml", KERNELS)]
    return direct.compiled(scratch / "out", *own, "--select", *models)


@pytest.mark.parametrize("keeps_all", [0, 1])
def test_instances(folder, scratch, keeps_all):
    sources = [in_one_file(folder), direct.HERE / "instances.cpp"]
    flags = [*direct.FLAGS, f"-DATEN_CODEGEN_KEEP_ALL_TENSORS={keeps_all}"]
    built = [*objects(sources, flags, [folder]), *direct.own_kernels(scratch)]
    assert run(link(built, *direct.LIBRARIES)).stdout == "0 failures\n"


@pytest.mark.parametrize("how", ["clang", "ExecuTorch 1.0"])
def test_other_toolchains(folder, how):
    app = "template class aten_codegen::direct::Instance<dynamic::detail::ForwardNeeds>;\n"
    text = in_one_file(folder).read_text()
    if how == "clang":
        app += "auto use(own_backend::Forward& model) { return model.execute(); }\n"
        flags, compiler = EMBEDDED, need_program("clang++")
    else:  # That wheel has no headers for backends.
        text = re.sub(".*own_backend.*", "", text)
        flags, compiler = [*executorch_flags("executorch-1.0.0"), *STRICT, "-Wshadow"], "g++"
    assert objects([write(folder / "other.cc", text + app)], flags, [], compiler)


@pytest.mark.parametrize("logs", [0, 1])
def test_a_cortex_m_needs_only_kernels_and_tensors(logs, tmp_path):
    kinds = (programs.resnet, programs.state, programs.dynamic, programs.cond, programs.temporary)
    models = [programs.saved(kind, tmp_path)[0] for kind in kinds]
    folder = direct.compiled(tmp_path / "out", "--select", *models)
    app = "".join(f"static {each.stem}::Forward the_{each.stem};\n" for each in models)
    runs = " + ".join(f"run(the_{each.stem})" for each in models)
    app += f"""
        template <class Method> int run(Method& m) {{
          return int(m.set_input(0, m.input(0))) + int(m.execute()) + m.output(0).numel();
        }}
        int app() {{ return {runs}; }}"""
    source = write(folder / "app.cc", in_one_file(folder).read_text() + app)
    flags = [*EMBEDDED, "-mcpu=cortex-m4", "-mthumb", f"-DET_LOG_ENABLED={logs}", "-Wno-psabi"]
    flags.append("-Wno-unused-parameter")  # For ExecuTorch's log.h, when logging is off.
    (built,) = objects([source], flags, [folder], need_program("arm-none-eabi-g++"))
    needed = run("nm", "--undefined-only", "--demangle", "-j", built).stdout.splitlines()
    allowed = "|".join(
        [
            r"(torch::executor|lab)::native::\w+\(.*",
            r"executorch::runtime::etensor::TensorImpl::.*",
            r"executorch::runtime::(runtime_abort|internal::resize_tensor_impl)\(.*",
            r"executorch::runtime::(runtime_init|internal::(vlogf|get_log_timestamp))\(.*" * logs,
            r"operator delete\(.*"
            * logs,  # In a destructor of ExecuTorch's that nothing refers to.
            r"mem(cpy|move|set|cmp)|__aeabi_(d\w+|u?[il]2d|u?ldivmod)|ceil|trunc|round",
        ]
    )
    assert [name for name in needed if not re.fullmatch(allowed, name)] == []
    assert any("native::convolution_out" in name for name in needed)
    sizes = dict(re.findall(r"^(\.\S+) +(\d+)", run("size", "-A", built).stdout, re.MULTILINE))
    assert ".init_array" not in sizes and sizes[".data"] == "0" and int(sizes[".bss"]) > 10_000


def test_keyword_spotting(tmp_path):
    workload = public_files() / "workloads" / "keyword_spotting"
    quantized = ["--kernels", QUANTIZED_KERNELS]
    folder = direct.compiled(tmp_path, *quantized, "--select", workload / "kws.pte")
    files, library = (
        (workload / "input.f32", workload / "expected.f32"),
        "-lexecutorch_kernels_quantized",
    )
    direct.assert_float_output(folder, "kws", *files, library, rtol=0, atol=1e-7)


def returning_weights(path, count):
    p = Assembler()
    return p.save(path, [], [p.tensor(count, data=torch.arange(float(count)).numpy().tobytes())])


@pytest.mark.parametrize("count", [3, 300_000])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_weights_are_constant_data_in_the_named_section(count, compiler, tmp_path):
    model = returning_weights(tmp_path / "m.pte", count)
    folder = direct.compiled(tmp_path / "my out", "--select", model, "--weights-section", ".flash2")
    assert (folder / "m.weights.cpp").stat().st_size < 2000
    app = f"""
        int main() {{
          const float* data = m::Forward().output(0).const_data_ptr<float>();
          return reinterpret_cast<uintptr_t>(data) % 16 != 0 || data[{count - 1}] != {count - 1};
        }}"""
    source = write(folder / "app.cc", in_one_file(folder).read_text() + app)
    built = objects([source], [*EXECUTORCH_FLAGS, *STRICT], [folder], need_program(compiler))
    run(program := link(built, *EXECUTORCH_LIBRARIES))
    size, flags = re.search(
        r"\.flash2 +(\w+).*\n(.*)", run("objdump", "-h", program).stdout
    ).groups()
    assert int(size, 16) == 4 * count and "READONLY" in flags


@pytest.mark.parametrize(
    "target", ["arm64-apple-ios", "x86_64-w64-mingw32", "thumbv7em-none-eabi", "wasm32"]
)
def test_large_weights_assemble_for_other_systems(target, tmp_path):
    folder = direct.compiled(tmp_path, "--select", returning_weights(tmp_path / "m.pte", 300_000))
    flags = [f"--target={target}", "-nostdinc++", *STRICT]
    (built,) = objects([folder / "m.weights.cpp"], flags, [folder], need_program("clang++"))
    assert next(folder.glob("m.weights.*.bin")).read_bytes() in built.read_bytes()


def test_older_weights_in_the_working_folder_are_not_taken(tmp_path):
    direct.compiled(tmp_path, "--select", returning_weights(tmp_path / "m.pte", 300_001))
    p = Assembler()
    model = p.save(tmp_path / "m.pte", [], [p.tensor(300_001, data=b"new!" * 300_001)])
    folder = direct.compiled(tmp_path / "new", "--select", model)
    run("g++", "-I", folder, "-c", folder / "m.weights.cpp", "-o", "m.o", cwd=tmp_path)
    assert b"new!" * 300_001 in (tmp_path / "m.o").read_bytes()


def test_awkward_names_compile(tmp_path):
    p = Assembler()
    methods = ["forward", "Forward", "tensor", "2d", "", 'a"b\\', "EOF", "model", "détecter"]
    model = p.save(tmp_path / "plain.pte", [], [p.tensor(1), "text\n", ""], methods)
    stems = ["sin", "features", "Functions", "class", "3 é.v2", "std", "detail", "x\n#error"]
    copies = [shutil.copy(model, tmp_path / f"{stem}.pte") for stem in stems]
    folder = direct.compiled(tmp_path / "out", "--select", *copies)
    app = (
        "sin_model::Forward a; features_model::Forward_2 b; model_3_v2::Call2d c; detail::Model d;"
    )
    source = write(folder / "app.cc", in_one_file(folder).read_text() + app)
    assert objects([source], [*EXECUTORCH_FLAGS, *STRICT], [folder])
