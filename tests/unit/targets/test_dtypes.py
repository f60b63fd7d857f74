"""The dtypes that are kept cover what real kernels ask for, and little more."""

import json
from pathlib import Path

import pytest

from codegen import FunctionSchema
from codegen.model.dtypes import KeptDtype, ScalarType
from codegen.model.kernels import Call, LibraryKernel, StackValue, ValueTag
from codegen.model.schema import OperatorName
from codegen.targets.kernel_libraries.dtype_labels import LabelUser, label_table
from codegen.targets.kernel_libraries.dtypes import kept_dtypes
from codegen.targets.kernel_libraries.kernel_habits import habits_of
from tests.support.commands import command, write
from tests.support.environment import ROOT, SAMPLE

RECORDS = Path(__file__).with_name("dtype_records.txt").read_text().splitlines()
KERNELS = ROOT / "examples" / "small_binary" / "kernels"


def user_of(name, slots, kernel="torch::executor::f"):
    arguments, stack = [], []
    for number, slot in enumerate(slots.split()):
        role, _, what = slot.rpartition(":")
        if role == "scalar":
            is_computed = what == "computed"
            arguments.append(f"Scalar a{number}")
            stack.append(
                StackValue(
                    ValueTag["INT" if is_computed else what.upper()], is_computed=is_computed
                )
            )
        else:
            star = "*, " if role and "*" not in "".join(arguments) else ""
            arguments.append(f"{star}Tensor{'(a!)' if role else ''} a{number}")
            stack.append(
                StackValue(ValueTag.TENSOR, frozenset(ScalarType[n] for n in what.split("+")))
            )
    schema = FunctionSchema.parse(f"{name}({', '.join(arguments)}) -> ()")
    habits = habits_of(schema.name, [LibraryKernel(kernel, None, None)])
    return LabelUser(
        schema.name, kept_dtypes(schema, [Call((), tuple(stack))], habits), habits.labels
    )


def names(dtypes):
    return {dtype.name for dtype in dtypes}


def test_every_record_is_covered_whatever_else_is_selected():
    rows = [line.split(" | ") for line in RECORDS if not line.startswith("#")]
    assert len({name for name, _, _ in rows}) > 190
    unused = (KeptDtype(ScalarType.Bits16, ""),)
    for name, slots, asked in rows:
        user = user_of(name, slots)
        for label, _, dtypes in (item.rpartition("=") for item in asked.split()):
            # An operator that has the label for its own name must not narrow it.
            owner = LabelUser(OperatorName.split(label.partition(".")[0]), unused)
            is_an_operator = label != "operator()"
            table = label_table([user, owner] if is_an_operator else [user])
            assert set(dtypes.split(",")) <= names(table.dtypes_of(label)), (name, slots, label)


@pytest.mark.parametrize(
    ("name", "slots", "kept"),
    [
        ("add.out", "Float Float scalar:int out:Float", "Float"),
        ("mul.Scalar_out", "Float scalar:double out:Float", "Float"),
        ("lt.Scalar_out", "Long scalar:int out:Bool", "Long Bool"),
        ("lt.Scalar_out", "Long scalar:double out:Bool", "Long Bool Float"),
        ("lt.Scalar_out", "Long scalar:computed out:Bool", "Long Bool Float"),
        ("eq.Scalar_out", "Float scalar:int out:Bool", "Float Bool"),
        ("my::f.out", "Float scalar:computed out:Float", "Float Bool Long Double"),
    ],
)
def test_scalars(name, slots, kept):
    assert names(each.dtype for each in user_of(name, slots).dtypes) == set(kept.split())


def test_another_librarys_kernel_may_switch_on_a_scalar():
    user = user_of("add.out", "Float scalar:int out:Float", kernel="fast::add")
    assert names(each.dtype for each in user.dtypes) == {"Float", "Long"}


def test_labels():
    relu, mm = user_of("relu.out", "Int"), user_of("mm.out", "Float")
    assert names(label_table([relu, mm]).dtypes_of("mm.other")) == {"Float"}
    assert names(label_table([relu, mm]).dtypes_of("never_heard_of.out")) == {"Float", "Int"}
    calls_mm = relu._replace(literals={"mm.out"})
    assert names(label_table([calls_mm, mm]).dtypes_of("mm.out")) == {"Float", "Int"}


@pytest.fixture
def explain(tmp_path):
    keys = "et_kernel_metadata: {aten::relu.out: ['v1/5;0|5;0|5;0']}"
    selector = write(tmp_path / "s.yaml", "operators: {aten::relu.out: }\n" + keys)
    flags = ["-s", SAMPLE, "--kernels", KERNELS / "kernels.yaml", "--kernel-sources", KERNELS]
    return lambda *more: command("explain", "relu.out", *flags, "--select", selector, *more)


def test_explain_gives_dtypes_with_reasons_and_the_source(explain):
    printed = explain("--keep-dtypes", "relu=torch.uint8, Int").out
    assert (
        "Half   a call has such a tensor" in printed and "Float  Half may compute in it" in printed
    )
    assert "Byte   --keep-dtypes asks for it" in printed and "op_relu.cpp" in printed
    (facts,) = json.loads(explain("--json", "--keep-dtypes", "*=all").out)["operators"]
    assert facts["dtypes"] == [{"dtype": "all", "reason": "--keep-dtypes asks for it"}]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("relu", "'relu' is not an operator with dtypes"),
        ("relu=Flaot", "did you mean 'float'?"),
        ("aten::rleu.out=Int", "did you mean 'aten::relu.out'?"),
    ],
)
def test_a_bad_request_is_an_error(explain, item, message):
    status, _, err = explain("--strict", "--keep-dtypes", item)
    assert status == 1 and "--keep-dtypes: error" in err and message in err
