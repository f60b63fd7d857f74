"""The direct target says why it cannot compile a program, and then writes nothing."""

import json
import shutil

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import schema, to_edge_transform_and_lower
from executorch.exir.passes.external_constants_pass import delegate_external_constants_pass_unlifted
from executorch.exir.scalar_type import ScalarType

from tests.support import direct
from tests.support.assembled import Assembler
from tests.support.commands import command, contents, write
from tests.support.environment import public_files
from tests.support.mutation import check_all, mutated
from tests.support.wheels import PORTABLE_KERNELS, QUANTIZED_KERNELS, TORCH_SCHEMAS

PORTABLE = ["--target", "direct", "-s", TORCH_SCHEMAS, "--kernels", PORTABLE_KERNELS]
RELU, VIEW = "aten::relu.out", "executorch_prim::et_view.default"
UNBOUND = schema.TensorShapeDynamism.DYNAMIC_UNBOUND
EXTERNAL = schema.ExtraTensorInfo(0, "fc.weight", schema.TensorDataLocation.EXTERNAL)
ON_GPU = schema.ExtraTensorInfo(device_type=schema.DeviceType.CUDA)


def relu_of(**fields):
    return lambda p: p.call(RELU, p.tensor(*fields.pop("sizes", [2]), **fields), p.tensor(2))


def through_a_view_of_weights(p):
    view = p.call(VIEW, p.tensor(2, data=bytes(8)), [2], p.tensor(2, is_planned=False))
    p.call(RELU, p.tensor(2), view)


def view_on_one_path(p):
    p.jump_unless(p.tensor(1, scalar_type=ScalarType.BOOL), 2)
    p.call(RELU, p.call(VIEW, p.tensor(2), [2], p.tensor(2, is_planned=False)), p.tensor(2))


def computed_dtype(p):
    dtype = p.call("executorch_prim::add.Scalar", 3, 3, 0)
    p.call("aten::cumsum.out", p.tensor(2), 0, dtype, p.tensor(2))


def cumsum_as(dtype):
    return lambda p: p.call("aten::cumsum.out", p.tensor(2), 0, dtype, p.tensor(2))


def two_types(p):
    p.move(1, number := p.slot(0))
    p.move(1.5, number)


@pytest.mark.parametrize(
    ("build", "problem", "hint"),
    [
        (relu_of(shape_dynamism=UNBOUND), "has a dynamic shape with no upper bound", "max=64"),
        (relu_of(extra_tensor_info=EXTERNAL), "'fc.weight' is in another file", "external_const"),
        (relu_of(extra_tensor_info=ON_GPU), "another device", "--target executorch"),
        (relu_of(is_planned=False), "no memory is planned for", "alloc_mutable_buffers"),
        (relu_of(offset=2), "is not aligned", "alignment"),
        (relu_of(offset=28), "lies outside the planned memory", "damaged"),
        (relu_of(sizes=[99], data=bytes(8)), "is cut short", "damaged"),
        (relu_of(sizes=[-2]), "has a negative size", "damaged"),
        (relu_of(sizes=[0, 2**30, 4]), "too large for 32-bit strides", "damaged"),
        (relu_of(dim_order=[1]), "not a permutation", "damaged"),
        (
            lambda p: p.call(RELU, *[p.tensor(2**29)] * 2),
            "the limit is 2 GiB",
            "--target executorch",
        ),
        (lambda p: p.call(RELU, p.tensor(2), p.tensor(2, data=bytes(8))), "write to the w", ""),
        (through_a_view_of_weights, "call 1, 'aten::relu.out', may write to the weights", ""),
        (view_on_one_path, "call 2, 'aten::relu.out', may use value 2 before", ""),
        (lambda p: p.call(RELU, 1, p.tensor(2)), "'self' is not of the type 'Tensor'", "versions"),
        (cumsum_as(99), "'dtype' is not of the type 'ScalarType?'", "versions"),
        (computed_dtype, "'dtype' is not of the type 'ScalarType?'", "versions"),
        (lambda p: p.call(RELU, p.tensor(2)), "does not match its schema", "versions"),
        (lambda p: p.call("my::op.out", p.tensor(2)), "no kernel to call for my::op.out", "--kern"),
        (lambda p: p.call("executorch_prim::mod.int", 1.5, 2, 0), "for double and int", ""),
        (lambda p: p.call(VIEW, p.tensor(2), [1, 2], p.tensor(2)), "result's rank", "damaged"),
        (lambda p: p.move(p.tensor(1), p.tensor(1, scalar_type=ScalarType.LONG)), "dtype", ""),
        (lambda p: p.move([1], p.slot([2])), "it moves a list", "--target executorch"),
        (lambda p: p.jump_unless(p.tensor(1), 0), "an operand has the wrong type", "damaged"),
        (lambda p: p.jump_unless(False, 9), "index that is out of range", "export it again"),
        (lambda p: p.delegate("B", b"x", {}, [1]), "a list or a string to a delegate", ""),
        (lambda p: p.delegate("B", b"x", {}, p.tensor(1, data=bytes(4))), "write to the w", ""),
        (two_types, "numbers of two different types", "--target executorch"),
    ],
)
def test_refusal(build, problem, hint, tmp_path):
    build(program := Assembler())
    model = program.save(tmp_path / "m.pte")
    status, _, err = command("generate", *PORTABLE, "--select", model, "-d", tmp_path / "out")
    message, _, notes = err[err.index(f"{model}: error: ") :].partition("\n")
    assert status == 1 and problem in message and hint in notes and "note: " in notes
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("tag", [None, "weights"])
def test_xnnpack_needs_its_weights_in_the_program(tag, tmp_path):
    x = torch.ones(1, 4)
    module = torch.export.export(torch.nn.Linear(4, 2), (x,)).module()
    delegate_external_constants_pass_unlifted(module, tag and (lambda _: tag))
    edge = to_edge_transform_and_lower(
        torch.export.export(module, (x,)), partitioner=[XnnpackPartitioner()]
    )
    edge.to_executorch().save(str(model := tmp_path / "m.pte"))
    status, _, err = command("generate", "--dry-run", *PORTABLE, "--select", model)
    assert status == bool(tag)
    assert ("weights of the delegate 'XnnpackBackend' are in another file" in err) == bool(tag)


def test_a_dynamic_int_input_is_named_as_the_cause(tmp_path):
    p = Assembler()
    p.call("executorch_prim::add.Scalar", n := p.slot(None), 1, 0)
    err = command("generate", "--dry-run", *PORTABLE, "--select", p.save(tmp_path / "m", [n])).err
    assert "input 0 is stored as None" in err and "pass it in a tensor" in err


@pytest.fixture(scope="module")
def relu(tmp_path_factory):
    p = Assembler()
    x = p.tensor(2, 3)
    return p.save(tmp_path_factory.mktemp("relu") / "m.pte", [x], [p.call(RELU, x, p.tensor(2, 3))])


def test_a_provided_operator_cannot_be_called_and_explain_still_answers(relu):
    flags = [*PORTABLE, "--select", relu, "--provided", RELU]
    assert "no kernel to call for aten::relu.out" in command("generate", "--dry-run", *flags).err
    status, out, err = command("explain", *flags, "--json")
    assert status == 0 and "warning: this model cannot be compiled" in err
    assert json.loads(out)["summary"]["provided_by_other_code"] == [RELU]


def test_explain_shows_a_call_and_its_dtypes(relu):
    (facts,) = json.loads(command("explain", RELU, "--json", *PORTABLE, "--select", relu).out)[
        "operators"
    ]
    assert [each["dtype"] for each in facts["dtypes"]] == ["Float"]
    assert "// 0: aten::relu.out\n" in next(
        c["text"] for c in facts["code"] if c["file"] == "m.cpp"
    )


def test_two_models_of_one_name(relu, tmp_path):
    other = Assembler().save(tmp_path / "M.pte")
    status, _, err = command("generate", "--dry-run", *PORTABLE, "--select", relu, other)
    assert status == 1 and "two models would both be called 'M'" in err and str(relu) in err
    twice = [relu, relu.parent / ".." / relu.parent.name / relu.name]
    assert command("generate", "--dry-run", *PORTABLE, "--select", *twice) == (0, "", "")


def test_it_needs_a_model():
    status, _, err = command("generate", "--dry-run", "--strict", *PORTABLE, "--select", RELU)
    assert status == 1 and "no .pte file is selected" in err


@pytest.mark.parametrize(
    "flags",
    [
        ["--weights-section", 'x")));int y;'],
        ["--temp-bytes", "-1"],
        ["--add-exception-boundary"],
        ["--target", "executorch", "--temp-bytes", "0"],
    ],
)
def test_bad_flags(relu, flags):
    status, _, err = command("generate", "--dry-run", *PORTABLE, "--select", relu, *flags)
    assert status != 0 and next(flag for flag in flags[::-1] if flag.startswith("--")) in err


def test_the_output_does_not_depend_on_where_the_model_is(relu, tmp_path):
    copy = shutil.copy(relu, tmp_path / relu.name)
    first, second = (
        direct.compiled(tmp_path / n, "--select", m)
        for n, m in zip("ab", (relu, copy), strict=True)
    )
    assert contents(first) == contents(second)


def test_a_damaged_model_gives_a_result_or_a_clean_error(relu, tmp_path):
    data, path = relu.read_bytes(), tmp_path / "m.pte"
    library = write(
        tmp_path / "k.yaml",
        "- func: relu.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {CPU: f}",
    )
    flags = ["--dry-run", "--target", "direct", "--kernels", library, "--select", path]
    flags += ["--temp-bytes", 0]
    check_all(path, lambda rng: mutated(rng, data, keep_length=True), "generate", *flags)


@pytest.mark.parametrize("name", ["models/et_deprecated_linear.pte", "field/ethos_u_minimal.pte"])
def test_public_models_compile(name):
    flags = ["--dry-run", *PORTABLE, "--select", public_files() / "corpus" / name]
    assert command("generate", *flags, "--kernels", QUANTIZED_KERNELS).status == 0
