"""What --target c cannot compile is refused by name, with the way out."""

import json
import random

import pytest
import torch
from executorch.exir.scalar_type import ScalarType

from tests.support import programs
from tests.support.assembled import Assembler
from tests.support.commands import command, generate, write
from tests.support.programs import forward
from tests.support.quantized_programs import QuantizedProgram


def half():
    return forward(lambda x: x.half().relu(), [torch.randn(3)])


def unsigned():
    return forward(lambda x: x.float(), [torch.ones(3, dtype=torch.uint16)])


def noise():
    return forward(lambda x: x + torch.rand(3), [torch.randn(3)])


def selected():
    return forward(lambda x: x.nonzero(), [torch.randn(3)])


def masked_put():
    return forward(
        lambda x, mask, y: x.index_put([mask], y), [torch.ones(3), torch.ones(3) > 0, torch.ones(3)]
    )


def volume():
    return forward(torch.nn.Conv3d(1, 1, 2), [torch.randn(1, 1, 3, 3, 3)])


@pytest.mark.parametrize(
    ("describe", "problem", "way_out"),
    [
        (
            programs.delegated_outputs,
            "it calls the delegate 'XnnpackBackend'",
            "without a partitioner",
        ),
        (programs.dynamic, "the tensor in value 0 has a dynamic shape", "export with fixed shapes"),
        (programs.cond, "it has control flow", "--target direct"),
        (programs.specialised, "it has no kernel for direct::scale.out", "as a Python kernel"),
        (programs.shared_state, "whether 'get', 'peek', 'put' share state", "--state shared"),
        (half, "has the dtype Half", "in float32"),
        (unsigned, "has the dtype UInt16", "in int32 or int64"),
        (noise, "it has no kernel for aten::rand.out", "--target direct"),
        (selected, "'aten::nonzero.out', has a dynamic shape", "--target direct"),
        (masked_put, "'aten::index_put.out': the number of elements", "torch.where"),
        (volume, "'aten::convolution.out': it is a convolution in three", "a Python kernel"),
    ],
)
def test_a_refusal_names_the_cause(describe, problem, way_out, tmp_path):
    path, _ = programs.saved(describe, tmp_path)
    flags = ["--target", "c", "--select", path, "--no-strict"]
    status, _, err = command("generate", "-d", tmp_path / "out", *flags)
    assert status == 1 and not (tmp_path / "out").exists()
    assert problem in err and way_out in err and err.count("error:") == 1
    assert command("explain", *flags).status == 0


def test_a_number_from_a_tensor_is_refused(tmp_path):
    p = Assembler()
    x = p.tensor(scalar_type=ScalarType.LONG)
    number = p.call("aten::_local_scalar_dense", x, 0)
    path = p.save(tmp_path / "m.pte", [x], [p.call("aten::full.out", [2], number, p.tensor(2))])
    err = command("generate", "--target", "c", "--select", path, "--dry-run").err
    assert "'aten::_local_scalar_dense', computes a Python number" in err and "item()" in err


def test_kernels_in_cpp_are_refused(tmp_path):
    path, _ = programs.saved(programs.views, tmp_path)
    for flag, name in (
        ("--custom-ops", "ops.yaml"),
        ("--sources", "op.cpp"),
        ("--kernels", "k.yaml"),
    ):
        words = ["--select", path, flag, write(tmp_path / name, "[]"), "--dry-run"]
        status, _, err = command("generate", "--target", "c", *words)
        assert status == 1 and "--target direct" in err


def test_explain_and_compare_know_the_target(tmp_path):
    path, _ = programs.saved(programs.resnet, tmp_path)
    flags = ["--target", "c", "--select", path]
    (method,) = json.loads(command("explain", *flags, "--json").out)["summary"]["methods"]
    folder = generate(tmp_path / "out", *flags)
    assert f"_ARENA_BYTES {method['planned_bytes']}\n" in (folder / "resnet.h").read_text()
    assert "aten::convolution+batch_norm+add+relu(" in method["graph_after_passes"]
    assert "PY_LAYER void convolution" in command("explain", "aten::relu.out", *flags).out
    status, out, _ = command("compare", folder, path)
    assert status == 1 and "has its models compiled in" in out


def test_a_damaged_program_gives_no_traceback(tmp_path):
    kinds = [programs.state, programs.views, programs.channels_last, programs.put_in_place]
    originals = [programs.saved(kind, tmp_path)[0].read_bytes() for kind in kinds]
    rng, statuses = random.Random(0), set()
    for _ in range(200):
        path = tmp_path / "m.pte"
        path.write_bytes(programs.damaged(rng, rng.choice(originals)))
        statuses.add(command("generate", "--target", "c", "--select", path, "--dry-run").status)
    assert statuses == {0, 1}


def refusal(program, outputs, tmp_path):
    path = program.save(tmp_path / "net.pte", outputs)
    outcome = command("generate", "--target", "c", "--select", path, "-d", tmp_path / "out")
    assert outcome.status == 1
    return outcome.err


def test_a_layer_that_the_cortex_m_backend_left_without_scales(tmp_path):
    p = QuantizedProgram(0)
    x = p.call("cortex_m::transpose.out", p.input(p.ints(3, 2)), [1, 0])
    weight, bias = (p.input(each).slot for each in (p.ints(4, 3), torch.ones(4).int()))
    out = p.assembler.tensor(2, 4, scalar_type=ScalarType.CHAR)
    p.assembler.call("aten::linear.out", x.slot, weight, bias, out)
    message = refusal(p, [x._replace(slot=out)], tmp_path)
    assert "Cortex-M backend has given it int8 tensors" in message and "quantize pairs" in message


def test_an_int8_convolution_whose_weights_are_inputs(tmp_path):
    p, ones = QuantizedProgram(0), torch.ones(2).int()
    x, weight = p.input(p.ints(1, 2, 1, 1)), p.input(p.ints(2, 1, 1, 2))
    rest = [1, 1], [0, 0], [1, 1], 0, 0, ones, ones, -128, 127, "scratch"
    out = p.call("cortex_m::quantized_conv2d.out", x, weight, None, *rest)
    assert "its weights are not constants" in refusal(p, [out], tmp_path)


def test_dynamic_quantization(tmp_path):
    p = QuantizedProgram(0)
    x, out = p.input(torch.randn(3)), p.assembler.tensor(1)
    p.assembler.call("quantized_decomposed::choose_qparams.Tensor_out", x.slot, out)
    assert "quantized dynamically" in refusal(p, [x._replace(slot=out)], tmp_path)
