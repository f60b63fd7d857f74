"""Random C++ kernel libraries. Each feature is a way in which one file can affect another."""
# ruff: noqa: E501

from dataclasses import dataclass, field


@dataclass
class Kernel:
    top: list = field(default_factory=list)  # Lines before the namespace.
    inside: list = field(default_factory=list)
    body: list = field(default_factory=list)
    terms: list = field(default_factory=list)

    def text(self, name):
        mixed = "".join(f"sum = sum * 31 + unsigned({term});" for term in self.terms)
        function = f"int {name}(int x) {{ {' '.join(self.body)} unsigned sum = 1; {mixed} return sum % 1000003; }}"
        return "\n".join(
            [*self.top, "namespace my { namespace native {", *self.inside, function, "} }"]
        )


@dataclass
class Tree:
    rng: object
    files: dict = field(default_factory=dict)
    kernels: list = field(default_factory=list)
    has_twins: bool = False

    def header(self, name, text):
        """Adds a header, and returns its #include line."""
        self.files[f"{name}.h"] = f"#pragma once\n{text}\n"
        return f'#include "{name}.h"'

    def source(self, name, *lines):
        folder = self.rng.choice(["", "", "src/", "test/", "a/b/"])
        self.files[f"{folder}{self.rng.choice('az')}_{name}.cpp"] = "\n".join(lines) + "\n"

    def number(self):
        return self.rng.randrange(3, 1000)


def using_declaration(tree, a, b):
    line = tree.header(
        "fast",
        f"inline int ex(int) {{ return 1; }}\nnamespace fast {{ inline int ex(int) {{ return {tree.number()}; }} }}",
    )
    a.inside.append(tree.rng.choice(["using fast::ex;", "static int ex(int) { return 2; }"]))
    for kernel in (a, b):
        kernel.top.append(line)
        kernel.terms.append("ex(x)")


def using_directive(tree, a, b):
    line = tree.header(
        "spaces", "namespace one { const int which = 1; } namespace two { const int which = 2; }"
    )
    for kernel, space in ((a, "one"), (b, "two")):
        kernel.top.append(line)
        kernel.inside.append(f"using namespace {space};")
        kernel.terms.append("which")


def better_overload(tree, a, b):
    line = tree.header("near", "inline int near(long) { return 1; }")
    a.top += [line, tree.header("nearer", "inline int near(int) { return 2; }")]
    b.top.append(line)
    a.terms.append("near(x)")
    b.terms.append("near(x)")


def private_names(tree, a, b):
    for kernel in (a, b):
        kernel.inside.append(f"using Word = {'char' if kernel is a else 'short'};")
        kernel.inside.append(
            f"namespace {{ struct S {{ char a[{tree.number()}]; }}; enum {{ k = {tree.number()} }}; }}"
        )
        kernel.terms += ["sizeof(Word)", "sizeof(S)", "k"]


def order_of_headers(tree, a, b):
    lines = [tree.header(f"gain{n}", f"#ifndef GAIN\n#define GAIN {n}\n#endif") for n in (1, 2)]
    a.top += lines
    b.top += lines[::-1]
    a.terms.append("GAIN")
    b.terms.append("GAIN")


def configuration_macro(tree, a, b):
    a.top.append(tree.header("config", "#define NDEBUG"))
    for kernel in (a, b):
        kernel.top.append("#include <assert.h>")
        kernel.body.append("int checks = 0; assert(++checks);")
        kernel.terms.append("checks")


def pragma_in_a_header(tree, a, b):
    a.top.append(tree.header("packed", tree.rng.choice(["#pragma pack(1)", '_Pragma("pack(2)")'])))
    for kernel in (a, b):
        kernel.body.append("struct Padded { char c; int i; };")
        kernel.terms.append("sizeof(Padded)")


def fast_math_pragma(tree, a, b):
    a.top.append(tree.header("fast_math", '#pragma GCC optimize("fast-math")'))
    b.terms.append("(x + 1e17) - 1e17")


def static_state(tree, a, b):
    text = tree.rng.choice(
        [
            "namespace { inline int next() { static int n; return ++n; } }",
            "static int n;\nstatic int next() { return ++n; }",
        ]
    )
    for kernel in (a, b):
        kernel.top.append(tree.header("state", text))
        kernel.terms.append("next()")


def overloads_in_several_files(tree, a, b):
    line = tree.header(
        "over", "using Real = double;\nnamespace my { int over(int); int over(Real); }"
    )
    tree.source("over_int", line, f"int my::over(const int) {{ return {tree.number()}; }}")
    tree.source(
        "over_real", line, f"namespace my {{ int over(double) {{ return {tree.number()}; }} }}"
    )
    a.top.append(line)
    a.terms += ["over(x)", "over(1.5)"]


def local_declaration(tree, a, b):
    a.body.append(
        tree.rng.choice(["extern int local(int);", "int local(int);"]) + " extern int level;"
    )
    tree.source("local", f"namespace my::native {{ int local(int) {{ return {tree.number()}; }} }}")
    tree.source("level", f"namespace my::native {{ int level = {tree.number()}; }}")
    a.terms += ["local(x)", "level"]


def filled_table(tree, a, b):
    line = tree.header("table", "namespace my { extern int table[4]; }")
    tree.source("table", line, "int my::table[4];")
    fill = f"my::table[1] = {tree.number()};"
    forms = [
        f"namespace {{ const bool done = [] {{ {fill} return true; }}(); }}",
        f"static struct Filler {{ Filler() {{ {fill} }} }} filler;",
        f"__attribute__((constructor)) static void fill() {{ {fill} }}",
        f"static int fill() {{ {fill} return 0; }}\nint filled = fill();",
    ]
    tree.source("fill", line, tree.rng.choice(forms))
    a.top.append(line)
    a.terms.append("table[1]")


def weak_default(tree, a, b):
    weak = tree.rng.choice(["__attribute__((weak)) int hook();", "#pragma weak hook\nint hook();"])
    a.top += [f'extern "C" {{\n{weak}\nint hook() {{ return 1; }} }}']
    tree.source("hook", f'extern "C" int hook() {{ return {tree.number()}; }}')
    a.terms.append("hook()")


def conditional_variants(tree, a, b):
    line = tree.header("variant", "int variant();")
    for test in ("ifdef", "ifndef"):
        tree.source(
            test, line, f"#{test} NEON", f"int variant() {{ return {tree.number()}; }}", "#endif"
        )
    b.top.append(line)
    b.terms.append("variant()")


def twin_definitions(tree, a, b):
    line = tree.header("twin", "using Int = int;\nnamespace my { int twin(int x); }")
    for name in ("twin", "twin_test"):
        parameter = tree.rng.choice(["int x", "const int y", "Int z", "signed"])
        tree.source(
            name,
            tree.rng.choice([line, "using Int = int;"]),
            f"namespace my {{ int twin({parameter}) {{ return {tree.number()}; }} }}",
        )
    a.top.append(line)
    a.terms.append("twin(x)")
    tree.has_twins = True


FEATURES = [
    *(using_declaration, using_directive, better_overload, private_names, order_of_headers),
    *(configuration_macro, pragma_in_a_header, fast_math_pragma, static_state),
    *(overloads_in_several_files, local_declaration, filled_table, weak_default),
    *(conditional_variants, twin_definitions),
]


def random_tree(rng, features):
    tree, kernels = (
        Tree(rng),
        {name: Kernel() for name in ("f", "g", "h")[: 2 + (len(features) > 1)]},
    )
    for feature in features:
        feature(tree, *rng.sample(list(kernels.values()), 2))
    for name, kernel in kernels.items():
        tree.source(name, kernel.text(name))
    tree.kernels = list(kernels)
    return tree
