"""One YAML file and one kernel file, in every place where they can run."""

import inspect
import typing
from pathlib import Path

import pytest
import torch

import codegen
from tests.support import lite
from tests.support.commands import command, generate, run, write
from tests.support.forked import run_forked
from tests.support.toolchain import CACHE, torch_library
from tests.support.wheels import TORCH_SCHEMAS

OPS, KERNELS = (Path(__file__).parent / "custom" / name for name in ("ops.yaml", "kernels.cpp"))
X = torch.arange(6.0).view(3, 2)
EVERY = (X, None, [X, X], [None, X, None], [1.5], 4, 5, 0.5, True, [7], None)
NOTED = [0, 2, 3, 1.5, 4, 5, 0.5, 1, 7, -1, -1, 3, 1, 1, 7, 0, 0, 2, 0]


@pytest.fixture(scope="module")
def shop():
    return codegen.load("shop", [OPS], [KERNELS], build_directory=CACHE, extra_cflags=["-O0"])


def test_eager(shop):
    assert shop.every(*EVERY).tolist() == NOTED
    given = {"layout": torch.strided, "device": "cpu", "generator": torch.Generator()}
    assert shop.every(*EVERY, 9, **given).tolist()[10:] == [9, 3, 1, 1, 7, 1, 1, 2, 1]
    assert shop.scale(X, k=3.0).equal(X * 3) and torch.ops.shop.scale(X).equal(X * 2)
    out = torch.empty(0)
    assert shop.scale(X, out=out) is out and out.equal(X * 2)
    assert shop.pick(X, 1).equal(X[1]) and len(shop.pick(X, [1, 2])) == 2
    assert shop.bump_(out, by=0.5) is None and out.equal(X * 2 + 0.5)
    assert torch.Tag.pt2_compliant_tag in torch.ops.shop.both.default.tags


def test_the_module_is_real_python(shop):
    assert "def scale(x: torch.Tensor, k: float = 2.0, *, out:" in Path(shop.__file__).read_text()
    parameters = inspect.signature(shop.every).parameters
    assert parameters["text"].default == 'a, "b" \\c é'
    assert parameters["dtype"].default is torch.float64
    assert typing.get_type_hints(shop.both)["return"] == tuple[torch.Tensor, torch.Tensor]
    assert """str text='a, "b" \\c é'""" in shop.every.__doc__


def test_loading_again_gives_the_same_module_or_a_clear_error(shop):
    same = codegen.load("shop", OPS, KERNELS, build_directory=CACHE, extra_cflags=["-O0"])
    assert same is shop
    with pytest.raises(RuntimeError, match=r"shop::scale, .* already defined in this process"):
        codegen.load("shop", OPS, KERNELS, build_directory=CACHE, extra_cflags=["-O1"])


def test_compile_and_export(shop):
    class Model(torch.nn.Module):
        def forward(self, x):
            y = shop.scale(shop.pick(x, [2, 1])[0])
            shop.bump_(y)
            return *shop.both(y), shop.pick(y, 0), shop.every(x, *EVERY[1:])

    expected = Model()(X)
    for backend in ("aot_eager", "inductor"):
        torch.testing.assert_close(
            torch.compile(Model(), fullgraph=True, backend=backend, dynamic=True)(X), expected
        )
    torch.testing.assert_close(torch.export.export(Model(), (X,)).module()(X), expected)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("scale.default", (X,)),
        ("pick.one", (X, 1)),
        ("pick.some", (X, [1, 2])),
        ("bump_.default", (X.clone(),)),
        ("both.default", (X,)),
        ("every.default", EVERY),
    ],
)
def test_opcheck(shop, name, arguments):
    base, overload = name.split(".")
    results = torch.library.opcheck(getattr(getattr(torch.ops.shop, base), overload), arguments)
    assert set(results.values()) == {"SUCCESS"}


class OnDevice(torch.nn.Module):
    def forward(self, x: torch.Tensor):
        y = torch.ops.shop.scale(torch.ops.shop.pick(x, [2, 1])[0])
        torch.ops.shop.bump_(y)
        low, high = torch.ops.shop.both(torch.ops.shop.pick(y, 0))
        torch.ops.shop.scale(high, 5.0, out=low)
        scalars = [(x[0][1] * 1.5).item()]
        holes: list[torch.Tensor | None] = [None, x, None]
        return low, torch.ops.shop.every(
            x, None, [x, x], holes, scalars, 4, 5, 0.5, True, [7], None
        )


def test_lite_interpreter_without_the_dispatcher(shop, tmp_path):
    model = lite.export(OnDevice(), tmp_path / "model.ptl")
    flags = ["-s", TORCH_SCHEMAS, "--custom-ops", OPS, "--strict", "--select", model]
    library = torch_library(generate(tmp_path / "out", *flags), KERNELS)
    low, noted = lite.run_model(library, model, [X])
    assert low.equal(OnDevice()(X)[0]) and noted.tolist() == NOTED


def test_both_targets_through_cmake(tmp_path):
    write(tmp_path / "empty.cpp", "")
    lines = ["cmake_minimum_required(VERSION 3.24)", "project(t CXX)", "find_package(AtenCodegen)"]
    for target, extra in (("dispatcher", "MANUAL_REGISTRATION register_all"), ("lightweight", "")):
        lines += [
            f'aten_codegen_library({target}_ops TARGET {target} {extra} CUSTOM_OPS "{OPS}"'
            f' SOURCES "{KERNELS}" SELECT shop.both)',
            f"add_library({target} MODULE empty.cpp)",
            f"target_link_libraries({target} PRIVATE {target}_ops)",
        ]
    write(tmp_path / "CMakeLists.txt", "\n".join(lines))
    package = f"-DAtenCodegen_DIR={command('cmake-dir').out.strip()}"
    run("cmake", "-G", "Ninja", "-B", "out", package, cwd=tmp_path)
    run("cmake", "--build", "out", "-j2", cwd=tmp_path)
    for target, start in (("dispatcher", "._Z12register_allv()"), ("lightweight", "")):
        script = (
            f"import ctypes, torch; ctypes.CDLL('out/lib{target}.so'){start};"
            "shop = torch.ops.shop;"
            "print(shop.both(torch.tensor(5))[1].item(), hasattr(shop, 'scale'))"
        )
        assert run_forked(script, tmp_path).stdout == "6 False\n"


def test_each_key_gets_the_private_kernel_of_its_file(tmp_path):
    entry = "- func: apart::which(Tensor x) -> int\n  dispatch:\n"
    entry += "    CPU: one/k.cpp::apart::which\n    Meta: three/k.cpp::apart::which"
    text = "namespace apart { static int64_t which(at::Tensor) { return %d; } }"
    sources = [write(tmp_path / name / "k.cpp", text % len(name)) for name in ("three", "one")]
    ops = write(tmp_path / "ops.yaml", entry)
    apart = codegen.load("apart", ops, sources, build_directory=tmp_path, extra_cflags=["-O0"])
    assert [apart.which(torch.ones(1, device=device)) for device in ("cpu", "meta")] == [3, 5]
