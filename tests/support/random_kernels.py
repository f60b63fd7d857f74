"""Random programs in the subset of `@codegen.kernel`. Every one is well typed, and ends."""

import math
import random
from typing import NamedTuple

SHAPES = {"x": "nm", "k": "n", "mask": "m", "out": "nm", "res": "n", "flags": "m"}
INPUTS = {"float": "x", "int": "k", "bool": "mask"}
OUTPUTS = {"float": "out", "int": "res", "bool": "flags"}
DTYPES = {
    "float": ["float32", "float64"],
    "int": ["int32", "int64", "uint8", "int8"],
    "bool": ["bool"],
}
KINDS = ["int", "int", "float", "float", "bool"]
INTS = [*range(-4, 8), *range(1, 4), 100, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.1, 0.5, 1.0, 1.5, -1.0, -2.5, 3.0, -0.3, 7.25, 1e10]
RARE_FLOATS = [math.inf, -math.inf, math.nan, 1e300]
HEADER = "import math\nfrom typing import Annotated\n\nimport codegen\n"

# {i}, {f} and {b} are expressions of a kind, {n} of any; {d} and {e} are divisors, rarely zero.
# {s} is a small int: beyond 2**53 Python compares and divides exactly, and a kernel in doubles.
# The inexact functions get the argument `f`, because a C++ compiler rounds constants differently.
FORMS = {
    "int": """{i} + {i}; {i} - {i}; {i} * {i}; {i} // {d}; {i} % {d}; {i} // {d}; {i} % {d}; -{i};
        ~{i}; +{b}; {i} & {i}; {i} | {b}; {i} ^ {i}; {i} << ({i} % 70); {i} >> ({i} % 70);
        {i} << ({s} + 3); {i} ** ({i} % 5); {b} + {b}; abs({i}); min({i}, {i}); max({i}, {i}, {i});
        int({f}); int({b}); round({f}); math.floor({f}); math.ceil({f}); math.trunc({f});
        {i} if {n} else {i}; {i} and {i}; {i} or {i}; {i} or {i} and {i}; int({b} or {i})""",
    "float": """{f} + {f}; {f} - {i}; {f} * {f}; {b} * {f}; {f} / {e}; {s} / ({s} + 3); {f} // {e};
        {f} % {e}; {i} % {e}; -{f}; abs({f}); min({f}, {f}); max({f}, {f}, {f}); float({n});
        float(min({s}, {f})); {f} if {n} else {f}; float({i} if {b} else {f}); {f} or {f};
        {f} and {f}; ({f} + f) ** 2; pow(abs({f} + f), 0.5); math.sqrt(abs({f}));
        math.exp(min(f + {f}, 3.0)); math.log(abs(f + {f}) + 1); math.sin(f + {f});
        math.tanh(f + {f}); math.atan2(f, {f}); math.fmod({f}, {e}); math.fabs({i})""",
    "bool": """{i} < {i}; {i} == {i}; {i} >= {b}; {f} <= {f}; {f} != {f}; {s} > {f}; {b} == {b};
        {i} <= {i} < {i}; {f} < {s} != {f} >= {f}; not {n}; bool({n}); {b} and {b}; {b} or {b};
        {b} and {b} or {b}; {b} & {b}; {b} | {b}; {b} ^ {b}; {b} if {n} else {b}; max({b}, {b});
        math.isnan({f}); math.isfinite({n})""",
}


class Program(NamedTuple):
    name: str
    dtypes: dict[str, str]
    text: str


class _Macro(NamedTuple):
    name: str
    parameters: list[str]
    result: str | None


def programs(seed, count):
    return [_program(random.Random(f"{seed}/{index}"), f"p{index}") for index in range(count)]


def _program(rng, name):
    kinds = {tensor: kind for group in (INPUTS, OUTPUTS) for kind, tensor in group.items()}
    dtypes = {tensor: rng.choice(DTYPES[kind]) for tensor, kind in kinds.items()}
    lines, macros = [], []
    for index in range(rng.randrange(3)):
        parameters = rng.choices(KINDS, k=rng.randrange(3))
        macro = _Macro(f"{name}_macro{index}", parameters, rng.choice([*KINDS, None]))
        # The caller's locals have the same names, which tests hygiene.
        names = {f"v{position}": kind for position, kind in enumerate(parameters)}
        body = _Function(rng, macros, macro.result, calls=1).body({"f": "float", **names}, 2)
        head = f"def {macro.name}({', '.join([*SHAPES, 'f', *names])}):"
        lines += ["@codegen.macro", head, *_indented(body)]
        macros = [*macros, macro]
    typed = {
        tensor: f'{tensor}: Annotated[codegen.Tensor, "{dtypes[tensor]}[{", ".join(shape)}]"]'
        for tensor, shape in SHAPES.items()
    }
    scalars = {"a": "int", "f": "float", "p": "bool"}
    parameters = [
        *(typed[tensor] for tensor in INPUTS.values()),
        *(f"{scalar}: {kind}" for scalar, kind in scalars.items()),
        "*",
        *(typed[tensor] for tensor in OUTPUTS.values()),
    ]
    function = _Function(rng, macros, None, calls=2)
    body = function.fills(scalars) if rng.random() < 0.15 else function.body(scalars, 4)
    lines += [f'@codegen.kernel("fuzz::{name}")', f"def {name}({', '.join(parameters)}):"]
    return Program(name, dtypes, "\n".join([*lines, *_indented(body), ""]))


def _indented(lines):
    return [f"    {line}" for line in lines]


class _Function:
    def __init__(self, rng, macros, result, calls):
        self.rng, self.macros, self.result = rng, macros, result
        self.calls = calls  # Inlining multiplies the code, and so the time to compile it.
        self.names = {}  # The kinds of the locals that have a value here.
        self.counters = {}  # Those of the open loops, with the size that each stays near.
        self.readable = [INPUTS, INPUTS, OUTPUTS]
        self.loops = 0
        self.serial = 2

    def body(self, parameters, length):
        self.names = dict(parameters)
        lines = ["n, m = x.shape"]
        for _ in range(length):
            lines += self.statement(2)
        if self.result:
            return [*lines, f"return {self.expression(self.result, 1)}"]
        for name, kind in list(self.names.items())[-3:]:  # So that a wrong local shows.
            sign = "^=" if kind == "bool" else "+="
            if self.chance(0.6):
                target = self.element(OUTPUTS[kind], 0)
                lines += ["if n and m:", f"    {target} {sign} {name}"]
        return lines

    def fills(self, parameters):
        """Reads no output, so that the kernel may leave out the zeros."""
        self.names, self.readable, self.calls = dict(parameters), [INPUTS], 0
        return ["n, m = x.shape", *(line for _ in range(3) for line in self.fill(0))]

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def expression(self, kind, depth=2):
        macros = [macro for macro in self.macros if macro.result == kind]
        if macros and self.calls and self.chance(0.25):
            return self.call(self.rng.choice(macros))
        if depth <= 0 or self.chance(0.2):
            return self.leaf(kind, depth)
        first, *rest = self.rng.choice(FORMS[kind].split(";")).strip().split("{")
        return f"({first}{''.join(self.hole(part[0], depth - 1) + part[2:] for part in rest)})"

    def hole(self, letter, depth):
        kind = {"f": "float", "e": "float", "b": "bool", "n": self.rng.choice(KINDS)}
        text = self.expression(kind.get(letter, "int"), depth)
        if letter == "s":
            return f"({text} % 9 - 4)"
        if letter in "de" and self.chance(0.8):
            return f"({text} or {'-3' if letter == 'd' else '-0.7'})"
        return text

    def leaf(self, kind, depth):
        names = [name for name, own in self.names.items() if own == kind]
        if names and self.chance(0.5):
            return self.rng.choice(names)
        if self.chance(0.5):
            return self.element(self.rng.choice(self.readable)[kind], depth)
        constants = {"int": [*INTS, "n", "m", "len(k)"], "float": FLOATS, "bool": [True, False]}
        return f"({self.rng.choice(constants[kind])})"

    def element(self, tensor, depth):
        return f"{tensor}[{', '.join(self.index(size, depth) for size in SHAPES[tensor])}]"

    def index(self, size, depth):
        counters = [name for name, own in self.counters.items() if own == size]
        if counters and self.chance(0.85):
            # Some are off by one, which the proofs must not accept.
            forms = ["{0}"] * 16 + ["{1} - 1 - {0}", "{0} - 1", "-1 - {0}", "{0} + 1", "{1} - {0}"]
            return self.rng.choice(forms).format(self.rng.choice(counters), size)
        if depth >= 0 and self.chance(0.25):
            text = self.expression("int", depth - 1)
            return self.rng.choice([f"{text} % {size}"] * 8 + [f"{text} % {size} - {size}", text])
        return self.rng.choice(["0", "-1", f"{size} - 1", f"-{size}"] * 3 + ["1", "-2"])

    def call(self, macro):
        self.calls -= 1
        arguments = [self.expression(kind, 1) for kind in macro.parameters]
        return f"{macro.name}({', '.join([*SHAPES, 'f', *arguments])})"

    def block(self, depth, jumps=0.3):
        outer = dict(self.names)
        lines = [line for _ in range(self.rng.randint(1, 2)) for line in self.statement(depth)]
        if self.chance(jumps):
            leave = f"return {self.expression(self.result, 1)}" if self.result else "return"
            lines.append(self.rng.choice([leave, *["break", "continue"] * bool(self.loops)]))
        self.names = outer
        return _indented(lines)

    def statement(self, depth):
        simple = [self.assign, self.update, self.store, self.store, self.other]
        compound = [self.branch, self.branch, self.for_loop, self.for_loop, self.while_loop]
        if depth and self.chance(0.3 * depth):
            return self.rng.choice([*compound, self.fill])(depth - 1)
        return [self.rng.choice(simple)()]

    def assign(self):
        kind = self.rng.choice(KINDS)
        value, name = self.expression(kind), self.fresh("v")
        self.names[name] = kind
        return f"{name} = {value}"

    def augmented(self, target, kind):
        signs = {"int": "+ - * // % ^", "float": "+ - * / // %", "bool": "& | ^"}
        sign = self.rng.choice([*signs[kind].split(), "", ""])
        if sign in ("/", "//", "%"):
            return f"{target} {sign}= {self.hole('d' if kind == 'int' else 'e', 1)}"
        return f"{target} {sign}= {self.expression(kind)}"

    def update(self):
        # A constant `f` would let the C++ compiler round the inexact functions.
        names = [name for name in self.names if name != "f"]
        if not names:
            return self.assign()
        name = self.rng.choice(names)
        kind = self.names[name]
        if self.chance(0.25):
            element = self.element(OUTPUTS[kind], 0)
            return f"{name}, {element} = {self.expression(kind, 1)}, {name}"
        return self.augmented(name, kind)

    def store(self):
        kind = self.rng.choice(KINDS)
        return self.augmented(self.element(OUTPUTS[kind], 1), kind)

    def other(self):
        if self.macros and self.calls and self.chance(0.7):
            return self.call(self.rng.choice(self.macros))
        return f"assert {self.hole('n', 1)} or {self.hole('n', 0)}"

    def branch(self, depth):
        lines = [f"if {self.hole('n', 2)}:", *self.block(depth)]
        if self.chance(0.2):
            lines += [f"elif {self.hole('b', 1)}:", *self.block(depth)]
        return [*lines, "else:", *self.block(depth)] if self.chance(0.4) else lines

    def loop_body(self, depth):
        self.loops += 1
        lines = self.block(depth, jumps=0.25)
        self.loops -= 1
        return lines

    def for_loop(self, depth):
        size = self.rng.choice("nm")
        near = ["{0}", "{0}", "1, {0}", "0, {0}, 2", "{0} - 1, -1, -1", "{0}, 0, -2", "{0} + 1"]
        span = self.rng.choice(near).format(size)
        if self.chance(0.3):
            step = self.rng.choice([self.hole("s", 0), self.hole("d", 0), "3", "-2"])
            size, span = None, f"{self.hole('s', 0)}, {self.hole('s', 0)}, {step}"
        elif self.chance(0.1):
            ends = [f"{2**63 - 4}, {2**63 - 1}, 2", f"{2**63 - 1}, {-(2**63)}, {-(2**63)}"]
            size, span = None, self.rng.choice(ends)
        ints = [name for name, kind in self.names.items() if kind == "int"]
        name = self.rng.choice(ints) if ints and self.chance(0.2) else self.fresh("i")
        outer = self.names, self.counters
        self.names, self.counters = {**self.names, name: "int"}, {**self.counters, name: size}
        lines = [f"for {name} in range({span}):", *self.loop_body(depth)]
        self.names, self.counters = outer
        return lines

    def while_loop(self, depth):
        fuel = self.fresh("fuel")
        lines = [f"{fuel} = {self.rng.randint(1, 4)}"]
        if self.chance(0.3):
            lines += ["while True:", f"    if {fuel} <= 0:", "        break"]
        else:
            lines.append(f"while {fuel} > 0 and {self.hole('n', 1)}:")
        return [*lines, f"    {fuel} -= 1", *self.loop_body(depth)]

    def fill(self, depth):
        """Writes all of an output, or nearly: only the first may go without the zeros."""
        kind = self.rng.choice(KINDS)
        counters = {self.fresh("i"): size for size in SHAPES[OUTPUTS[kind]]}
        outer, self.counters = self.counters, {**self.counters, **counters}
        lines = [f"{OUTPUTS[kind]}[{', '.join(counters)}] = {self.expression(kind, 1)}"]
        self.counters = outer
        if self.chance(0.3):
            jump = self.rng.choice(["continue", "break", "continue" if self.result else "return"])
            lines = [f"if {self.hole('b', 0)}:", f"    {jump}", *lines]
        for name, size in reversed(counters.items()):
            span = self.rng.choice([size] * 4 + [f"1, {size}", f"{size} - 1"])
            lines = [f"for {name} in range({span}):", *_indented(lines)]
        return lines
