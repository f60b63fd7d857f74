"""Runs random integer kernels to check what the passes proved. FUZZ_SEED picks other kernels."""

import os
import random
import warnings
from collections import Counter
from itertools import product

from codegen.lang import ir
from codegen.lang.frontend.builder import Builder
from codegen.lang.frontend.lowering import KernelLowering
from codegen.lang.kernel_loader import kernels_in
from codegen.lang.passes.optimising import optimised
from tests.support.commands import write
from tests.support.ir_machine import Failed, Machine, TooLong

SEED, PROGRAMS, CALLS = os.environ.get("FUZZ_SEED", "0"), 60, 25
SHAPES = {
    "x": "n",
    "grid": "n, m",
    "table": "8",
    "opt": "m",
    "out": "n",
    "flat": "n*m",
    "res": "n, m",
}
HEAD = """
@codegen.kernel("fuzz::k{}")
def k(x: T("int64[n]"), grid: T("int8[n, m]"), table: T("uint8[8]"), opt: T("int64[m]") | None,
      a: int, p: bool, *, out: T("int64[n]"), flat: T("int64[n*m]"), res: T("int64[n, m]")):
    s, t = 0, a
"""
PRELUDE = """\
from typing import Annotated
import codegen
T = lambda layout: Annotated[codegen.Tensor, layout]
@codegen.macro
def clamp(v, size):
    if v < 0:
        return 0
    return min(v, size - 1)
"""
INTS = [*range(-2, 5), *range(4), 2**62, 2**63 - 1, -(2**63), 2**31, 2**40]
FORMS = """{i} + {i}; {i} - {i}; {i} * {c}; {i} * {i}; {i} // {c}; {i} % {c}; {i} // {z}; {i} % {z};
    {i} + 1; {i} - 1; {z} - 1 - {i}; -{i}; abs({i}); min({i}, {i}); max({i}, {i}); {i} & {c};
    {i} & {i}; {i} | {i}; {i} >> {c}; {i} << {c}; {i} if {b} else {i}; {i} * {z} + {i}; ~{i};
    clamp({i}, {z}); int({b}); {i} // {i}; {i} ^ {c}"""
TESTS = """{i} < {i}; {i} <= {i}; {i} == {i}; {i} != {i}; {i} > {c}; {i} >= {z}; 0 <= {i} < {z}; p;
    not {b}; {b} and {b}; {b} or {b}; opt is None; opt is not None; bool({i}); {b} == {b}"""
SPANS = """{z}; {z}; {z}; {z}; n * m; 1, {z}; {z} - 1; 0, {z}, 2; 1, {z}, 3; {z} // 2;
    {z} - 1, -1, -1;
    {z}, 0, -2; {i}, {z}; min({i}, {z}); {i}, {i}; 20; 0, {z}, max({i}, 1)"""


class Writer:
    def __init__(self, rng):
        self.rng, self.names, self.counters, self.count = rng, ["a", "t"], [], 0

    def filled(self, forms, depth):
        first, *rest = self.rng.choice(forms.split(";")).strip().split("{")
        return first + "".join(self.hole(part[0], depth - 1) + part[2:] for part in rest)

    def hole(self, letter, depth):
        rng = self.rng
        if letter in "cz":
            return rng.choice("1223478" if letter == "c" else "nnmm8")
        if letter == "b":
            return f"({self.filled(TESTS, depth)})" if depth >= 0 else "p"
        if depth > 0 and rng.random() < 0.6:
            return f"({self.filled(FORMS, depth)})"
        if depth >= 0 and rng.random() < 0.12:
            return self.element(list(SHAPES), depth - 1)
        return rng.choice([*self.names, *self.names[-2:], *self.counters * 4, *"01nm"])

    def index(self, size, depth):
        value = self.hole("i", depth)
        forms = ["{0}", "{0}", "{0} % ({1})", "clamp({0}, {1})", "min(max({0}, 0), {1} - 1)"]
        if self.counters and self.rng.random() < 0.6:
            i, j = self.counters[0], self.counters[-1]
            near = [i, i, i, j, j, f"{j} + 1", f"{i} - 1", f"2 * {i}", f"2 * {i} + 1", f"{i} // 2"]
            near += [f"{i} % 2", f"{size} - 1 - {i}", f"{i} * m + {j}", f"{i} // m", f"{i} % m"]
            return self.rng.choice([*near, f"{j} + a", f"{j} + {value}"])
        return self.rng.choice(forms).format(value, size)

    def element(self, tensors, depth):
        name = self.rng.choice(tensors)
        return f"{name}[{', '.join(self.index(s, depth) for s in SHAPES[name].split(', '))}]"

    def block(self, depth, *first):
        outer = list(self.names)
        count = self.rng.randint(1, 2)
        lines = [*first, *(line for _ in range(count) for line in self.statement(depth))]
        self.names = outer
        return ["    " + line for line in lines]

    def statement(self, depth):
        rng, value = self.rng, self.hole("i", 2)
        self.count += 1
        name, store = f"v{self.count}", self.element(["out", "flat", "res"], 1)
        kind = rng.choice(["for"] * 4 + ["if", "guard", "guard", "while"] if depth else [""])
        if kind == "for" and (not self.counters or rng.random() < 0.5):
            head = (
                f"for {name} in {rng.choice(['range', 'codegen.prange'])}({self.filled(SPANS, 1)}):"
            )
            self.counters.append(name)
            lines = [head, *self.block(depth - 1)]
            self.counters.pop()
            return lines
        if kind == "if":
            lines = [f"if {self.hole('b', 2)}:", *self.block(depth - 1)]
            return lines + ["else:", *self.block(depth - 1)] * rng.randrange(2)
        if kind == "guard":  # Some are off by one.
            test = rng.choice(["0 <= {} < n"] * 3 + ["0 <= {} <= n", "-1 <= {} < n - 1", "{} < n"])
            use = rng.choice(
                ["s += x[{0}]", "out[{0}] += 1", "s += x[{0} + 1]", "{0} += 1; s += x[{0}]"]
            )
            self.names.append(name)
            return [
                f"{name} = {value}",
                f"if {test.format(name)}:",
                *self.block(0, use.format(name)),
            ]
        if kind == "while":
            return ["while 0 <= t < n:", *self.block(depth - 1, "s += x[t]", "t += 1")]
        jump = rng.choice(["continue", "continue", "break"] if self.counters else ["return"])
        simple = [f"{store} = {value}"] * 5 + [f"{store} += 1", f"s += {value}", f"t = {value}"]
        simple += [f"t = max(t, {value})", f"s += {self.element(['grid', 'table', 'opt'], 1)}"]
        simple += [f"if {self.hole('b', 1)}: {jump}", f"if {self.hole('b', 1)}: t = {value}"]
        return [rng.choice([*simple, f"assert {self.hole('b', 1)} or p"])]


def program(index):
    writer = Writer(random.Random(f"{SEED}/{index}"))
    ending = ["    if n > 0 and m > 0:", "        flat[0] = s + 3 * t"] * (index % 4 > 0)
    return HEAD.format(index) + "\n".join(writer.block(3) + ending) + "\n"


def arguments(rng):
    values = {size: rng.choice([0, 1, 2, 3, 4, 4, 5, 8, 9]) for size in "nm"}
    values |= {"a": rng.choice(INTS), "p": rng.random() < 0.7, "has_opt": rng.random() < 0.7}
    numbers = {"grid": [-128, 127, 0, 1, 2], "table": [0, 1, 2, 255], "x": INTS, "opt": INTS}
    for name, shape in SHAPES.items():
        indices = product(*(range(eval(size, dict(values))) for size in shape.split(",")))
        values[name] = {index: rng.choice(numbers.get(name, [None])) for index in indices}
    return values | ({} if values["has_opt"] else {"opt": {}})


def outcome(function, values, start):
    outputs = {name: dict.fromkeys(values[name], start) for name in ("out", "flat", "res")}
    try:
        Machine(function, values | outputs).run()
    except Failed as failure:
        return str(failure)
    return outputs


def count(function, kind):
    return sum(isinstance(each, kind) for each in ir.statements_in(function.body))


def test_passes_keep_the_meaning_and_claim_only_what_is_true(tmp_path):
    texts, rng, seen = list(map(program, range(PROGRAMS))), random.Random(SEED), Counter()
    with warnings.catch_warnings(record=True) as serial:
        warnings.simplefilter("always")
        kernels, _ = kernels_in(str(write(tmp_path / "k.py", PRELUDE + "".join(texts))))
    for kernel, text in zip(kernels, texts, strict=True):
        written = KernelLowering(kernel.declaration, (), Builder({})).lowered()
        fast = optimised(kernel.bodies[()], fastmath=False)
        seen["dropped checks"] += count(written, ir.Check) - count(kernel.bodies[()], ir.Check)
        seen["threads"] += count(fast, ir.Parallel)
        seen["copied loops"] += max(0, count(fast, ir.For) - count(written, ir.For))
        for _ in range(CALLS):
            values = arguments(rng)
            try:
                expected = outcome(written, values, 0)
                assert outcome(fast, values, None) == expected
            except TooLong:
                continue
            except AssertionError as error:
                raise AssertionError(f"{text}\n{values}") from error
            seen["failed" if isinstance(expected, str) else "finished"] += 1
    print(seen, len(serial))
    assert min(*seen.values(), len(serial)) > PROGRAMS // 20 and len(seen) == 5, seen
    assert seen["finished"] > PROGRAMS * CALLS / 4
