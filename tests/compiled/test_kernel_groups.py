"""Files that would clash in one translation unit still build, and mean what they meant alone."""
# ruff: noqa: E501

import pytest

from tests.support.commands import generate, run, write
from tests.support.toolchain import link, objects, sources_in

# What stands before each of two kernels, and an expression that is 1 in the first and 2 in the other.
CLASHES = {
    "static": ("static int h() { return 1; }", "static int h() { return 2; }", "h()"),
    "unnamed": ("namespace { const int k = 1; }", "namespace { const int k = 2; }", "k"),
    "type": ("struct S { char a[1]; };", "struct S { char a[2]; };", "sizeof(S)"),
    "alias": ("using T = char;", "using T = short;", "sizeof(T)"),
    "macro": ("#define N 1\n", "#define N 2\n", "N"),
    "enumerator": ("enum A { k = 1 };", "enum B { k = 2 };", "k"),
    "better overload": ("static int near(int) { return 1; }", "", "near(0)"),
    "hidden namespace": ('#include "inner.h"\n', "", "detail::value"),
    "using directive": ("using namespace one;", "using namespace two;", "which"),
    "headers": ('#include "one.h"\n', '#include "two.h"\n', "same()"),
    "no guard": ('#include "plain.h"\nenum { a = 0 };', '#include "plain.h"\nenum { b = 0 };', "N"),
    "none": ("static int a() { return 1; }", "static int b() { return 2; }", "N"),
}
HEADERS = {
    "common.h": """#pragma once
        namespace my { inline int near(long) { return 2; } namespace detail { constexpr int value = 2; } }
        namespace one { constexpr int which = 1; } namespace two { constexpr int which = 2; }""",
    "inner.h": "#pragma once\nnamespace my::native::detail { constexpr int value = 1; }",
    "one.h": "#pragma once\nstatic inline int same() { return 1; }",
    "two.h": "#pragma once\nstatic inline int same() { return 2; }",
    "plain.h": "struct Plain {};",
}
OWN = {"no guard": ("a + 1", "b + 2"), "none": ("a()", "b()")}


@pytest.mark.parametrize("case", CLASHES)
def test_two_files(case, tmp_path):
    *befores, expression = CLASHES[case]
    folder = tmp_path / "my kernels"
    for name, text in HEADERS.items():
        write(folder / name, text)
    for name, before, value in zip("fg", befores, OWN.get(case, [expression] * 2), strict=True):
        text = f'#include "common.h"\nnamespace my::native {{\n{before}\nint {name}(int) {{ return {value}; }} }}'
        if "inner.h" in before:
            text = text.replace(before, "").replace("\n", "\n" + before, 1)
        write(folder / f"{name}.cpp", text)
    entries = "".join(f"- func: my::{n}() -> int\n  dispatch: {{CPU: my::{n}}}\n" for n in "fg")
    flags = ["--kernels", write(tmp_path / "k.yaml", entries), "--kernel-sources", folder]
    units = sources_in(generate(tmp_path / "out", *flags, "--strict"))[1:]
    assert len(units) == (1 if case == "none" else 2)
    main = """namespace my::native { int f(int), g(int); }
        int main() { return 10 * my::native::f(0) + my::native::g(0); }"""
    built = objects([*units, write(tmp_path / "main.cpp", main)], ["-std=c++17"], [folder])
    assert run(link(built), check=False).returncode == 12
