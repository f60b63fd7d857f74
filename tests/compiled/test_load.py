"""`codegen.load` across processes: its cache, its lock and its errors."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
import torch

import codegen
from codegen.extension import loading, trial_load
from tests.support.commands import run, write
from tests.support.forked import run_forked

OPS = "- func: life::answer(Tensor x) -> int\n  dispatch: {CPU: life::answer}\n"
KERNEL = '#include "value.h"\nint64_t life::native::answer(const at::Tensor&) { return VALUE; }'
SCRIPT = """
import codegen, torch
life = codegen.load("life", ["ops.yaml"], ["my kernel.cpp"], extra_include_paths=["my include"],
                    extra_cflags=["-O0"])
print(life.answer(torch.ones(1)))
"""
REPORT_PROGRESS_AT_ONCE = """
from unittest import mock
mock.patch("codegen.extension.building._SECONDS_BEFORE_PROGRESS", 0).start()
"""


def test_life_of_a_build(tmp_path, monkeypatch):
    write(tmp_path / "ops.yaml", OPS)
    kernel = write(tmp_path / "my kernel.cpp", KERNEL)
    header = write(tmp_path / "my include" / "value.h", "#define VALUE 1")
    cache = tmp_path / "my cache"
    options = {"cwd": tmp_path, "env": {**os.environ, "ATEN_CODEGEN_CACHE": str(cache)}}
    words = [sys.executable, "-c", SCRIPT]

    killed = subprocess.Popen(words, start_new_session=True, **options)
    while killed.poll() is None and not list(cache.glob("*/build.ninja")):
        time.sleep(0.05)
    os.killpg(killed.pid, signal.SIGKILL)
    assert killed.wait() == -signal.SIGKILL and list(cache.glob("*/lock"))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    racing = [*words[:2], REPORT_PROGRESS_AT_ONCE + SCRIPT]
    racers = [subprocess.Popen(racing, **pipes, **options) for _ in range(2)]
    outs, errs = zip(*(racer.communicate(timeout=600) for racer in racers), strict=True)
    assert outs == ("1\n", "1\n"), errs
    assert sum("files compiled" in err for err in errs) == 1, errs

    check = "import sys; print('torch.utils.cpp_extension' in sys.modules)"
    assert run(*words[:2], SCRIPT + check, **options).stdout == "1\nFalse\n"

    write(header, "#define VALUE 2")
    os.utime(header, (1, 1))  # As after a checkout of an old version.
    assert run(*words, **options).stdout == "2\n"

    def failure():
        with pytest.raises(RuntimeError) as caught:
            exec(SCRIPT, {})
        return str(caught.value)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(cache))
    write(kernel, KERNEL.replace("int64_t life", "double life"))
    error = failure()
    assert re.search(r"my kernel.cpp:2:\d+: error: (ambiguating|.* only in their return)", error)

    write(kernel, "namespace life::native { int64_t answer(at::Tensor) { return 0; } }")
    error = failure()
    assert "ops.yaml:2:14: error: no source defines this kernel of life::answer(Tensor x)" in error
    assert "in namespace life::native: int64_t answer(const at::Tensor& x)" in error

    write(tmp_path / "ops.yaml", OPS.replace("CPU: life::answer", 'CPU: "::life::anser"'))
    assert "in namespace life: int64_t anser(" in failure()


def test_flags_schemas_and_the_torch_version_each_get_their_own_build(tmp_path, monkeypatch):
    def folder_of(**options):
        def stop(name, generated, folder, flags, verbose):
            raise KeyError(folder)

        monkeypatch.setattr(loading, "build_and_load", stop)
        with pytest.raises(KeyError) as caught:
            codegen.load("life", tmp_path / "ops.yaml", build_directory=tmp_path, **options)
        return caught.value.args[0]

    write(tmp_path / "ops.yaml", OPS)
    folders = [
        folder_of(),
        folder_of(),
        folder_of(extra_cflags=["-g"]),
        folder_of(extra_ldflags=["-s"]),
    ]
    monkeypatch.setattr(torch, "__version__", "9.0")
    folders.append(folder_of())
    write(tmp_path / "ops.yaml", OPS.replace("Tensor x", "Tensor y"))
    assert len({*folders, folder_of()}) == 5


def test_without_torch_the_error_says_how_to_get_it():
    script = "import sys; sys.modules['torch'] = None; import codegen; codegen.load('a', 'b')"
    assert (
        "pip install 'aten-codegen[torch]'" in run(sys.executable, "-c", script, check=False).stderr
    )


STABLE = {"stable": True, "extra_cflags": ["-O0"]}
ANSWER = "int64_t {}::native::answer(const torch::stable::Tensor&) {{ return 7; }}\n"


def stable_project(folder, namespace, header):
    ops = write(folder / "ops.yaml", OPS.replace("life", namespace))
    write(folder / "own.h", f"#include <torch/csrc/stable/library.h>\n{header}")
    return ops, write(folder / "k.cpp", '#include "own.h"\n' + ANSWER.format(namespace))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (
            '#define AGAIN(name) m.def(#name "(Tensor x) -> int")\n'
            "STABLE_TORCH_LIBRARY_FRAGMENT(twice, m) { AGAIN(answer); }",
            r"(?s)twice::answer.*own\.h:3.*remove your own m\.def",
        ),
        ('STABLE_TORCH_LIBRARY(twice, m) { m.def("other(Tensor x"); }', r"other\(Tensor x"),
        ("static int early = (std::abort(), 0);", "ended with SIGABRT"),
    ],
    ids=["defined again", "bad schema", "abort"],
)
def test_what_would_abort_is_an_exception(header, message, tmp_path):
    files = stable_project(tmp_path, "twice", header)
    with pytest.raises(RuntimeError, match="loading 'twice' would abort Python") as caught:
        codegen.load("twice", *files, build_directory=tmp_path, **STABLE)
    assert caught.match(message) and not hasattr(torch.ops.twice, "answer")


def test_a_cached_library_is_tried_against_what_the_process_has(tmp_path):
    header = 'STABLE_TORCH_LIBRARY(claimed, m) { m.def("unrelated() -> ()"); }'
    files = stable_project(tmp_path, "claimed", header)
    script = f"""import codegen, torch
codegen.load("claimed", *{list(map(str, files))}, build_directory={str(tmp_path)!r}, **{STABLE})"""
    run_forked(script, tmp_path)
    owner = torch.library.Library("claimed", "DEF")
    with pytest.raises(RuntimeError, match=r"(?s)Only a single TORCH_LIBRARY.*note: write"):
        codegen.load("claimed", *files, build_directory=tmp_path, **STABLE)
    owner._destroy()
    claimed = codegen.load("claimed", *files, build_directory=tmp_path, **STABLE)
    assert claimed.answer(torch.ones(1)) == 7 and hasattr(torch.ops.claimed, "unrelated")


def test_a_kernel_whose_signature_torch_rejects(tmp_path):
    ops = write(tmp_path / "ops.yaml", "- func: unfit::f(Tensor x) -> int\n  dispatch: {}")
    text = """#include <torch/library.h>
        static double f(int64_t) { return 0; }
        TORCH_LIBRARY_IMPL(unfit, CPU, m) { m.impl("f", &f); }"""
    source = write(tmp_path / "f.cpp", text)
    with pytest.raises(RuntimeError, match=r"(?s)would abort.*Inferred operator schema"):
        codegen.load("unfit", ops, source, build_directory=tmp_path, extra_cflags=["-O0"])


def test_without_fork_a_new_process_tries_the_library(tmp_path, monkeypatch):
    monkeypatch.setattr(trial_load, "_CAN_FORK", False)
    header = 'STABLE_TORCH_LIBRARY(unforked, m) { m.def("answer(Tensor x) -> int"); }'
    files = stable_project(tmp_path, "unforked", header)
    with pytest.raises(RuntimeError, match=r"(?s)would abort.*multiple times"):
        codegen.load("unforked", *files, build_directory=tmp_path, **STABLE)


GAIN = """
import os
from typing import Annotated
import codegen
V = Annotated[codegen.Tensor, "float32[n]"]
Out = Annotated[codegen.Tensor, os.environ["DTYPE"] + "[n]"]
SLOPE = int(os.environ["SLOPE"])
@codegen.kernel("edited::gain", backward=lambda grad_out: grad_out * SLOPE)
def gain(x: V, *, out: Out):
    out[0] = x[0] * 5
"""
COMPILED_GAIN = """
import multiprocessing, os
import codegen, torch
from torch._dynamo.utils import counters

def compile_and_run(**edits):
    os.environ.update(edits)
    ops = codegen.load("edited", "gain.py", stable=True, build_directory="b", extra_cflags=["-O0"])
    y = torch.compile(lambda x: ops.gain(x) + 1)(x := torch.ones(1, requires_grad=True))
    y.backward()
    print(y.item(), x.grad.item(), counters["aot_autograd"]["autograd_cache_hit"])

# Each run is a fork. The runs share only Inductor's slow start and the caches on disk.
torch.compile(torch.neg)(torch.ones(1))
for dtype, slope in [("float32", "2"), ("float32", "2"), ("float32", "3"), ("float64", "3")]:
    edits = {"DTYPE": dtype, "SLOPE": slope}
    child = multiprocessing.get_context("fork").Process(target=compile_and_run, kwargs=edits)
    child.start()
    child.join()
"""


def test_torch_compile_reuses_its_cache_until_a_kernel_is_edited(tmp_path):
    write(tmp_path / "gain.py", GAIN)
    env = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    ran = run(sys.executable, "-c", COMPILED_GAIN, cwd=tmp_path, env=env)
    assert ran.stdout == "6.0 2.0 0\n6.0 2.0 1\n6.0 3.0 0\n6.0 3.0 0\n", ran.stderr
