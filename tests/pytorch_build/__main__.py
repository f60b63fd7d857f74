"""`make pytorch-check`: builds PyTorch's lite interpreter as docs/pytorch-mobile.md says."""

import shutil
import sys
from pathlib import Path

import torch

from tests.pytorch_build import debian, models
from tests.pytorch_build.library import HERE, Library
from tests.pytorch_build.steps import require, run, say

DOWNLOADS = HERE.parents[1] / "build" / "pytorch-downloads"
WORK = DOWNLOADS.with_name("pytorch-check")
SOURCE, ROOT, MODELS = WORK / "pytorch", WORK / "root", WORK / "models"
THEIR_TESTS = SOURCE / "test" / "mobile" / "lightweight_dispatch"
CONV, CONTROL, OUTSIDE = (MODELS / f"{name}.ptl" for name in ("conv", "control", "outside"))
ATEN_CODEGEN = (sys.executable, "-m", "codegen")


def select(form, path, *items):
    run(*ATEN_CODEGEN, "ops", *items, "--strict", "--as", form, "-o", path, cwd=SOURCE)
    return path


def conv_net():
    torch.manual_seed(0)
    return models.conv_net()


def prepare():
    say("getting PyTorch from Debian")
    debian.download(DOWNLOADS)
    shutil.rmtree(WORK, ignore_errors=True)
    debian.unpack(DOWNLOADS, SOURCE, ROOT)
    patch = Path(run(*ATEN_CODEGEN, "cmake-dir").strip()) / "pytorch.patch"
    run("patch", "-p1", "--fuzz=0", "--input", patch, cwd=SOURCE)
    MODELS.mkdir()
    models.save(conv_net(), CONV)
    models.save(models.ControlFlow(), CONTROL)
    models.save(models.Outside(), OUTSIDE)
    their_list = shutil.copy(THEIR_TESTS / "lightweight_dispatch_ops.yaml", MODELS / "base.yaml")
    run(sys.executable, THEIR_TESTS / "tests_setup.py", "setup", their_list, cwd=MODELS)
    # Our newer torch gives `interpolate` a branch with an operator that this PyTorch lacks.
    models.save_upsampling_without_dead_branches(MODELS / "ModelWithFloatList.ptl")


def check_traced():
    say("configuring with TRACING_BASED=ON")
    library = Library(SOURCE, ROOT, WORK / "traced")
    selector = select("traced", WORK / "traced.yaml", CONV, CONTROL)
    refusal = library.configure(SELECTED_OP_LIST=selector, status=1)
    require("--as list" in refusal, "without tracing, a selector is refused with the way on")
    library.configure(SELECTED_OP_LIST=selector, TRACING_BASED="ON")
    require({"conv2d", "tanh"} <= library.wrappers(), "with tracing, our objects compile")
    header = (library.generated / "selected_mobile_ops.h").read_text()
    require(";aten::gt.int;" in header, "PyTorch's header keeps the built-ins")
    require("return true;" in header, "PyTorch's header keeps every dtype")


def check_edited_list(library):
    say("configuring with a list")
    library.configure(SELECTED_OP_LIST=select("list", WORK / "ops.yaml", CONV))
    stale = library.generated / "ops"
    stale.mkdir(exist_ok=True)
    for name in ("add", "conv2d"):
        (stale / f"{name}_ops.h").write_text("#error left from another build\n")
    before = library.wrappers()
    require("conv2d" in before, "our objects compile beside stale per-operator headers")
    require("conv2d_padding" not in before, "an overload that no model calls has no wrapper")
    again = library.build(*library.our_objects())  # One of PyTorch's own rules always runs.
    require("unbox" not in again.lower(), "a second build neither generates nor compiles ours")
    theirs = [THEIR_TESTS / "lightweight_dispatch_ops.yaml", *MODELS.glob("ModelWith*.ptl")]
    select("list", WORK / "ops.yaml", CONV, CONTROL, *theirs)
    after = library.wrappers()
    require("tanh" in after - before, f"an edited list regenerates: {len(after)} wrappers")
    say(library.run("size", "--totals", *library.our_objects()).splitlines()[-1])


def build(library):
    say("building PyTorch, which takes about ten minutes on two cores")
    library.precompile()
    library.build("install")


def check_models(library):
    program = library.link(WORK / "run_model", HERE / "run_model.cpp")
    for path, model, example in (
        (CONV, conv_net(), torch.randn(2, 3, 16, 16)),
        (CONTROL, models.ControlFlow(), torch.rand(4, 3)),
        (CONTROL, models.ControlFlow(), -torch.rand(5, 3)),
    ):
        difference = models.difference(program, path, model, example)
        require(difference < 1e-5, f"{path.name} matches eager PyTorch, within {difference:.1e}")
    refusal = models.run_on_device(program, OUTSIDE, torch.ones(3), status=3)
    require("aten::cumsum" in refusal, "a model outside the selection fails to load")


def check_their_tests(library):
    # The source folder is on the include path only for the tests' own header.
    folders = [library.installed / "include/torch/csrc/api/include", SOURCE]
    inputs = [*THEIR_TESTS.glob("*.cpp"), *(f"-I{folder}" for folder in folders), "-lgtest"]
    output = run(library.link(WORK / "their_tests", *inputs), cwd=MODELS)
    require("[  PASSED  ] 9 tests" in output, "PyTorch's 9 lightweight-dispatch tests pass")


def main():
    if missing := [
        name for name in ("clang++", "apt-get", "patch", "xz") if not shutil.which(name)
    ]:
        sys.exit(f"This check needs Debian, with {' and '.join(missing)}.")
    prepare()
    check_traced()
    library = Library(SOURCE, ROOT, WORK / "listed")
    check_edited_list(library)
    build(library)
    check_models(library)
    check_their_tests(library)
    say("all passed")


if __name__ == "__main__":
    main()
