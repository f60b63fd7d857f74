"""Random kernels do what Python does with the same text. FUZZ_SEED picks other programs."""

import os
import random
from collections import Counter

import torch

from tests.support import random_kernels
from tests.support.commands import generate, run, write
from tests.support.environment import SAMPLE
from tests.support.kernel_oracle import expected, outcome, python_functions, random_arguments
from tests.support.random_kernels import HEADER, OUTPUTS
from tests.support.toolchain import CPP, STRICT, link, objects

SEED = os.environ.get("FUZZ_SEED", "0")
PROGRAMS, CALLS = 70, 20
SANITIZE = ["-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
ERRORS = {
    "index out of range": "IndexError",
    "integer division by zero": "ZeroDivisionError",
    "assertion failed": "AssertionError",
    "the step of range() is zero": "ValueError",
    "negative operand of <<": "ValueError",
    "is None": "TypeError",
    "the length is out of bounds": "length",
}


def observed(program, line, arguments):
    if not line.startswith("ok"):
        return next((kind for text, kind in ERRORS.items() if text in line), line), ""
    _, length, *outputs = line.split()
    pairs = zip(OUTPUTS.values(), map(bytes.fromhex, outputs), strict=True)
    return outcome(program, int(length), [arguments[name].values(data) for name, data in pairs])


def word(value):
    return "0 0" if value is None else str(+value if isinstance(value, bool) else value)


def driver_for(folder, programs, text):
    generate(folder, "-s", SAMPLE, "--custom-ops", write(folder.parent / "kernels.py", text))
    structs = ", ".join(f"fuzz::python_kernels::{program.name}_kernel" for program in programs)
    includes = '#include "PythonKernelBodies.h"\n#include "random_kernels.h"\n'
    main = write(folder.parent / "main.cpp", f"{includes}int main() {{ serve<{structs}>(); }}\n")
    flags = ["-std=c++17", "-ffp-contract=off", *SANITIZE, *STRICT]
    if torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        flags.append("-DATEN_CODEGEN_VECTORS=kAvx2")  # AVX2 has its own loop for byte rows.
    return link(objects([main], flags, [folder, CPP]), *SANITIZE)


def test_random_kernels_agree_with_python(tmp_path):
    programs = random_kernels.programs(SEED, PROGRAMS)
    text = "\n".join([HEADER, *(program.text for program in programs)])
    driver, functions = driver_for(tmp_path / "out", programs, text), python_functions(text)
    bodies = (tmp_path / "out" / "PythonKernelBodies.h").read_text()
    assert "py::narrow" in bodies and ("py::in_stretches" in bodies or SEED != "0")
    rng = random.Random(SEED)
    calls = [
        (index, random_arguments(rng, program))
        for index, program in enumerate(programs)
        for _ in range(CALLS)
    ]
    requests = [" ".join(map(word, (index, *call.values()))) for index, call in calls]
    result = run(driver, input="\n".join(requests), check=False, timeout=60)
    lines = result.stdout.splitlines()
    assert result.returncode == 0, f"{result.stderr}\n{programs[calls[len(lines)][0]].text}"

    kinds, succeeded = Counter(), set()
    for (index, arguments), request, line in zip(calls, requests, lines, strict=True):
        program = programs[index]
        wanted = expected(program, functions[program.name], arguments)
        kinds[wanted[0]] += 1
        if wanted[0] == "ok":
            succeeded.add(index)
        if wanted[0] != "differs":  # Those calls still ran under the sanitizer.
            assert observed(program, line, arguments) == wanted, (
                f"{program.text}\n{request}\n{line}"
            )

    print(dict(kinds), len(succeeded))
    assert kinds["ok"] > 0.35 * len(calls) and len(succeeded) > 0.6 * PROGRAMS, kinds
    assert kinds["differs"] < 0.1 * len(calls), kinds
    assert all(kinds[kind] for kind in ERRORS.values()), kinds
