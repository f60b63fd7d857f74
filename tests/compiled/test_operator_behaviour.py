"""Custom operators take what libraries write, and behave as PyTorch's own do."""

from pathlib import Path

import pytest
import torch

import codegen
from tests.compiled.custom.behaviour_checks import *  # noqa: F403
from tests.support.commands import generate, run, write
from tests.support.environment import SAMPLE
from tests.support.toolchain import (
    CACHE,
    EXECUTORCH_FLAGS,
    STRICT,
    link,
    objects,
    sources_in,
    torch_library,
)

HERE = Path(__file__).parent / "custom"
X = torch.arange(3.0)


@pytest.fixture(scope="module")
def lib():
    files = [HERE / "library.yaml", HERE / "behaviour_kernels.py"], HERE / "library.cpp"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", "g++")  # For its OpenMP and its warnings.
        return codegen.load("lib", *files, build_directory=CACHE, extra_cflags=["-O0", *STRICT])


@pytest.fixture(scope="module")
def ops(lib):
    return torch.ops.lib


def weights():
    return torch.ones(3, requires_grad=True)


def test_existing_functions_in_any_namespace_and_signature(lib):
    out, twice = torch.empty(3), torch.empty(3)
    lib.fill(out, X, twice)
    assert out.equal(X + 16) and twice.equal(X * 2) and lib.label(X, "a", [1, 2]) == "a2"
    with pytest.raises(RuntimeError, match="type of 'text' in the kernel does not fit lib::misfit"):
        lib.misfit(X, 1, [])


def test_nested_types(lib):
    results = lib.nested([[1], [2, 3]], [X], [True, False], ["a", "b"], {"k": 1})
    assert results == ([[2, 3], [1]], ["b", None], [X], [True, False], {"k": 1}, -4)
    assert lib.nested([[], []], None, None, ["", ""], {})[2:4] == (None, [])


def test_a_written_result_that_may_be_new_is_returned_by_value(lib):
    out = torch.empty(3)
    assert lib.attend(X)[0].equal(X) and lib.attend(X, out)[0] is out


def test_the_signatures_of_torchgen_and_of_0_1_0(lib):
    for function in (lib.for_torchgen, lib.for_0_1_0):
        assert function(X, None) == (3, "none") and function(X, X.clone()) == (3, "state")


@pytest.mark.parametrize(
    "write_to",
    [
        lambda lib, saved: lib.fill(saved, X),
        lambda lib, saved: lib.fill(torch.empty(3), X, saved),
        lambda lib, saved: lib.fill(saved, weights()),
        lambda lib, saved: lib.in_place_(saved, X),
        lambda lib, saved: lib.each_([torch.empty(1), saved]),
    ],
)
def test_a_write_to_what_autograd_saved_is_noticed(lib, write_to):
    saved = torch.ones(3)
    loss = (weights() * saved).sum()
    write_to(lib, saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def filled(lib, w):
    lib.fill(out := torch.empty(3), w)
    return out


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("double_it", lambda lib, w: lib.double_it(w)),
        ("in_place_", lambda lib, w: lib.in_place_(torch.ones(3), w)),
        ("fill", filled),
    ],
)
def test_backward_without_a_derivative_raises(lib, name, call):
    w = weights()
    loss = (call(lib, w) + w).sum()
    with pytest.raises(RuntimeError, match=f"derivative for .*{name} is not implemented"):
        loss.backward()
    with torch.no_grad():
        assert not call(lib, w).requires_grad
    with torch.inference_mode():
        call(lib, torch.ones(3))


def test_a_tensor_in_a_dict_is_an_input_too(lib):
    with pytest.raises(RuntimeError, match=r"derivative for .*from_table is not implemented"):
        lib.from_table({"x": weights()}).sum().backward()
    with pytest.raises(RuntimeError, match="same device"):
        lib.from_table({"x": X, "y": X.to("meta")})


def test_the_autograd_and_autocast_keys(lib):
    lib.with_derivative(w := weights()).sum().backward()
    assert w.grad.equal(torch.ones(3))
    with torch.autocast("cpu"):
        assert lib.with_derivative(X).dtype == torch.bfloat16


def test_kernels_that_are_registered_elsewhere(lib):
    with pytest.raises(NotImplementedError, match="lib::elsewhere"):
        lib.elsewhere(X)
    torch.library.impl("lib::elsewhere", "CPU", lambda x: x + 1)
    torch.library.impl("lib::composite_elsewhere", "CompositeImplicitAutograd", lambda x: x * 3)
    lib.composite_elsewhere(w := weights()).sum().backward()
    assert lib.elsewhere(X).equal(X + 1) and w.grad.tolist() == [3, 3, 3]


def test_an_operator_without_tensors_and_torchs_threads(lib):
    assert lib.make(1) == "cpu" and lib.make(1, "meta") == "meta"
    before = torch.get_num_threads()
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            assert lib.threads(99) == count
    finally:
        torch.set_num_threads(before)


def test_a_kernel_runs_on_its_tensors_device_which_is_then_left(lib):
    assert lib.call_on_device("lib::guarded", 3) == 30
    assert lib.call_on_device("lib::unguarded", 3) == 0


def test_signatures_in_a_cpp_build(tmp_path):
    entries = """
    - func: a::f(Tensor! x, Tensor(a!)? y) -> str
      dispatch: {CPU: "::f"}
    """
    kernels = """
    #include <ATen/core/Tensor.h>
    std::string_view f(at::Tensor&, std::optional<at::Tensor>&) { return "f"; }
    """
    source = write(tmp_path / "k.cpp", kernels)
    flags = ["-s", SAMPLE, "--custom-ops", write(tmp_path / "k.yaml", entries), "--sources", source]
    library = torch_library(generate(tmp_path / "out", *flags, "--select", "a::f"), source)
    assert " f(at::Tensor&, std::optional" in run("nm", "--demangle", library).stdout


@pytest.mark.parametrize("state", ["Tensor&", "const std::optional<Tensor>&"])
def test_either_signature_links_for_executorch(state, tmp_path):
    entry = """
    - func: a::f.out(Tensor(b!)? state, *, Tensor(a!) out) -> Tensor(a!)
      kernels: [{arg_meta: null, kernel_name: "::f_out"}]
    """
    kernel = f"""
    #include <executorch/runtime/kernel/kernel_includes.h>
    using executorch::aten::Tensor;
    Tensor& f_out(executorch::runtime::KernelRuntimeContext&, {state}, Tensor& o) {{ return o; }}
    """
    source = write(tmp_path / "k.cpp", kernel)
    folder = generate(
        tmp_path / "out", "--kernels", write(tmp_path / "k", entry), "--sources", source
    )
    built = objects([*sources_in(folder), source], EXECUTORCH_FLAGS, [folder])
    undefined = run("nm", "--undefined-only", "--demangle", link(built, "-r", suffix=".o")).stdout
    assert "f_out" not in undefined and "register_kernels" in undefined
