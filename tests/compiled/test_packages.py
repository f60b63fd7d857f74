"""`setup_arguments` in a user's package, with each way to build and install the package."""

import os
import re
import shutil
import sys
import tarfile
import zipfile

import pytest

import codegen
from tests.support.commands import run, run_script, write
from tests.support.environment import ROOT, python_with_torch
from tests.support.examples import follow_readme
from tests.support.forked import run_forked
from tests.support.packages import borrowing_environment, pip
from tests.support.stable import RELEASES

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


def installed(wheel, folder):
    """Returns the Python of a new environment that has the wheel."""
    programs = borrowing_environment(folder, with_codegen=False)
    pip(programs, "install", wheel)
    return programs / "python"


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
    python = installed(wheel, user := tmp_path / "user")
    script = "import sys; sys.modules['codegen'] = None; import acme, torch\n"
    script += "assert torch.autograd.gradcheck(acme.scale, torch.ones(3).double().requires_grad_())"
    run(python, "-c", script, cwd=user)
    flags = ["--python-executable", python, "--follow-imports=silent", "--cache-dir=/dev/null"]
    write(user / "mypy.ini", "[mypy]\n[mypy-torch.*]\nfollow_imports = skip")
    script = "import acme, torch; acme.scale(torch.ones(1), k='three')"
    checked = run(sys.executable, "-m", "mypy", *flags, "-c", script, cwd=user, check=False)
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
    run_forked(script, project)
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
    python = installed(wheel, tmp_path / "user")
    script = """import sys; sys.modules['codegen'] = None
import acme.own, torch
assert torch.autograd.gradcheck(acme.scale, (torch.ones(3).double().requires_grad_(), 3.0))
assert acme.scale(torch.ones(1), k=3.0) == 3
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
    with pytest.raises(SystemExit, match=f"acme/{file}: error: "):
        run_script(tmp_path, "setup.py", *command)
    assert own.read_text() == "mine = 1"


def test_a_plain_name_is_a_whole_package(tmp_path):
    plain_project(tmp_path / "project", "acme")
    programs = borrowing_environment(tmp_path / "venv")
    pip(programs, "install", "--no-build-isolation", "--editable", tmp_path / "project")
    run(programs / "python", "-c", "import acme; acme.f", cwd=programs)


STABLE_SETUP = """
import codegen, setuptools
ours = codegen.setup_arguments(
    "acme", ["ops.yaml", "kernels.py"], "own.cpp", stable=True, extra_cflags=["-O0", "-g0"])
setuptools.setup(**ours)
"""
KERNELS_OF_A_LOOP = """
from typing import Annotated
import codegen, numpy
V = Annotated[codegen.Tensor, "float32[n]"]
ONE = numpy.float32(1)
for c in (4, 6):
    @codegen.kernel(f"acme::times{c}", backward=lambda grad_out: grad_out * c * ONE)
    def times(x: V, *, out: V):
        out[0] = x[0] * c
"""
OWN_LIBRARY = """
#include <torch/csrc/stable/library.h>
STABLE_TORCH_LIBRARY(extra, m) { m.def("unrelated() -> ()"); }
"""
GRADIENTS = """
x = torch.ones(1, requires_grad=True)
print([torch.autograd.grad(f(x), x)[0].item() for f in (acme.times4, acme.times6)])
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The wheel of a whole package that has a `[project]` table and a library of its own."""
    project = tmp_path_factory.mktemp("whole")
    for name, text in {
        "setup.py": STABLE_SETUP,
        "pyproject.toml": '[project]\nname = "acme"\nversion = "1"\ndependencies = ["six"]',
        "ops.yaml": "- func: acme::f(Tensor x) -> Tensor\n  dispatch: {}",
        "kernels.py": KERNELS_OF_A_LOOP,
        "own.cpp": OWN_LIBRARY,
    }.items():
        write(project / name, text)
    environment = {**os.environ, "CXX": "g++"}  # A wheel's kernels use its `target` attributes.
    built = run(sys.executable, "setup.py", "bdist_wheel", cwd=project, env=environment)
    assert "install_requires" not in built.stderr
    zipfile.ZipFile(next(project.glob("dist/*.whl"))).extractall(project / "site")
    return project / "site"


def test_a_project_table_keeps_our_requirements(unpacked):
    metadata = (unpacked / "acme-1.dist-info" / "METADATA").read_text()
    assert re.findall("Requires-Dist: (.*)", metadata) == ["six", "torch>=2.10", "numpy"]


def test_a_wheel_and_load_give_the_same_gradients(unpacked):
    start = "import sys, torch; sys.modules['codegen'] = None; import acme"
    assert run_forked(start + GRADIENTS, unpacked).stdout == "[4.0, 6.0]\n"
    start = "import codegen, torch\n"
    start += "acme = codegen.load('acme', '../kernels.py', stable=True, build_directory='../b',"
    start += " extra_cflags=['-O0'])"
    ran = run_forked(f"{start}{GRADIENTS}import acme", unpacked, check=False)
    assert ran.stdout == "[4.0, 6.0]\n"
    assert ran.returncode == 1 and "ImportError: acme defines what this process has" in ran.stderr


@pytest.mark.parametrize("release", RELEASES)
def test_an_import_that_would_abort_raises(unpacked, release):
    script = """
import sys, torch
for space, kind, schema in [
    ("acme", "FRAGMENT", "f() -> ()"), ("extra", "FRAGMENT", "unrelated() -> ()"),
    ("extra", "DEF", "other() -> ()"), ("acme", "DEF", "other() -> ()"),
]:
    earlier = torch.library.Library(space, kind)
    earlier.define(schema)
    try:
        import acme
        print("imported")
    except ImportError as error:
        print(str(error).rpartition(" ")[2])
    earlier._destroy()
"""
    printed = run(python_with_torch(release), "-c", script, cwd=unpacked).stdout
    assert printed.split() == ["acme::f", "extra::unrelated", "TORCH_LIBRARY(extra)", "imported"]


@pytest.mark.filterwarnings("ignore:.*this defines")
def test_no_wheel_is_built_that_would_abort(tmp_path):
    write(tmp_path / "setup.py", STABLE_SETUP.replace(', "kernels.py"', ""))
    write(tmp_path / "ops.yaml", "- func: extra::unrelated() -> ()\n  dispatch: {}")
    write(tmp_path / "own.cpp", OWN_LIBRARY)
    with pytest.raises(SystemExit, match="error: loading 'acme' would abort Python"):
        run_script(tmp_path, "setup.py", "build_ext", "--inplace")
    assert not list(tmp_path.rglob("*.so"))


def test_a_wheel_may_name_a_class_of_another_package(tmp_path):
    write(tmp_path / "setup.py", STABLE_SETUP.replace(', "kernels.py"', ""))
    write(tmp_path / "ops.yaml", "- func: acme::f() -> ()\n  dispatch: {}")
    write(tmp_path / "own.cpp", OWN_LIBRARY.replace("d()", "d(__torch__.torch.classes.far.Box b)"))
    run_script(tmp_path, "setup.py", "build_ext", "--inplace")
    failed = run_forked("import acme", tmp_path, check=False)
    assert (
        failed.returncode == 1 and "ImportError: acme needs torch.classes.far.Box" in failed.stderr
    )


def test_an_old_setuptools_is_named(monkeypatch):
    monkeypatch.setattr("setuptools.__version__", "65.5.0")
    with pytest.raises(SystemExit, match=r"needs setuptools 70\.1 or later, not 65\.5\.0"):
        codegen.setup_arguments("acme", "ops.yaml")
