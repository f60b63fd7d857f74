"""Checks the stable target's limits against torch, and the workarounds that it suggests."""

import ctypes
import json

import pytest
import torch

import codegen
from codegen.model.dispatch_keys import DISPATCH_KEYS
from codegen.targets.pytorch.stable.abi_limits import WORKAROUNDS
from codegen.targets.pytorch.stable.registration_limits import STABLE_KEYS, STABLE_TAGS
from tests.support.commands import run, write
from tests.support.environment import python_with_torch
from tests.support.stable import RELEASES
from tests.support.wheels import TORCH

OPS = """
- func: limits::ways(Tensor a, Tensor b, int[] size, float value) -> Tensor[]
  dispatch: {DefaultBackend: "::ways"}
- func: limits::which(Tensor x) -> int
  dispatch: {CPU: meta/which.cpp::limits::which, Meta: cpu/which.cpp::limits::which}
- func: limits::clear_(Tensor(a!) x) -> ()
  dispatch: {CPU: "::clear"}
- func: limits::clear_to(Tensor x, *, Tensor(a!) out) -> ()
  dispatch: {CPU: "::clear_out"}
- func: limits::wipe_to(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
  dispatch: {CPU: "::wipe_out", Meta: "::wipe_out"}
- func: limits::wipe_(Tensor(a!) x) -> Tensor(a!)
  dispatch: {CPU: "::wipe", Meta: "::wipe"}
"""
KERNELS = """
#include <torch/csrc/stable/ops.h>
using torch::stable::Tensor;
static std::vector<Tensor> ways(Tensor given, Tensor b, std::vector<int64_t> size, double value) {
  const auto dtype = given.scalar_type();
  std::vector<Tensor> results;
  WAYS
  return results;
}
static void clear(Tensor x) { torch::stable::zero_(x); }
static void clear_out(Tensor, Tensor out) { clear(out); }
static Tensor wipe_out(Tensor, Tensor out) { return torch::stable::zero_(out); }
static Tensor wipe(Tensor x) { return torch::stable::zero_(x); }
"""
WHICH = "namespace limits { namespace { int64_t which(torch::stable::Tensor) { return %d; } } }"


@pytest.fixture(scope="module")
def limits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    ways = "".join(
        f"{{ auto a = torch::stable::clone(given); results.push_back({call}); "
        "results.push_back(a); }\n"
        for call in WORKAROUNDS.values()
    )
    sources = [write(folder / "ways.cpp", KERNELS.replace("WAYS", ways))]
    sources += [write(folder / n / "which.cpp", WHICH % len(n)) for n in ("cpu", "meta")]
    ops = write(folder / "ops.yaml", OPS)
    with pytest.warns(UserWarning, match=r"torch.compile will fail on 'limits::wipe_(to)?'"):
        return codegen.load(
            "limits", ops, sources, stable=True, build_directory=folder, extra_cflags=["-O0"]
        )


def test_each_workaround_does_what_atens_operator_does(limits):
    given, b = torch.tensor([1.5, -2.0], dtype=torch.float64), torch.tensor([0.25])
    results = iter(limits.ways(given, b, [3], 0.1))
    for name in WORKAROUNDS:
        a = given.clone()
        if name == "full":
            expected = torch.full([3], 0.1, dtype=a.dtype)
        else:
            others = {"full_like": [0.1], "fill_": [0.1], "new_full": [[3], 0.1]}.get(name, [b])
            expected = getattr(torch.ops.aten, name)(a, *others)
        torch.testing.assert_close([next(results), next(results)], [expected, a], rtol=0, atol=0)


def test_the_entry_and_not_the_folder_says_which_file(limits):
    assert [limits.which(torch.ones(1, device=device)) for device in ("cpu", "meta")] == [4, 3]


def test_only_the_operator_that_returns_nothing_compiles(limits):
    def compiled(operator):
        return torch.compile(lambda x: (operator(x), x + 1)[1], backend="aot_eager")(torch.ones(1))

    assert compiled(limits.clear_).item() == 1
    with pytest.raises(RuntimeError, match="alias"):
        compiled(limits.wipe_)
    assert compiled(lambda x: limits.clear_to(x + 1, out=x)).item() == 1
    with pytest.raises(RuntimeError, match="alias"):
        compiled(lambda x: limits.wipe_to(x + 1, out=x))


@pytest.mark.parametrize("release", RELEASES)
def test_torch_registers_just_the_keys_that_we_accept(release):
    script = f"""import json, torch
keys = [key for key in {sorted(DISPATCH_KEYS | STABLE_KEYS)} if torch._C._parse_dispatch_key(key)]
for key in keys:
    library = torch.library.Library("keys", "FRAGMENT")
    library.define("f(Tensor x) -> ()")
    library.impl("f", torch.library.fallthrough_kernel, key)
    library._destroy()
print(json.dumps(keys))"""
    parsed = set(json.loads(run(python_with_torch(release), "-c", script).stdout))
    assert parsed - {"Named"} == STABLE_KEYS  # Torch 2.13 has no named tensors.


def test_the_tags_that_have_shims():
    library = ctypes.CDLL(next((TORCH / "lib").glob("libtorch_cpu.*")))
    assert {n for n in torch.Tag.__members__ if hasattr(library, f"torch_tag_{n}")} == STABLE_TAGS
