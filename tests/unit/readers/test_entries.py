import pytest

from codegen import parse_native_yaml
from tests.support.commands import schema_folder


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def parse(entries):
        schema_folder(tmp_path, entries)
        return parse_native_yaml("native/native_functions.yaml")

    return parse


def test_dispatch_table_takes_any_back_end(parse):
    parsed = parse("""
        - func: f(Tensor self) -> Tensor
          dispatch:
            CPU, Abacus: f_kernel
    """)
    (function,) = parsed.native_functions
    assert parsed.backend_indices["Abacus"] == {function.name: "f_kernel"}
    assert function.position[1:] == (1, 9)
    assert function.dispatch[0].position[1:] == (3, 5)


def test_autogen_derives_out_then_functional_after_all_written_entries(parse):
    functions = parse("""
        - func: f_(Tensor(a!) self, int n) -> Tensor(a!)
          dispatch: {CPU: f_}
          autogen: f, f.out
        - func: g(Tensor self) -> (Tensor, Tensor[])
          dispatch: {CPU: g}
          autogen: g.out
    """).native_functions
    assert [str(function.func) for function in functions[2:]] == [
        "f.out(Tensor self, int n, *, Tensor(a!) out) -> Tensor(a!)",
        "f(Tensor self, int n) -> Tensor",
        "g.out(Tensor self, *, Tensor(a!) out0, Tensor(b!)[] out1) -> ()",
    ]
    assert functions[2].derived_from == functions[0].name


@pytest.mark.parametrize(
    ("entries", "place"),
    [
        ("- func: f(Tenser x) -> ()", "1:11"),
        ("- func: 'f(Tenser x) -> ()'", "1:12"),
        ('- {func: &a "f(str s=\\"a\\", Tenser x) -> ()"}', "1:29"),
        ("- func: f(Tensor x,\n      Tenser y) -> ()", "2:7"),
        ("- func: >-\n    f(Tensor x,\n    Tenser y) -> ()", "3:5"),
        ("- func: f(Tensor x)", "1:20"),
        ("- func: f() -> ()\n  tags: [core, cor]", "2:16"),
        ("- func: f() -> ()\n  variants: function, methd", "2:23"),
        ("- func: f() -> ()\n  structured: maybe", "2:15"),
        ("- func: f() -> ()\n  dispatch: {CPU: 'a; b'}", "2:19"),
        ("- variants: method", "1:3"),
        ("- just text", "1:3"),
    ],
)
def test_a_fault_has_its_place_in_the_file(parse, entries, place):
    with pytest.raises(ValueError, match=f"^native/native_functions.yaml:{place}: error: "):
        parse(entries)
