"""Random kernels do what Python does with the same text. FUZZ_SEED picks other programs."""

import ast
import ctypes
import os
import random
from collections import Counter
from itertools import product

from tests.support import random_kernels
from tests.support.commands import generate, run, write
from tests.support.environment import SAMPLE
from tests.support.random_kernels import FLOATS, HEADER, INTS, OUTPUTS, RARE_FLOATS, SHAPES
from tests.support.toolchain import CPP, STRICT, link, objects

SEED = os.environ.get("FUZZ_SEED", "0")
PROGRAMS, CALLS = 100, 20
SANITIZE = ["-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
ELEMENTS = {
    "float32": ctypes.c_float, "float64": ctypes.c_double, "int32": ctypes.c_int32,
    "int64": ctypes.c_int64, "uint8": ctypes.c_uint8, "int8": ctypes.c_int8, "bool": ctypes.c_bool,
}  # fmt: skip
ERRORS = {
    "index out of range": "IndexError",
    "integer division by zero": "ZeroDivisionError",
    "assertion failed": "AssertionError",
    "the step of range() is zero": "ValueError",
    "negative operand of <<": "ValueError",
}


class Tensor:
    """Narrows what is stored as C++ does. It starts full of noise, also between the elements."""

    def __init__(self, rng, dtype, shape, is_dense):
        self.shape = shape
        layouts = [[(1,)], [(2,), (3,)]]
        if len(shape) == 2:
            n, m = shape
            layouts = [[(m, 1), (m + 1, 1)], [(1, n), (2 * m, 2)]]
        self.strides = rng.choice(layouts[0] if is_dense else layouts[0] + layouts[1])
        length = 1 + sum(size * stride for size, stride in zip(shape, self.strides, strict=True))
        noise = [_float(rng) if "float" in dtype else rng.choice(INTS) for _ in range(length)]
        if dtype == "bool":
            noise = [value % 2 for value in noise]
        self.storage = (ELEMENTS[dtype] * length)(*noise)

    def _offset(self, key):
        steps = zip(key if isinstance(key, tuple) else [key], self.shape, self.strides, strict=True)
        return sum(range(size)[index] * stride for index, size, stride in steps)

    def __getitem__(self, key):
        return self.storage[self._offset(key)]

    def __setitem__(self, key, value):
        self.storage[self._offset(key)] = value

    def __len__(self):
        return self.shape[0]

    def __str__(self):
        layout = [number for pair in zip(self.shape, self.strides, strict=True) for number in pair]
        data = bytes(self.storage)
        return " ".join(map(str, [len(self.shape), *layout, len(data), *data]))


def _float(rng):
    return rng.choice(RARE_FLOATS if rng.random() < 0.02 else FLOATS)


class Differs(Exception):
    """Python raises, or has a huge int, where a kernel by design does something else."""


def _wrapped(value):
    return ctypes.c_int64(value).value if type(value) is int else value


def _fitting(value):
    if type(value) is int and value != _wrapped(value):
        raise Differs
    return value


def _divisor(value):
    if isinstance(value, float) and value == 0:
        raise Differs
    return value


class MachineNumbers(ast.NodeTransformer):
    """Leaves the meaning to Python, but wraps ints at 64 bits and watches for `Differs`."""

    def visit(self, node):
        def through(function, value):
            return ast.Call(ast.Name(function.__name__, ast.Load()), [value], [])

        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
        self.generic_visit(node)
        match node:
            case ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.Mod()):
                node.right = through(_divisor, node.right)
            case ast.AugAssign(op=ast.Div() | ast.FloorDiv() | ast.Mod()):
                node.value = through(_divisor, node.value)
        match node:
            case ast.BinOp() | ast.UnaryOp() | ast.Name(ctx=ast.Load()):
                return through(_wrapped, node)
            case ast.Call():
                return through(_fitting, node)
        return node


def python_functions(text):
    names = {function.__name__: function for function in (_wrapped, _fitting, _divisor)}
    tree = ast.fix_missing_locations(MachineNumbers().visit(ast.parse(text)))
    exec(compile(tree, "kernels.py", "exec", optimize=0), names)
    return names


def expected(function, arguments):
    """The kind of outcome, with the outputs' whole storage. As text, so that NaNs are equal."""
    outputs = [arguments[name] for name in OUTPUTS.values()]
    for tensor in outputs:
        for index in product(*map(range, tensor.shape)):
            tensor[index] = 0
    try:
        function(**arguments)
    except (IndexError, ZeroDivisionError, AssertionError) as error:
        return type(error).__name__, ""
    except ValueError as error:
        return "ValueError" if "range()" in str(error) or "shift" in str(error) else "differs", ""
    except (Differs, OverflowError):
        return "differs", ""
    return "ok", repr([list(tensor.storage) for tensor in outputs])


def observed(line, arguments):
    word, *outputs = line.split()
    if word != "ok":
        return next((kind for text, kind in ERRORS.items() if text in line), line), ""
    types = [type(arguments[name].storage) for name in OUTPUTS.values()]
    pairs = zip(types, map(bytes.fromhex, outputs), strict=True)
    return "ok", repr([list(type_.from_buffer_copy(data)) for type_, data in pairs])


def random_arguments(rng, program):
    sizes = {size: rng.choice([0, 1, 1, *[2, 3, 4] * 7]) for size in "nm"}
    is_dense = rng.random() < 0.5
    tensors = {
        name: Tensor(rng, program.dtypes[name], tuple(sizes[size] for size in shape), is_dense)
        for name, shape in SHAPES.items()
    }
    return {**tensors, "a": rng.choice(INTS), "f": _float(rng), "p": rng.randrange(2) == 1}


def driver_for(folder, programs, text):
    generate(folder, "-s", SAMPLE, "--custom-ops", write(folder.parent / "kernels.py", text))
    structs = ", ".join(f"fuzz::python_kernels::{program.name}_kernel" for program in programs)
    includes = '#include "PythonKernelBodies.h"\n#include "random_kernels.h"\n'
    main = write(folder.parent / "main.cpp", f"{includes}int main() {{ serve<{structs}>(); }}\n")
    flags = ["-std=c++17", "-ffp-contract=off", *SANITIZE, *STRICT]
    return link(objects([main], flags, [folder, CPP]), *SANITIZE)


def test_random_kernels_agree_with_python(tmp_path):
    programs = random_kernels.programs(SEED, PROGRAMS)
    text = "\n".join([HEADER, *(program.text for program in programs)])
    driver, functions = driver_for(tmp_path / "out", programs, text), python_functions(text)
    rng = random.Random(SEED)
    calls = [
        (index, random_arguments(rng, program))
        for index, program in enumerate(programs)
        for _ in range(CALLS)
    ]
    requests = [
        " ".join(str(+word if isinstance(word, bool) else word) for word in (index, *call.values()))
        for index, call in calls
    ]
    result = run(driver, input="\n".join(requests), check=False, timeout=60)
    lines = result.stdout.splitlines()
    assert result.returncode == 0, f"{result.stderr}\n{programs[calls[len(lines)][0]].text}"

    kinds, succeeded = Counter(), set()
    for (index, arguments), request, line in zip(calls, requests, lines, strict=True):
        program = programs[index]
        wanted = expected(functions[program.name], arguments)
        kinds[wanted[0]] += 1
        if wanted[0] == "ok":
            succeeded.add(index)
        if wanted[0] != "differs":  # Those calls still ran under the sanitizer.
            assert observed(line, arguments) == wanted, f"{program.text}\n{request}\n{line}"

    print(dict(kinds), len(succeeded))
    assert kinds["ok"] > 0.35 * len(calls) and len(succeeded) > 0.6 * PROGRAMS, kinds
    assert kinds["differs"] < 0.1 * len(calls), kinds
    assert all(kinds[kind] for kind in ERRORS.values()), kinds
