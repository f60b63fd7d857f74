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
    "header's macro": (
        '#include "config.h"\n#include "default.h"\n',
        '#include "default.h"\n',
        "GAIN",
    ),
    "header's state": ('#include "state.h"\n', '#include "state.h"\n', ""),
    "asked for": ("// aten-codegen: compile alone", "", ""),
    "none": ("static int a() { return 1; }", "static int b() { return 2; }", "N"),
}
HEADERS = {
    "common.h": """#pragma once
        namespace my { inline int near(long) { return 2; } namespace detail { constexpr int value = 2; } }
        namespace one { constexpr int which = 1; } namespace two { constexpr int which = 2; }""",
    "inner.h": "#pragma once\nnamespace my::native::detail { constexpr int value = 1; }",
    "one.h": "#pragma once\nstatic inline int same() { return 1; }",
    "two.h": "#pragma once\nstatic inline int same() { return 2; }",
    "config.h": "#pragma once\n#define GAIN 1",
    "default.h": "#pragma once\n#ifndef GAIN\n#define GAIN 2\n#endif",
    "state.h": "#pragma once\nstatic int calls;",
    "plain.h": "struct Plain {};",
}
OWN = {
    "header's state": ("++calls", "calls += 2"),
    "asked for": ("1", "2"),
    "no guard": ("a + 1", "b + 2"),
    "none": ("a()", "b()"),
}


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


# A header, what the kernel returns, and the other files. Each must come to 12.
LAYOUTS = {
    "weak default": ("int h();", "h()", {"a.cpp": "__attribute__((weak)) int h() { return 0; }", "b.cpp": "int h() { return 12; }"}),
    "variants": ("int h();", "h()", {"a.cpp": "#ifdef NEON\nint h() { return 0; }\n#endif", "b.cpp": "#ifndef NEON\nint h() { return 12; }\n#endif"}),
    "specialisations": ("template <class T> int h();", "h<int>() + h<char>()", {"a.cpp": "template <> int h<int>() { return 10; }", "b.cpp": "template <> int h<char>() { return 2; }"}),
    "instantiation": ("template <class T> int h();", "h<int>()", {"body.h": "template <class T> int h() { return 12; }", "a.cpp": '#include "body.h"\n#define MAKE(T) template int h<T>();\nMAKE(int)'}),
    "extern template": ("template <class T> struct B { int h(); };\ntemplate <class T> int B<T>::h() { return 12; }\nextern template struct B<int>;", "B<int>().h()", {"a.cpp": "template struct B<int>;"}),
    "extern C": ('extern "C" { int h(); }', "h()", {"a.cpp": 'namespace vendor { extern "C" int h() { return 12; } }'}),
    "pasted call": ("int dot_f32();\n#define CALL(a, b) a##_##b()", "CALL(dot, f32)", {"a.cpp": "int dot_f32() { return 12; }"}),
    "fragment": ("int dot_f32();\n#define PASTE(a, b) a##b\n#define CAT(a, b) PASTE(a, b)", "dot_f32()", {"body.inc": "int CAT(dot_, FN)() { return 12; }", "a.cpp": '#define FN f32\n#include "body.inc"'}),
    "static member": ("struct T { static int c; };", "T::c", {"a.cpp": "int T::c(12);"}),
}  # fmt: skip


@pytest.mark.parametrize("case", LAYOUTS)
def test_helpers_in_the_layouts_that_libraries_have(case, tmp_path):
    header, value, files = LAYOUTS[case]
    include = write(tmp_path / "include/lib/h.h", f"#pragma once\n{header}\n").parents[1]
    files = {**files, "f.cpp": f"namespace my::native {{ int f(int) {{ return {value}; }} }}"}
    for name, text in files.items():
        write(tmp_path / "src" / name, f"#include <lib/h.h>\n{text}\n")
    kernels = write(tmp_path / "k.yaml", "- func: my::f() -> int\n  dispatch: {CPU: my::f}")
    flags = ["--kernels", kernels, "--kernel-sources", tmp_path / "src", "--strict"]
    units = sources_in(generate(tmp_path / "out", *flags))[1:]
    main = "namespace my::native { int f(int); }\nint main() { return my::native::f(0); }"
    sources = [*units, write(tmp_path / "main.cpp", main)]
    built = objects(sources, ["-std=c++17"], [tmp_path / "src", include])
    assert run(link(built), check=False).returncode == 12
