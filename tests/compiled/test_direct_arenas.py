"""Arenas that the app supplies, inputs that keep their values, and the MLPerf Tiny networks."""

import json
import re

import pytest
from executorch.exir import schema
from executorch.exir._serialize._program import deserialize_pte_binary, serialize_pte_binary

from tests.support import direct, programs
from tests.support.assembled import Assembler
from tests.support.commands import command, run, write
from tests.support.environment import public_files
from tests.support.wheels import EXECUTORCH


def two_memories(path):
    p = Assembler()
    x, between = p.tensor(4), p.tensor(4, allocation_info=schema.AllocationDetails(2, 0, 0))
    y = p.call("aten::abs.out", p.call("aten::neg.out", x, between), p.tensor(4))
    file = deserialize_pte_binary(p.save(path, [x], [y]).read_bytes())
    file.program.execution_plan[0].non_const_buffer_sizes.append(16)
    path.write_bytes(bytes(serialize_pte_binary(file)))
    return path


def counter(path):
    p = Assembler()
    x, total = p.tensor(2), p.tensor(2)
    p.call("aten::add.out", total, x, 1, total)
    return p.save(path, [x], [p.call("aten::abs.out", total, p.tensor(2))])


def over_its_input(path):
    """The plan puts the first result over the input, as a custom planner may."""
    p = Assembler()
    x = p.tensor(2)
    y = p.call("aten::neg.out", x, p.tensor(2, offset=0))
    return p.save(path, [x], [p.call("aten::relu.out", y, p.tensor(2))])


def test_arenas(tmp_path):
    models = [
        make(tmp_path / f"{make.__name__}.pte") for make in (two_memories, counter, over_its_input)
    ]
    models.append(programs.saved(programs.shared_state, tmp_path)[0])
    folder = direct.compiled(tmp_path / "out", "--select", *models)
    app = (direct.HERE / "arenas.cpp").read_text()
    assert direct.printed_by(app, folder) == "0 failures\n"


def test_the_arena_of_an_instance_that_has_its_own_cannot_be_set(tmp_path):
    folder = direct.compiled(tmp_path, "--select", counter(tmp_path / "m.pte"))
    text = '#include "m.h"\nauto f(m::Forward& m) { return m.set_arena(nullptr, 0); }'
    source = write(folder / "app.cc", text)
    assert (
        "use WithoutArena" in run("g++", *direct.FLAGS, "-fsyntax-only", source, check=False).stderr
    )


def test_an_autoencoder_needs_no_permute_and_little_memory(tmp_path):
    tiny = public_files() / "workloads" / "tiny"
    folder = direct.compiled(tmp_path, "--reuse-inputs", "--select", tiny / "ad_f32.pte")
    assert not any("permute" in path.read_text() for path in folder.glob("*.h"))
    assert int(re.search(r"kArenaBytes = (\d+)", (folder / "ad_f32.h").read_text())[1]) <= 3200
    files = tiny / "ad_f32.input", tiny / "ad_f32.expected"
    direct.assert_float_output(folder, "ad_f32", *files, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("reuses_inputs", [False, True])
def test_no_tiny_network_needs_more_than_the_exporters_plan(reuses_inputs):
    tiny = public_files() / "workloads" / "tiny"
    flags = [*direct.KERNEL_FLAGS, "--kernels", EXECUTORCH / "backends/cortex_m/ops/operators.yaml"]
    flags += ["--reuse-inputs"] * reuses_inputs
    status, out, err = command("explain", "--json", "--target", "direct", *flags, "--select", tiny)
    assert status == 0 and "warning" not in err
    methods = [each for each in json.loads(out)["summary"]["methods"] if each["calls"]]
    assert len(methods) == 9
    for each in methods:
        inputs = len((tiny / each["model"]).with_suffix(".input").read_bytes()) * (
            not reuses_inputs
        )
        assert each["planned_bytes"] <= each["exported_bytes"] + inputs
        if "vww_i8io" in each["model"]:
            assert each["planned_bytes"] <= 56_000 + inputs
