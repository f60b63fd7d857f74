"""Makes arguments for a random kernel, and runs it in Python with a machine's numbers."""

import ast
import ctypes
import math
from itertools import product

from tests.support.random_kernels import FLOATS, INTS, OUTPUTS, RARE_FLOATS, SHAPES
from tests.support.strided import Strided


def _float(rng):
    return rng.choice(RARE_FLOATS if rng.random() < 0.02 else FLOATS)


def _summand(rng):
    """Returns a number of a kind whose sums are exact in any order."""
    is_rare = rng.random() < 0.01
    return rng.choice([math.nan, math.nan, math.inf]) if is_rare else rng.randrange(-4, 5) / 2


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
    """Rewrites a kernel so that Python wraps its ints at 64 bits, and raises `Differs`."""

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


def outcome(program, length, outputs):
    """Returns the results as text, so that NaNs compare equal. Reductions ignore zero's sign."""
    values = [[value + 0 if program.sums else value for value in each] for each in outputs]
    return "ok", repr((length, values))


def expected(program, function, arguments):
    """Runs a kernel in Python, and returns the kind of outcome and the outputs' storage."""
    outputs = [arguments[name] for name in OUTPUTS.values()]
    for tensor in outputs[program.is_mutable :]:
        tensor.zero()
    *leading, n, m = arguments["x"].shape
    function.__globals__.update(n=n, m=m)
    given, length = (name for name in program.mapped if arguments[name] is not None), None
    mapped = {name: arguments[name] for name in given}
    try:
        for index in product(*map(range, leading)):
            length = function(**arguments | {name: t.slice(index) for name, t in mapped.items()})
    except (IndexError, ZeroDivisionError, AssertionError, TypeError) as error:
        return type(error).__name__, ""
    except ValueError as error:
        return "ValueError" if "range()" in str(error) or "shift" in str(error) else "differs", ""
    except (Differs, OverflowError):
        return "differs", ""
    if program.is_bounded and length > n:
        return "length", ""
    return outcome(program, length if program.is_bounded else -1, [t.values() for t in outputs])


def random_arguments(rng, program):
    sizes = {size: rng.choice([0, 1, 1, *[2, 3, 4] * 7]) for size in "nm"}
    sizes["m"] = rng.choice([sizes["m"], 31, 32, 33, 70]) if program.sums else sizes["m"]
    sizes["w"], is_dense = 2 * sizes["m"], rng.random() < 0.5
    leading = rng.choices([0, 1, 1, 2, 2, 2, 2, 3], k=rng.randrange(2 if program.sums else 4))

    def tensor(name):
        dtype = program.dtypes[name]

        def noise():
            if "float" in dtype:
                return _summand(rng) if program.sums else _float(rng)
            return rng.randrange(2) if dtype == "bool" else rng.choice(INTS)

        shape = (*leading * (name in program.mapped), *(sizes[size] for size in SHAPES[name]))
        is_none = name == "bias" and rng.random() < 0.4
        return None if is_none else Strided(rng, dtype, shape, is_dense, noise)

    scalars = {"a": rng.choice(INTS), "f": _float(rng), "p": rng.randrange(2) == 1}
    return {name: tensor(name) for name in SHAPES} | scalars
