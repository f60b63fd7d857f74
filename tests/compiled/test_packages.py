"""`setup_arguments` in a package of the user's, through each way of installing it."""

import os
import shutil
import sys
import tarfile
import zipfile

import pytest

from tests.support.commands import run, write
from tests.support.environment import ROOT
from tests.support.examples import follow_readme
from tests.support.packages import borrowing_environment, pip

EXAMPLE = ROOT / "examples" / "custom_op"
OWN_EXTENSION = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "own"};
PyMODINIT_FUNC PyInit_own(void) { return PyModule_Create(&definition); }
"""
SETUP = """
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
import codegen

class Own(build_ext):
    def run(self):
        print("my own command")
        super().run()

ours = codegen.setup_arguments(
    "acme._C", ["ops.yaml", "with_class.yaml", "k/kernels.py"], "csrc/all.cpp",
    extra_include_paths=["include"], extra_cflags=["-O0", "-g0"])
setup(ext_modules=[Extension("acme.own", ["own.c"])], cmdclass={"build_ext": Own}, **ours)
"""
ALL_SOURCES = """
#include <deep/scale.h>
#include <torch/custom_class.h>
struct Box : torch::CustomClassHolder {};
TORCH_LIBRARY_FRAGMENT(acme, m) { m.class_<Box>("Box"); }
#ifndef FROM_SETUP_CFG
#error the options of build_ext are lost
#endif
"""
PYPROJECT = """
[project]
name = "acme"
version = "2.0"
dependencies = ["numpy"]
[tool.setuptools.packages.find]
where = ["src"]
"""
KERNEL = """
import math
from typing import Annotated
import codegen
from gains import GAIN
V = Annotated[codegen.Tensor, "float32[n]"]
def slope(x):
    return GAIN * x.exp()
def backward(grad, x):
    return grad * slope(x)
@codegen.kernel("acme::gain", fastmath=True, backward=backward)
def gain(x: V, *, out: V):
    for i in range(n):
        out[i] = math.exp(x[i]) * GAIN
"""


def passes_its_test(wheel, folder):
    programs = borrowing_environment(folder, with_codegen=False)
    pip(programs, "install", wheel)
    shutil.copy(EXAMPLE / "test_scale.py", folder)
    write(folder / "conftest.py", "import sys; sys.modules['codegen'] = None")
    assert (
        "1 passed" in run(programs / "python", "-m", "pytest", "test_scale.py", cwd=folder).stdout
    )
    return programs


def test_the_example_editable_and_as_a_wheel(tmp_path, monkeypatch):
    programs = borrowing_environment(tmp_path / "venv")
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(tmp_path / "cache"))
    printed = follow_readme("custom_op", tmp_path)
    assert "eager: [0.0, 3.0, 6.0]\ncompiled: [0.0, 2.0, 4.0]" in printed and "1 passed" in printed
    own = "acme/__init__.py"
    assert (tmp_path / "custom_op" / own).read_bytes() == (EXAMPLE / own).read_bytes()
    run(programs / "python", "-c", "import acme", cwd=programs)

    (wheel,) = tmp_path.glob("custom_op/dist/*.whl")
    assert zipfile.ZipFile(wheel).read(own) == (EXAMPLE / own).read_bytes()
    python = passes_its_test(wheel, tmp_path / "user") / "python"
    flags = ["--python-executable", python, "--follow-imports=silent", "--cache-dir=/dev/null"]
    write(tmp_path / "user" / "mypy.ini", "[mypy]\n[mypy-torch.*]\nfollow_imports = skip")
    script = "import acme, torch; acme.scale(torch.ones(1), k='three')"
    checked = run(
        sys.executable, "-m", "mypy", *flags, "-c", script, cwd=python.parents[1], check=False
    )
    assert 'Argument "k" to "scale" has incompatible type "str"' in checked.stdout


def test_a_wheel_from_the_source_distribution_of_a_larger_project(tmp_path):
    project = tmp_path / "project"
    shutil.copytree(
        EXAMPLE / "acme", project / "src" / "acme", ignore=shutil.ignore_patterns("_C*")
    )
    shutil.copy(EXAMPLE / "ops.yaml", project)
    for name, text in {
        "setup.py": SETUP,
        "pyproject.toml": PYPROJECT,
        "own.c": OWN_EXTENSION,
        "setup.cfg": "[build_ext]\ndefine = FROM_SETUP_CFG",
        "with_class.yaml": "- func: acme::take(__torch__.torch.classes.acme.Box box) -> ()",
        "csrc/all.cpp": ALL_SOURCES,
        "include/deep/scale.h": (EXAMPLE / "scale.cpp").read_text(),
        "k/kernels.py": KERNEL,
        "k/gains.py": "GAIN = 5.0",
    }.items():
        write(project / name, text)
    script = "from setuptools.build_meta import build_sdist; build_sdist('..')"
    run(sys.executable, "-c", script, cwd=project)
    shutil.rmtree(project)
    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if "/build/" in name]
    programs = borrowing_environment(tmp_path / "venv")
    built = pip(
        programs, "wheel", "--no-build-isolation", "--no-cache-dir", "-v", sdist, cwd=tmp_path
    )
    assert "my own command" in built.stderr
    (wheel,) = tmp_path.glob("*.whl")
    metadata = zipfile.ZipFile(wheel).read("acme-2.0.dist-info/METADATA").decode()
    assert "Requires-Dist: numpy\nRequires-Dist: torch==2.13.*" in metadata
    python = passes_its_test(wheel, tmp_path / "user") / "python"
    script = """import acme.own, torch
x = torch.zeros(40, requires_grad=True)
(y := acme._C.gain(x)).sum().backward()
print({*y.tolist()}, {*x.grad.tolist()})"""
    for vectors in ("default", "avx2", "avx512"):
        environment = {**os.environ, "ATEN_CPU_CAPABILITY": vectors}
        assert run(python, "-c", script, cwd=tmp_path, env=environment).stdout == "{5.0} {5.0}\n"


def plain_project(folder, name):
    write(folder / "ops.yaml", "- func: acme::f(Tensor x) -> Tensor")
    arguments = f"**codegen.setup_arguments({name!r}, 'ops.yaml', extra_cflags=['-O0', '-g0'])"
    write(
        folder / "setup.py",
        f"import codegen, setuptools\nsetuptools.setup(name='acme', {arguments})",
    )


@pytest.mark.parametrize(
    ("name", "file", "command"),
    [
        ("acme", "__init__.py", ["build_ext", "--inplace"]),
        ("acme", "__init__.py", ["bdist_wheel"]),
        ("acme._C", "_C.py", ["build_ext", "--inplace"]),
        ("acme._C", "_C.abi3.so", ["build"]),
    ],
)
def test_a_file_of_the_users_is_never_replaced_or_in_the_way(name, file, command, tmp_path):
    plain_project(tmp_path, name)
    own = write(tmp_path / "acme" / file, "mine = 1")
    failed = run(sys.executable, "setup.py", *command, cwd=tmp_path, check=False)
    assert failed.returncode and f"acme/{file}: error: " in failed.stderr
    assert own.read_text() == "mine = 1" and "Traceback" not in failed.stderr


def test_a_plain_name_is_a_whole_package(tmp_path):
    plain_project(tmp_path / "project", "acme")
    programs = borrowing_environment(tmp_path / "venv")
    pip(programs, "install", "--no-build-isolation", "--editable", tmp_path / "project")
    run(programs / "python", "-c", "import acme; acme.f", cwd=programs)
