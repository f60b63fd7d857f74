import pytest

from codegen import FunctionSchema
from codegen.model.schema import OperatorName


@pytest.mark.parametrize(
    ("name", "plain", "root"),
    [
        ("add_", "add", "add"),
        ("_add_relu_", "_add_relu", "_add_relu"),
        ("__iand__", "__and__", "and"),
        ("__and__", "__and__", "and"),
        ("normal_functional", "normal", "normal"),
    ],
)
def test_plain_name_and_root(name, plain, root):
    assert (OperatorName("aten", name).plain, OperatorName("aten", name).root) == (plain, root)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("f(Tensor self) -> Tensor", "functional"),
        ("f_(Tensor(a!) self) -> Tensor(a!)", "inplace"),
        ("f.x(Tensor self, *, Tensor(a!) y) -> Tensor(a!)", "out"),
        ("f(Tensor self, Tensor(a!) state) -> Tensor", "mutable"),
    ],
)
def test_kind(text, kind):
    assert FunctionSchema.parse(text).kind == kind
