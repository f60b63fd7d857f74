import json
from types import SimpleNamespace

import pytest

from codegen.extension.generating import stable_abi
from codegen.targets.pytorch.stable import registration_limits
from tests.support.commands import command, write
from tests.support.environment import SAMPLE

SCHEMAS = """
- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
- func: mul.Scalar(Tensor self, Scalar other) -> Tensor
- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
- func: add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)
- func: full(SymInt[] size, Scalar fill_value) -> Tensor
- func: clamp(Tensor self, Scalar? min=None) -> Tensor
- func: item(Tensor self) -> Scalar
- func: histogramdd(Tensor self) -> (Tensor, Tensor[])
- func: _foreach_mm(Tensor[] self) -> Tensor[]
- func: qr(Tensor self) -> Tensor
- func: poisson(Tensor self, Generator? generator=None) -> Tensor
"""


@pytest.fixture
def stable(tmp_path):
    schemas, tags = write(tmp_path / "f.yaml", SCHEMAS), SAMPLE / "native" / "tags.yaml"
    given = ["--target", "stable", "--strict", "--aten-yaml-path", schemas, "--tags-path", tags]
    return lambda *flags, verb=("generate", "-d", tmp_path): command(*verb, *given, *flags)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mul.Scalar", ["cannot take 'Scalar'", "callable overloads are aten::mul.Tensor"]),
        ("add", ["Scalar alpha=1", "write torch::stable::subtract(a, b, -1.0)"]),
        ("add_.Tensor", ["<torch/csrc/stable/ops.h>", "write torch::stable::copy_(a, "]),
        ("full", ["write torch::stable::full(size, value, dtype)"]),
        ("clamp", ["cannot take 'Scalar?'", "call it in Python and pass the result"]),
        ("item", ["cannot return 'Scalar'"]),
        ("histogramdd", ["in reverse order"]),
        ("_foreach_mm", ["added this schema in 2.13"]),
        ("add.int", ["unknown operator"]),  # A built-in of TorchScript.
    ],
)
def test_refusals(stable, name, words):
    status, _, err = stable("--select", f"aten::{name}")
    assert status == 1 and all(word in err for word in words), err


def test_a_bare_name_selects_the_callable_overloads_and_warns_of_the_rest(stable, tmp_path):
    status, _, err = stable("--select", "aten::mul", "aten::qr")
    assert status == 0 and "warning: 'aten::mul.Scalar' cannot" in err
    assert "torch 2.14 has no 'aten::qr'" in err
    assert " mul_Tensor(" in (tmp_path / "StableOps.h").read_text()


def test_the_oldest_torch_decides_what_is_callable(stable, tmp_path):
    assert "8 operators cannot be called" in stable().err
    assert "std::nullopt_t generator" in (tmp_path / "StableOps.h").read_text()
    assert "7 operators cannot be called" in stable("--oldest-torch", "2.13").err
    assert "Generator>& generator" in (tmp_path / "StableOps.h").read_text()
    for release in ("2.9", "2.1", "two", "2.10.1"):
        assert stable("--oldest-torch", release).status == 2


def test_custom_operators_need_no_selection(stable, tmp_path):
    ops = write(tmp_path / "ops.yaml", "- func: a::f(Tensor x) -> Tensor\n  dispatch: {Meta: a::f}")
    source = write(tmp_path / "f.cpp", "Tensor a::native::f(const Tensor& x) { x.sizes(); }")
    flags = ["--custom-ops", ops, "--sources", source]
    for selection, names in ([], ["a::f"]), (["--select", "qr"], ["a::f", "aten::qr"]):
        status, out, err = stable(
            *flags, *selection, *["--json", "--", "a::f", "qr"], verb=["explain"]
        )
        assert status == 0 and "this Meta kernel reads sizes" in err
        assert [o["name"] for o in json.loads(out)["operators"] if o["code"]] == names


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("func: a::f(Tensor x, Scalar k) -> ()", "use 'int' or 'float' instead"),
        ("func: a::f(Generator? g) -> ()", "Generator arguments need --oldest-torch 2.13"),
        ("func: a::f(Dict(str, int) d) -> ()", "cannot take 'Dict(str, int)'"),
        ("func: a::f(Tensor x) -> ()\n  dispatch: {CPU: f, cuda: g}", "did you mean 'CUDA'"),
        ("func: a::f() -> ()\n  dispatch: {SparseXLA: f}", ":2:14: error: the stable ABI cannot"),
        ("func: a::f() -> ()\n  dispatch: {AutogradHIP: f}", "write 'Autograd'"),
        ("func: a::f() -> ()\n  dispatch: {Wormhole: f}", "cannot register the dispatch key"),
        ("func: a::f() -> ()\n  dispatch: {AutocastMeta: f}", "unknown dispatch key"),
        ("func: a::f() -> ()\n  dispatch: {Autocast: f, AutocastCUDA: g}", "has two kernels"),
        ("fnuc: a::f() -> ()", "ops.yaml:1:"),
    ],
)
def test_custom_operators_that_the_stable_abi_refuses(stable, tmp_path, entry, message):
    status, _, err = stable("--custom-ops", write(tmp_path / "ops.yaml", f"- {entry}"))
    assert status == 1 and message in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((False, ["aten::t"], None), "need stable=True"),
        ((True, [], 2.10), "takes a string"),
        ((True, [], "2.9"), "before 2.10"),
        ((True, [], "2.13"), "needs torch 2.13 or later, not 2.12.1"),
    ],
)
def test_the_arguments_of_load(arguments, message):
    with pytest.raises(ValueError, match=message):
        stable_abi(type("torch", (), {"__version__": "2.12.1"}), *arguments)


@pytest.mark.parametrize(
    ("alias", "key"),
    [
        ("DefaultBackend", "CompositeExplicitAutograd"),
        ("CatchAll", "CompositeImplicitAutograd"),
        ("Autocast", "AutocastCUDA"),
    ],
)
def test_an_alias_is_registered_by_its_real_name(stable, tmp_path, alias, key):
    entry = f"- func: a::f(Tensor x) -> Tensor\n  dispatch: {{{alias}: a::f}}"
    assert stable("--custom-ops", write(tmp_path / "ops.yaml", entry)).status == 0
    text = (tmp_path / "RegisterCustomOps.cpp").read_text()
    assert f'"{key}"' in text and f'"{alias}"' not in text


IN_PLACE = "- func: a::f_(Tensor(a!) x) -> Tensor(a!)\n  dispatch: {CPU: a::f}\n"
OUT = "- func: a::f.out(Tensor x, *, Tensor(a!) y) -> Tensor(a!)\n  dispatch: {CPU: a::g}\n"
FUNCTIONAL = "- func: a::f(Tensor x) -> Tensor\n  dispatch: {CPU: a::h}\n"


@pytest.mark.parametrize(
    ("entries", "tag"),
    [
        (IN_PLACE, "inplace"),
        (IN_PLACE + FUNCTIONAL, "inplace"),
        (OUT, "out"),
        (OUT + FUNCTIONAL, None),
        (IN_PLACE.replace("-> Tensor(a!)", "-> ()"), None),
        (IN_PLACE.replace("CPU", "CompositeImplicitAutograd"), None),
    ],
)
def test_a_tag_that_torch_compile_needs(stable, tmp_path, entries, tag):
    status, _, err = stable("--custom-ops", write(tmp_path / "ops.yaml", entries))
    assert status == 0 and ("ops.yaml:1:9: warning: torch.compile will fail" in err) == bool(tag)
    assert (f"no '{tag}' tag\n  note: return nothing: write '-> ()'" in err) == bool(tag)


def test_an_entry_with_manual_registration_gets_only_its_schema(stable, tmp_path):
    ops = write(tmp_path / "ops.yaml", FUNCTIONAL + "  manual_kernel_registration: True")
    assert stable("--custom-ops", ops).status == 0
    text = (tmp_path / "RegisterCustomOps.cpp").read_text()
    assert "boxing::define(" in text and "boxing::implement(" not in text
    assert " h(" not in (tmp_path / "CustomOpsNativeFunctions.h").read_text()


def test_windows_drops_every_tag(stable, tmp_path, monkeypatch):
    ops = write(tmp_path / "ops.yaml", FUNCTIONAL + "  tags: pointwise")
    assert "drops" not in stable("--custom-ops", ops).err
    monkeypatch.setattr(registration_limits, "sys", SimpleNamespace(platform="win32"))
    assert "on Windows drops these tags of 'a::f': pointwise" in stable("--custom-ops", ops).err
