"""Custom operators through the stable ABI: one binary, under two releases of torch."""

import os
import re
import runpy
import shutil
import sys
import zipfile
from contextlib import nullcontext

import pytest
import torch

import codegen
from tests.compiled.custom import feature_kernels
from tests.support.commands import generate, run, write
from tests.support.environment import ROOT, python_with_torch
from tests.support.examples import follow_readme
from tests.support.forked import run_forked
from tests.support.packages import borrowing_environment
from tests.support.stable import HERE, RELEASES, TARGET, assert_imports_only_shims, stable_library
from tests.support.toolchain import STRICT

EXAMPLE = ROOT / "examples" / "stable_op"
CUSTOM = HERE.parent / "custom"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("stable"), HERE / "library.cpp"
    ops = [HERE / "library.yaml", feature_kernels.__file__, CUSTOM / "behaviour_kernels.py"]
    generate(
        folder, *TARGET, "--custom-ops", *ops, "--select", HERE / "calls.txt", "--sources", source
    )
    # Outside `load`, an existing function has the declared signature.
    adapter = """
        std::string existing(Tensor x, IntHeaderOnlyArrayRef sizes, std::string_view word) {
        return existing(x, sizes.vec(), std::string(word)); }"""
    whole = write(folder / "whole.cc", source.read_text() + adapter)
    shutil.copy(stable_library([whole], folder, "g++"), folder / "library.so")
    shutil.copy(HERE / "checks.py", folder)
    shutil.copy(CUSTOM / "behaviour_checks.py", folder)
    return folder


@pytest.mark.parametrize("release", RELEASES)
def test_one_library(built, release):
    assert_imports_only_shims(built / "library.so")
    run(python_with_torch(release), "-m", "pytest", "-q", "checks.py", cwd=built)


def test_the_library_checks_devices_without_its_module(built):
    script = "import torch; torch.ops.load_library('library.so')\n"
    script += "torch.ops.lab.checked(torch.ones(1), torch.ones(1, device='meta'))"
    printed = run_forked(script, built, check=False).stderr
    assert "at least two devices, cpu and meta! (when checking lab::checked)" in printed


def test_load_with_existing_functions_and_generators(tmp_path):
    ops = write(
        tmp_path / "ops.yaml",
        "- func: loaded::label(Tensor x, int[] sizes, str word) -> str\n"
        '  dispatch: {CPU: "::label"}\n'
        "- func: loaded::noise(Tensor x, Generator? g=None) -> Tensor\n"
        "  dispatch: {CPU: loaded::noise}",
    )
    source = write(
        tmp_path / "kernels.cpp",
        """using torch::stable::Tensor;
        static std::string label(Tensor x, std::vector<int64_t> sizes, const std::string& word) {
          return word + std::to_string(x.dim() + sizes.size());
        }
        Tensor loaded::native::noise(
            const Tensor& x, const std::optional<torch::stable::Generator>& g) {
          return aten_codegen::stable::bernoulli(x, g);
        }""",
    )
    loaded = codegen.load(
        "loaded", ops, source, stable=True, calls="aten::bernoulli.default", oldest_torch="2.13",
        extra_cflags=["-O0", *STRICT], build_directory=tmp_path,
    )  # fmt: skip
    x, first, second = torch.full([64], 0.5), *(torch.Generator().manual_seed(3) for _ in range(2))
    assert loaded.label(x, [1, 2], "n") == "n3"
    assert loaded.noise(x, first).equal(torch.bernoulli(x, generator=second))
    assert first.get_state().equal(second.get_state())
    old = run(python_with_torch("2.10"), loaded.__file__, check=False)
    assert "needs torch 2.13 or later, not 2.10" in old.stderr


def test_the_mistakes_of_a_migration_are_named(tmp_path, real_compiler):
    entry = '- func: moved::f(float eps, int n) -> int\n  dispatch: {CPU: "::f"}'
    text = """int64_t f(int64_t n, double eps) { return n + eps; }
        void g(torch::stable::Tensor x) { aten_codegen::stable::relu(x); }
        // m.def("f(");
        STABLE_TORCH_LIBRARY(moved, m) { m.def("f(float eps, int n) -> int"); }"""
    files = write(tmp_path / "ops.yaml", entry), write(tmp_path / "f.cpp", text)
    with (
        pytest.warns(UserWarning, match="f.cpp:4.* defines 'moved::f' too"),
        pytest.raises(RuntimeError, match=r"(?s)do not fit its schema.*list it in 'calls'"),
    ):
        codegen.load("moved", *files, stable=True, build_directory=tmp_path)
    with pytest.raises(ValueError, match=r"calls: error: 'aten::add.Tensor' cannot"):
        codegen.load("moved", *files, stable=True, calls=["aten::add.Tensor"])


def test_one_wheel_of_the_example(tmp_path, monkeypatch):
    programs = borrowing_environment(tmp_path / "venv")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    assert "1 passed" in follow_readme("stable_op", tmp_path)
    (wheel,) = tmp_path.glob("stable_op/dist/acme-1.0-py3-none-linux_*.whl")
    assert (
        "Requires-Dist: torch>=2.10"
        in zipfile.ZipFile(wheel).read("acme-1.0.dist-info/METADATA").decode()
    )

    python, site = python_with_torch("2.10"), tmp_path / "site"
    run(python, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    assert_imports_only_shims(site / "acme" / "_C_library.so")
    shutil.copy(EXAMPLE / "test_scale.py", site)
    assert "1 passed" in run(python, "-m", "pytest", "test_scale.py", cwd=site).stdout


@pytest.mark.parametrize(
    ("built_for", "problem"),
    [
        ("gone(Tensor self) -> Tensor", "missing: aten::gone(Tensor self)"),
        ("neg(Tensor self, int more) -> Tensor", "changed: aten::neg(Tensor self, int more)"),
        ("neg(Tensor self) -> (Tensor, Tensor)", "now: aten::neg(Tensor self) -> Tensor"),
        ("neg(Tensor? self) -> Tensor", "changed"),
        ("mm(Tensor mat2, Tensor self) -> Tensor", "changed"),
        ("flatten.using_ints(Tensor(a) self) -> Tensor(a)", "changed"),  # A default is -1.
        ("mm(Tensor a, Tensor b) -> Tensor", None),
        ("argmax(Tensor self) -> Tensor", None),  # The defaults are None and False.
    ],
)
def test_the_import_compares_schemas(built_for, problem, tmp_path):
    schemas = write(tmp_path / "f.yaml", f"- func: {built_for}")
    module = (
        generate(
            tmp_path,
            *TARGET,
            "--aten-yaml-path",
            schemas,
            "--tags-path",
            ROOT / "yaml/native/tags.yaml",
        )
        / "stable_ops.py"
    )
    with pytest.raises(ImportError, match=re.escape(problem)) if problem else nullcontext():
        runpy.run_path(str(module))


def test_arguments_that_a_later_torch_appends_get_their_defaults(tmp_path):
    schemas = write(tmp_path / "f.yaml", "- func: argmax(Tensor self) -> Tensor")
    ops = write(
        tmp_path / "ops.yaml",
        "- func: later::best(Tensor x) -> Tensor\n  dispatch: {CPU: later::best}",
    )
    flags = [
        "--aten-yaml-path",
        schemas,
        "--tags-path",
        ROOT / "yaml/native/tags.yaml",
        "--custom-ops",
        ops,
    ]
    folder = generate(tmp_path / "out", *TARGET, *flags, "--select", "aten::argmax")
    source = write(
        tmp_path / "best.cpp",
        '#include "CustomOpsNativeFunctions.h"\nusing torch::stable::Tensor;\n'
        "Tensor later::native::best(const Tensor& x) { return aten_codegen::stable::argmax(x); }",
    )
    torch.ops.load_library(stable_library([source], folder))
    assert torch.ops.later.best(torch.tensor([[1, 2], [9, 3]])).equal(torch.tensor(2))


def test_cmake(tmp_path, real_compiler):
    for name in ("ops.yaml", "scale.cpp"):
        shutil.copy(EXAMPLE / name, tmp_path)
    write(tmp_path / "empty.cpp", "")
    write(
        tmp_path / "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.24)
        project(acme CXX)
        find_package(AtenCodegen REQUIRED)
        aten_codegen_library(ops TARGET stable OLDEST_TORCH 2.10 CUSTOM_OPS ops.yaml
          SOURCES scale.cpp SELECT aten::contiguous aten::new_empty INSTALL_DIR generated)
        add_library(acme SHARED empty.cpp)
        target_link_libraries(acme PRIVATE ops)
        set_target_properties(acme PROPERTIES SKIP_BUILD_RPATH ON)""",
    )
    package = f"-DAtenCodegen_DIR={ROOT / 'codegen' / 'cmake'}"
    run("cmake", "-GNinja", "-Bout", package, f"-DPython_EXECUTABLE={sys.executable}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert_imports_only_shims(tmp_path / "out" / "libacme.so")
    script = "import torch; torch.ops.load_library('../libacme.so'); import stable_ops\n"
    script += "print(stable_ops.scale(torch.ones(1)).item())"
    for release in RELEASES:
        printed = run(python_with_torch(release), "-c", script, cwd=tmp_path / "out/generated")
        assert printed.stdout == "2.0\n"
