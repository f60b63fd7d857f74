"""Random programs in the subset of `@codegen.kernel`. Each is well typed and terminates."""

import math
import random
from typing import NamedTuple

# `bias` may be None, and `w` stands for a size of `2*m`.
SHAPES = {"x": "nm", "k": "n", "mask": "m", "bias": "w", "out": "nm", "res": "n", "flags": "m"}
INPUTS = {"float": "x", "int": "k", "bool": "mask"}
OUTPUTS = {"float": "out", "int": "res", "bool": "flags"}
DTYPES = {
    "float": ["float32", "float64", "float16", "bfloat16"],
    "int": ["int32", "int64", "uint8", "int8", "int16"],
    "bool": ["bool"],
}
TABLES = {"int": [3, -200, 0, 1, 2**40], "float": (0.1, -2.0, 1e10), "bool": [True, False]}
KINDS = ["int", "int", "float", "float", "bool"]
INTS = [*range(-4, 8), *range(1, 4), 100, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.1, 0.5, 1.0, 1.5, -1.0, -2.5, 3.0, -0.3, 7.25, 1e10]
RARE_FLOATS = [math.inf, -math.inf, math.nan, 1e300]
HEADER = "import math\nfrom typing import Annotated\n\nimport codegen\n" + "".join(
    f"{kind}_table = {table}\n" for kind, table in TABLES.items()
)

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
    mapped: list[str]  # The tensors that start with `...`.
    is_mutable: bool  # Whether `out` is an input that is written in place.
    is_bounded: bool  # Whether the kernel returns the length of `res`.
    sums: bool  # Whether it has long reductions, which need inputs whose sums are exact.


class _Macro(NamedTuple):
    name: str
    parameters: list[str]
    result: str | None


def programs(seed, count):
    return [_program(random.Random(f"{seed}/{index}"), f"p{index}") for index in range(count)]


def _program(rng, name):
    kinds = {tensor: kind for group in (INPUTS, OUTPUTS) for kind, tensor in group.items()}
    dtypes = {t: rng.choice(DTYPES[kinds.get(t, "float")]) for t in SHAPES}
    mapped = ["x", *rng.sample(list(SHAPES), 4)] if rng.random() < 0.3 else []
    is_mutable, style = rng.random() < 0.25, rng.random()
    sums, is_bounded = style < 0.2, style > 0.85 and not mapped
    if sums:
        dtypes |= {"out": rng.choice(["float32", "float64"]), "k": rng.choice(["int8", "uint8"])}
        dtypes["mask"] = rng.choice(["bool", "int8", "uint8", "uint8"])
    lines, macros = [], []
    for index in range(rng.randrange(3)):
        parameters = rng.choices(KINDS, k=rng.randrange(3))
        macro = _Macro(f"{name}_macro{index}", parameters, rng.choice([*KINDS, None]))
        # The caller's locals have the same names, so inlining must rename them.
        names = {f"v{position}": kind for position, kind in enumerate(parameters)}
        body = _Function(rng, macros, macro.result, calls=1).body({"f": "float", **names}, 2)
        body = ["n, m = x.shape", *body]
        head = f"def {macro.name}({', '.join([*SHAPES, 'f', *names])}):"
        lines += ["@codegen.macro", head, *_indented(body)]
        macros = [*macros, macro]
    typed = {}
    for tensor, shape in SHAPES.items():
        sizes = ", ".join(["..."] * (tensor in mapped) + list(shape)).replace("w", "2*m")
        bound = "<=" * (is_bounded and tensor == "res")
        base = "MutableTensor" if is_mutable and tensor == "out" else "Tensor"
        typed[tensor] = f'{tensor}: Annotated[codegen.{base}, "{dtypes[tensor]}[{bound}{sizes}]"]'
    scalars = {"a": "int", "f": "float", "p": "bool"}
    parameters = [
        *(typed[tensor] for tensor in INPUTS.values()),
        f"{typed['bias']} | None",
        *(f"{scalar}: {kind}" for scalar, kind in scalars.items()),
        *(typed[tensor] for tensor in OUTPUTS.values()),
    ]
    parameters.insert(-2 if is_mutable else -3, "*")
    function = _Function(rng, macros, "length" if is_bounded else None, calls=2)
    if sums:
        body = function.sums()
    else:
        body = function.fills(scalars) if style < 0.35 else function.body(scalars, 4)
    body = ["n, m = x.shape"] * rng.randrange(2) + body  # Else the annotations define n, m.
    decorator = f'@codegen.kernel("fuzz::{name}", fastmath={sums and rng.random() < 0.8})'
    lines += [decorator, f"def {name}({', '.join(parameters)}):", *_indented(body), ""]
    return Program(name, dtypes, "\n".join(lines), mapped, is_mutable, is_bounded, sums)


def _indented(lines):
    return [f"    {line}" for line in lines]


class _Function:
    def __init__(self, rng, macros, result, calls):
        self.rng, self.macros, self.result = rng, macros, result
        self.calls = calls  # A limit on calls, because inlining multiplies the compile time.
        self.names = {}  # The kinds of the locals that have a value here.
        self.counters = {}  # The variables of the enclosing loops, each with its loop's size.
        self.readable = [INPUTS, INPUTS, OUTPUTS]
        self.arrays = {}  # The local arrays by kind, with their sizes.
        self.loops = 0
        self.serial = 2

    def body(self, parameters, length):
        self.names = dict(parameters)
        lines = self.new_array() if self.chance(0.4) else []
        for _ in range(length):
            lines += self.statement(2)
        if self.result:
            return [*lines, self.leave()]
        for name, kind in list(self.names.items())[-3:]:  # Locals must reach an output.
            sign = "^=" if kind == "bool" else "+="
            if self.chance(0.6):
                target = self.element(OUTPUTS[kind], 0)
                lines += ["if n and m:", f"    {target} {sign} {name}"]
        return lines

    def fills(self, parameters):
        """Returns a body that reads no output, so that zeroing the outputs may be skipped."""
        self.names, self.readable, self.calls = dict(parameters), [INPUTS], 0
        return [line for _ in range(3) for line in self.fill(0)]

    def sums(self):
        """Returns a body that reduces rows. Its sums are exact, so fastmath changes nothing."""
        terms = """x[i, j]; x[i, m - 1 - j]; x[i, j] * x[0, j]; x[i, j] ** 2; k[i] * x[i, j];
            x[i, j - 1]; mask[j] * x[i, j]; (mask[j] - k[i]) * x[i, j]; (mask[j] & 15) * 0.5;
            (n - mask[j]) * 0.5;
            mask[m // 2 + j] * x[i, j]; mask[m - 1 - j] * 0.5; float(mask[j] * mask[j + 1] >> 9)"""
        forms = """s += {0}; s -= {0}; s = {0} + s - {1}; s = max(s, {0}); s = min({0}, s);
            if {0} > s: s = {0}; if mask[j]: s += {0}; s = {0} - s; s = max(s, {0}) + 1;
            out[i, 0] += {0}; out[i, j] += s; out[i, j] = {0}; t += k[i] * (k[j % n] >> 2);
            t -= mask[j]; t += k[j % n] & 15; t += j; if bias is not None: s += bias[2 * j + 1]"""
        lines = ["s, t = 1.5, 3"]
        for _ in range(3):
            # The first five forms are plain reductions, and the last terms read bytes.
            is_of_bytes = self.chance(0.3)
            choices = forms.split(";")[: 5 if is_of_bytes else None]
            operands = terms.split(";")[6 * is_of_bytes :]
            body = [
                form.strip().format(*map(str.strip, self.rng.sample(operands, 2)))
                for form in self.rng.sample(choices, self.rng.randint(1, 2))
            ]
            span = self.rng.choice(["m", "m", "m", "1, m", "m // 2", "m + 1"])
            lines += [f"for j in range({span}):", *_indented(body)]
        lines += ["res[i] = t", "if m:", "    out[i, m - 1] += s"]
        return [f"for i in {self.rng.choice(['range', 'codegen.prange'])}(n):", *_indented(lines)]

    def new_array(self):
        kind, name = self.rng.choice(KINDS), self.fresh("array")
        a, b = self.expression(kind, 0), self.expression(kind, 0)
        value, sizes = self.rng.choice(
            [(f"[{a}] * 3", [3]), (f"[{a}, {b}]", [2]), (f"[[{a}, {b}] for _ in range(3)]", [3, 2])]
        )
        self.arrays[kind] = name, sizes
        return [f"{name} = {value}"]

    def item(self, name, sizes, depth):
        return name + "".join(f"[{self.index(str(size), depth)}]" for size in sizes)

    def leave(self):
        if self.result == "length":
            return f"return {self.expression('int', 1)} % (n + {self.rng.choice('123')})"
        return f"return {self.expression(self.result, 1)}" if self.result else "return"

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
        if kind in self.arrays and self.chance(0.3):
            return self.item(*self.arrays[kind], depth)
        if depth >= 0 and self.chance(0.08):
            return f"{kind}_table[{self.expression('int', depth - 1)} % {len(TABLES[kind])}]"
        if kind == "float" and self.chance(0.15):
            element = f"bias[{self.index('m', depth)} * 2 + {self.rng.randrange(2)}]"
            forms = ["({} if bias is not None else 0.5)", "(f if bias is None else {})"]
            return self.rng.choice([*forms * 2, "{}"]).format(element)
        if self.chance(0.5):
            return self.element(self.rng.choice(self.readable)[kind], depth)
        constants = {"int": [*INTS, "n", "m", "len(k)"], "float": FLOATS, "bool": [True, False]}
        return f"({self.rng.choice(constants[kind])})"

    def element(self, tensor, depth):
        return f"{tensor}[{', '.join(self.index(size, depth) for size in SHAPES[tensor])}]"

    def index(self, size, depth):
        counters = [name for name, own in self.counters.items() if own == size]
        if counters and self.chance(0.85):
            # Some indices are off by one, and must keep their bounds check.
            forms = ["{0}"] * 16 + ["{1} - 1 - {0}", "{0} - 1", "-1 - {0}", "{0} + 1", "{1} - {0}"]
            return self.rng.choice(forms).format(self.rng.choice(counters), size)
        if depth >= 0 and self.chance(0.25):
            text = self.expression("int", depth - 1)
            return self.rng.choice([f"{text} % {size}"] * 8 + [f"{text} % {size} - {size}", text])
        if size.isdigit():  # A constant that is out of range would be refused.
            return str(self.rng.randrange(-int(size), int(size)))
        return self.rng.choice(["0", "-1", f"{size} - 1", f"-{size}"] * 3 + ["1", "-2"])

    def call(self, macro):
        self.calls -= 1
        arguments = [self.expression(kind, 1) for kind in macro.parameters]
        return f"{macro.name}({', '.join([*SHAPES, 'f', *arguments])})"

    def block(self, depth, jumps=0.3):
        outer = dict(self.names)
        lines = [line for _ in range(self.rng.randint(1, 2)) for line in self.statement(depth)]
        if self.chance(jumps):
            lines.append(self.rng.choice([self.leave(), *["break", "continue"] * bool(self.loops)]))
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
        if kind in self.arrays and self.chance(0.6):
            return self.augmented(self.item(*self.arrays[kind], 1), kind)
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
        """Writes all of an output, or nearly all. Only a full write may skip the zeroing."""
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
