import pytest
from hypothesis import given

from codegen import FunctionSchema
from codegen.diagnostics import InputError
from tests.support.strategies import schemas


@given(schemas())
def test_a_schema_prints_back_to_itself(text):
    first, second = FunctionSchema.parse(text), FunctionSchema.parse(text)
    assert str(first) == text
    assert first == second  # The second comes from remembered pieces.


@pytest.mark.parametrize(
    ("untidy", "tidy"),
    [
        ("f(Tensor a,Tensor b)->Tensor", "f(Tensor a, Tensor b) -> Tensor"),
        ("  f . x ( int [ 2 ] ?  b = [1, 1] ) -> ( Tensor )", "f.x(int[2]? b=[1,1]) -> Tensor"),
        ("aten::f(Tensor( a ! ) a,\n\t* ,int b,) -> ( )", "f(Tensor(a!) a, *, int b) -> ()"),
        ("f(Tensor(a->*) a) -> Tensor(a) [ ]", "f(Tensor(a -> *) a) -> Tensor(a)[]"),
    ],
)  # fmt: skip
def test_spacing_is_free(untidy, tidy):
    assert str(FunctionSchema.parse(untidy)) == tidy


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("int x=Mean", 1),
        ("ScalarType? x=long", 4),
        ("MemoryFormat x=contiguous_format", 0),
        ("float x=1", 1.0),
        ("int x=-0x10", -16),
        ("int x=- 1", -1),
        ("int x=long", 4),
        ("complex x=2j", 2j),
        ("Scalar x=1", 1),
        ("Scalar x=1e-05", 1e-05),
        ("int[2] x=3", (3, 3)),
        ("int[2] x=[]", ()),
        ("float[] x=[0.5,1]", (0.5, 1.0)),
        ("int?[] x=[None,2]", (None, 2)),
        ("Tensor? x=None", None),
        (r'''str x="\"'\\"''', "\"'\\"),
        (r"str x='C:\users\x'", r"C:\users\x"),
        ("str x='a, b=c) -> d'", "a, b=c) -> d"),
        (r"str x='\101\n'", "A\n"),
    ],
)
def test_default_values(argument, value):
    (parsed,) = FunctionSchema.parse(f"f({argument}) -> ()").arguments
    assert repr(parsed.default.value) == repr(value)


# The fault is at the character after the caret.
@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("f(Tensor x ^-> Tensor", "expected ',' or ')'"),
        ("f(Tensor x)^", "expected '->'"),
        ("f(^Tenser x) -> Tensor", "did you mean 'Tensor'?"),
        ("f(^double x) -> Tensor", "write 'float'"),
        ("f(int x=^banana) -> ()", "'banana' does not fit the type 'int'"),
        ("f(Device d=^'banana') -> ()", "does not fit"),
        ("f(ScalarType t=^999) -> ()", "does not fit"),
        ("f(int x=^1.5) -> ()", "does not fit"),
        ("f(int x=^9223372036854775808) -> ()", "64 bits"),
        ("f(float x=^1e999) -> ()", "does not fit"),
        ("f(Tensor x=^None) -> ()", "write 'Tensor?'"),
        ("f(bool x=^true) -> ()", "did you mean 'True'?"),
        ("f(int[] x=^1) -> ()", "needs a fixed size"),
        ("f(int x=^[1]) -> ()", "a list default"),
        ("f(bool[2] x=^[True]) -> ()", "must have 2 elements"),
        ("f(str x=^'open) -> ()", "no closing quote"),
        ("f(int x, ^float x) -> ()", "'x' is used twice"),
        ("f(int x, *, ^) -> ()", "an argument after '*'"),
        ("f(*, int x, ^*, int y) -> ()", "expected a type"),
        ("f(^Dict(int) x) -> ()", "element types for 'Dict': 1"),
        ("f(^Dict(int[], int) x) -> ()", "cannot be the key"),
        ("f(int x, ^...) -> ()", "'...' is not supported"),
        ("f(int[^0] x) -> ()", "a list size"),
        ("f() -> Tensor a ^b", "the end of the schema"),
        ("f() -> (Tensor a, Tensor ^a)", "used twice"),
        ("a::b^::f() -> ()", "namespace cannot be nested"),
        ("f.^default() -> ()", "cannot be named 'default'"),
        ("^(Tensor x) -> ()", "the operator's name"),
    ],
)
def test_a_fault_has_its_column(marked, message):
    with pytest.raises(InputError) as caught:
        FunctionSchema.parse(marked.replace("^", ""))
    assert caught.value.diagnostics[0].position.column == marked.index("^") + 1
    assert message in str(caught.value)


def test_arguments_that_differ_only_in_their_names():
    """The parser reuses what it has read, except for what depends on the name."""
    for name in ("first", "second"):
        text = f"f(int[2] {name}=1, Tensor! {name}_t, *, str {name}_s='a b=c') -> ()"
        schema = FunctionSchema.parse(text)
        assert str(schema) == text
        assert schema.arguments[1].annotation.before == (f"${name}_t",)
        assert [a.keyword_only for a in schema.arguments] == [False, False, True]
    with pytest.raises(ValueError, match="expected the argument's name"):
        FunctionSchema.parse("f(int[2] 2nd=1) -> ()")
