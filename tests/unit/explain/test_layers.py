"""`explain` shows each layer's cost and the arena, in tables and in pictures; and the budgets."""

import json
import re
from xml.etree import ElementTree

import pytest

from tests.support.assembled import Assembler
from tests.support.commands import command, write
from tests.support.environment import SAMPLE

KERNELS = """
    - func: aten::mm.out(Tensor self, Tensor mat2, *, Tensor(a!) out) -> Tensor(a!)
      kernels: [{arg_meta: null, kernel_name: k::mm_out}]
    - func: aten::cumsum.out(Tensor self, int dim, *, ScalarType? dtype=None, Tensor(a!) out)
        -> Tensor(a!)
      kernels: [{arg_meta: null, kernel_name: k::cumsum_out}]
"""
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def flags(request, tmp_path):
    """[4, 8] times [8, 32], a running sum, and then times [32, 2]."""
    p = Assembler()
    x = p.tensor(4, 8)
    y = p.call("aten::mm.out", x, p.tensor(8, 32, data=bytes(range(64)) * 16), p.tensor(4, 32))
    y = p.call("aten::cumsum.out", y, 0, None, p.tensor(4, 32))
    y = p.call("aten::mm.out", y, p.tensor(32, 2, data=bytes(range(32)) * 8), p.tensor(4, 2))
    path = p.save(tmp_path / "a<b & c.pte", [x], [y])
    kernels = ["-s", SAMPLE, "--kernels", write(tmp_path / "kernels.yaml", KERNELS)]
    own = {
        "c": [],
        "direct": [*kernels, "--temp-bytes", 0, "--reuse-inputs"],
        "executorch": kernels,
    }
    return ["--target", request.param, *own[request.param], "--select", path]


def each_target(*names):
    return pytest.mark.parametrize("flags", names or ("c", "direct", "executorch"), indirect=True)


def method_in(flags):
    outcome = command("explain", *flags, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["summary"]["methods"][0]


@each_target()
def test_layers_and_the_peak(flags):
    method = method_in(flags)
    first, second, third = layers = method["layers"]
    assert (first["inputs"], first["outputs"]) == (["float32[4,8]"], ["float32[4,32]"])
    assert [each["multiply_adds"] for each in layers] == [1024, 0, 256]
    assert [each["weight_bytes"] for each in layers] == [1024, 0, 256]
    # The C target sums in place.
    peak, used = (first, 640) if "c" in flags else (second, 1024)
    assert (method["peak_layer"], peak["live_bytes"]) == (peak["number"], used)
    lives = [(t["role"], t["bytes"], t["first_layer"], t["last_layer"]) for t in method["tensors"]]
    a, b, c = first["number"], second["number"], third["number"]
    assert lives == [
        ("input", 128, a, a),
        ("temporary", 512, a, b),
        ("temporary", 512, b, c),
        ("output", 32, c, c),
    ]
    assert (
        max(each["offset"] + each["bytes"] for each in method["tensors"]) <= method["planned_bytes"]
    )
    out = command("explain", *flags).out
    assert re.search(rf"total +1,280 +1,280 +{used:,}\n", out)
    assert f"peaks at {used:,} bytes, in layer {peak['number']} " in out
    assert f"512 bytes: the result of layer {a}," in out


@each_target("c")
def test_the_pictures_draw_each_tensor_and_layer_to_scale(flags, tmp_path):
    report = tmp_path / "my report.md"
    assert command("explain", *flags, "--report", report).status == 0
    links = re.findall(r"!\[.*\]\((.*)\)", report.read_text())
    assert links == ["my%20report.1.memory.svg", "my%20report.1.cost.svg"]
    memory, cost = (ElementTree.parse(tmp_path / each.replace("%20", " ")) for each in links)
    assert memory.find(f"{SVG}text").text == "a<b & c.pte: forward: the arena"
    boxes = [each for each in memory.iter(f"{SVG}rect") if each.find(f"{SVG}title") is not None]
    method = method_in(flags)
    x, y, width, height = (
        [float(box.get(key)) for box in boxes] for key in ("x", "y", "width", "height")
    )
    scale, floor = height[1] / 512, max(map(sum, zip(y, height, strict=True)))
    for index, tensor in enumerate(method["tensors"]):
        drawn = floor - y[index] - height[index], height[index], x[index] - x[0], width[index]
        place = tensor["offset"] * scale, tensor["bytes"] * scale
        first, last = tensor["first_layer"], tensor["last_layer"]
        assert drawn == pytest.approx(
            [*place, (first - 1) * width[0], (last - first + 1) * width[0]], abs=0.1
        )
    bars = [
        float(each.get("width"))
        for each in cost.iter(f"{SVG}rect")
        if each.get("fill") == "#0072b2"
    ]
    assert bars == [100, 0, 25]


@each_target("c", "direct")
def test_budgets_stop_a_generation(flags, tmp_path):
    def generate(*budgets):
        return command("generate", *flags, "-d", tmp_path / "out", *budgets)

    arena = method_in(flags)["planned_bytes"]
    status, _, err = generate("--max-flash", "1.2K", "--max-ram", hex(arena - 1))
    assert status == 1 and not (tmp_path / "out").exists()
    assert re.search(r"1,280 bytes, which is 52 more than --max-flash\n.*1,024 bytes: .*mm", err)
    assert re.search(r"bytes, which is 1 more than --max-ram\n.*512 bytes: the result of", err)
    status, _, err = generate("--max-flash", "2 KiB", "--max-ram", arena)
    assert status == 0 and "leaves 768 of --max-flash for the code" in err
    assert generate("--max-ram", "lots").status == 2


def test_a_long_method_shows_its_costliest_layers(tmp_path):
    p = Assembler()
    x = y = p.tensor(2, 3)
    for _ in range(200):
        y = p.call("aten::cumsum.out", y, 0, None, p.tensor(2, 3))
    y = p.call("aten::mm.out", y, p.tensor(3, 5, data=bytes(range(60))), p.tensor(2, 5))
    out = command(
        "explain", "--target", "c", "--select", p.save(tmp_path / "net.pte", [x], [y])
    ).out
    assert re.search(r"^201 +mm .* 30 ", out, re.MULTILINE) and "141 smaller layers" in out
