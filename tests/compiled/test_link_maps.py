"""`explain --link-map` accounts for every byte that `size` counts, with GNU ld and with lld."""

import json
import re

import pytest
import torch

from tests.support import programs
from tests.support.commands import command, generate, run, write
from tests.support.environment import ROOT, need_program
from tests.support.measuring import measured, need_board
from tests.support.toolchain import EXECUTORCH_FLAGS, EXECUTORCH_LIBRARIES, objects, sources_in
from tests.support.wheels import TORCH_SCHEMAS

KERNELS = ROOT / "examples" / "small_binary" / "kernels"
FLAGS = [*EXECUTORCH_FLAGS, "-Os", "-ffunction-sections", "-fdata-sections", "-w"]
APP = """
    #include "gate.h"
    static gate::Forward net;
    char buffer[5000] = {1};
    int main(int count, char**) { return int(net.execute()) + buffer[count]; }
"""
# It stands for a runtime that is linked statically.
RUNTIME = (
    "namespace executorch::runtime { int table[300] = {1}; int look(int i) { return table[i]; } }"
)


def gate():
    model = programs.Function(lambda x, w: (x * w).tanh() + x.relu(), w=torch.randn(100))
    return programs.forward(model, [torch.randn(100)])


def explained(flags, path):
    outcome = command("explain", *flags, "--link-map", path, "--json")
    assert outcome.status == 0, outcome.err
    facts = json.loads(outcome.out)["summary"]["link_map"]
    return facts, {(each["kind"], each["name"]): each for each in facts["parts"]}


def assert_totals(facts, program, size="size"):
    text, data, bss = map(int, run(size, program).stdout.split()[6:9])
    assert (facts["flash"], facts["ram"], facts["other_sections"]) == (text + data, data + bss, [])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The generator's flags, and the objects by their names."""
    scratch = tmp_path_factory.mktemp("gate")
    flags = ["-s", TORCH_SCHEMAS, "--target", "direct", "--kernels", KERNELS / "kernels.yaml"]
    flags += ["--select", programs.saved(gate, scratch)[0], "--kernel-sources", KERNELS]
    # CMake also numbers the files of kernels in another way than `explain` does.
    folder = generate(scratch / "out", *flags, "--shards", 9, "--narrow-dtypes", "*")
    sources = [
        *sources_in(folder),
        write(scratch / "main.cpp", APP),
        write(scratch / "look.cpp", RUNTIME),
    ]
    paths = objects(sources, FLAGS, [folder, KERNELS])
    for source, path in zip(sources, paths, strict=True):
        (scratch / f"{source.name}.o").write_bytes(path.read_bytes())
    return flags, sorted(scratch.glob("*.o"))


def linked(inputs, folder, linker):
    need_program("ld.lld")
    keep = "-Wl,-u,_ZN10executorch7runtime4lookEi"
    words = [f"-fuse-ld={linker}", "-Wl,--gc-sections", keep, f"-Wl,-Map={folder / 'app.map'}"]
    run("g++", *inputs, *words, *EXECUTORCH_LIBRARIES, "-o", folder / "app")
    return folder / "app.map"


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_each_part_has_its_bytes(linker, built, tmp_path):
    flags, inputs = built
    facts, parts = explained(flags, linked(inputs, tmp_path, linker))
    assert_totals(facts, tmp_path / "app")
    names = {kind: {name for own, name in parts if own == kind} for kind, _ in parts}
    assert names["operator"] == {f"aten::{name}.out" for name in ("add", "mul", "relu", "tanh")}
    assert (names["helper"], names["runtime"], names["app"]) == (
        {"shapes", "unary"},
        {"look"},
        {"main"},
    )
    assert parts["weights", "gate"]["flash"] == 400 and parts["runtime", "look"]["ram"] == 1200
    assert parts["app", "main"]["ram"] > 5000 + 1200
    symbols = run("nm", "-S", "--demangle", tmp_path / "app").stdout
    own = sum(int(size, 16) for size in re.findall(r"(?m)^\w+ (\w+) [tTW] .*\brelu_", symbols))
    assert 0 < own <= parts["operator", "aten::relu.out"]["flash"] < own + 1000


def test_a_prebuilt_library_of_kernels(built, tmp_path):
    flags, inputs = built
    kernels = [each for each in inputs if each.name.startswith("Selected")]
    members = [tmp_path / f"member {index}.o" for index in range(len(kernels))]
    for member, path in zip(members, kernels, strict=True):
        member.write_bytes(path.read_bytes())
    run("ar", "rcs", tmp_path / "lib (my).a", *members)
    others = [each for each in inputs if each not in kernels]
    path = linked([*others, tmp_path / "lib (my).a"], tmp_path, "bfd")
    facts, parts = explained([*flags[:-2], "--temp-bytes", 0], path)
    assert_totals(facts, tmp_path / "app")
    kinds = [kind for kind, _ in parts]
    assert (kinds.count("operator"), kinds.count("helper"), kinds.count("app")) == (4, 2, 1)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_map_as_it_may_be_saved(linker, built, tmp_path):
    flags, inputs = built
    path = linked(inputs, tmp_path, linker)
    text, (facts, _) = path.read_text(), explained(flags, path)
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(text.replace("/", "\\"), encoding, newline="\r\n")
        assert explained(flags, path)[0] == facts
    for damaged, message in (
        (text[: len(text) // 3 * 2], "ends too early"),
        ("hello", "not a map"),
    ):
        path.write_text(damaged)
        status, _, err = command("explain", *flags, "--link-map", path)
        assert status == 1 and message in err


def test_the_c_target_on_a_cortex_m(tmp_path, monkeypatch):
    need_board()
    monkeypatch.setattr("codegen.measure.references.installed_package", lambda name: None)
    model, _ = programs.saved(programs.resnet, tmp_path)
    measurement, _ = measured(model, "--cpu", "cortex-m4", "--keep", tmp_path)
    facts, parts = explained(["--target", "c", "--select", model], tmp_path / "resnet.map")
    assert_totals(facts, tmp_path / "resnet.elf", "arm-none-eabi-size")
    assert parts["weights", "resnet"]["flash"] == measurement["weight_bytes"]
    code = sum(each["flash"] for each in facts["parts"] if each["kind"] == "operator")
    assert code == sum(each["code_bytes"] for each in measurement["layers"])
    assert parts["libc", "libc_nano.a"]["flash"] > 0
