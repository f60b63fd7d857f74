"""The files that --kernel-sources picks behave as if every file were compiled separately."""
# ruff: noqa: E501

import os
import random

import pytest

from tests.support.commands import command, generate, run, write
from tests.support.random_trees import FEATURES, random_tree
from tests.support.toolchain import link, objects, sources_in

FIRST_SEED = int(os.environ.get("FUZZ_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("FUZZ_TREES", 24)))
FLAGS = ["-std=c++17", "-O1", "-w"]


def ours_and_apart(tree, tmp_path):
    """Returns the output of our build and of a file-by-file build, or None where one fails."""
    folder = tmp_path / "my kernels"
    for name, text in tree.files.items():
        write(folder / name, text)
    entries = "".join(
        f"- func: my::{n}() -> int\n  dispatch: {{CPU: my::{n}}}\n" for n in tree.kernels
    )
    calls = "".join(f'printf("%d ", my::native::{name}(2));' for name in tree.kernels * 2)
    declared = "".join(f"int {name}(int);" for name in tree.kernels)
    text = f'extern "C" int printf(const char*, ...);\nnamespace my::native {{ {declared} }}\nint main() {{ {calls} }}'
    main = write(tmp_path / "main.cpp", text)

    def printed(sources):
        built = objects([*sources, main], FLAGS, [folder])
        linked = run("g++", *built, "-o", tmp_path / "app", check=False)
        assert linked.returncode == 0 or "multiple definition" in linked.stderr, linked.stderr
        return None if linked.returncode else run(tmp_path / "app").stdout

    flags = ["--kernels", write(tmp_path / "k.yaml", entries), "--kernel-sources", folder]
    is_refused = command("generate", *flags, "-d", tmp_path / "out").status != 0
    ours = None if is_refused else printed((tmp_path / "out").glob("SelectedKernels_*.cpp"))
    return ours, printed(sorted(folder.rglob("*.cpp")))


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.__name__)
def test_each_way_in_which_files_affect_each_other(feature, tmp_path):
    tree = random_tree(random.Random(0), [feature])
    ours, apart = ours_and_apart(tree, tmp_path)
    assert ours == apart and (apart is None) == tree.has_twins


@pytest.mark.parametrize("seed", SEEDS)
def test_random_trees(seed, tmp_path):
    rng = random.Random(seed)
    tree = random_tree(rng, rng.sample(FEATURES, 4))
    ours, apart = ours_and_apart(tree, tmp_path)
    assert ours == apart and (apart is None) == tree.has_twins


# Each case has a header, an expression that the kernel returns, and other files. The result is 12.
LAYOUTS = {
    "weak default": ("int h();", "h()", {"a.cpp": "__attribute__((weak)) int h() { return 0; }", "b.cpp": "int h() { return 12; }"}),
    "variants": ("int h();", "h()", {"a.cpp": "#ifdef NEON\nint h() { return 0; }\n#endif", "b.cpp": "#ifndef NEON\nint h() { return 12; }\n#endif"}),
    "specialisations": ("template <class T> int h();", "h<int>() + h<char>()", {"a.cpp": "template <> int h<int>() { return 10; }", "b.cpp": "template <> int h<char>() { return 2; }"}),
    "instantiation": ("template <class T> int h();", "h<int>()", {"body.h": "template <class T> int h() { return 12; }", "a.cpp": '#include "body.h"\n#define MAKE(T) template int h<T>();\nMAKE(int)'}),
    "extern template": ("template <class T> struct B { int h(); };\ntemplate <class T> int B<T>::h() { return 12; }\nextern template struct B<int>;", "B<int>().h()", {"a.cpp": "template struct B<int>;"}),
    "extern C": ('extern "C" { int h(); }', "h()", {"a.cpp": 'namespace vendor { extern "C" int h() { return 12; } }'}),
    "pasted call": ("int dot_f32();\n#define CALL(a, b) a##_##b()", "CALL(dot, f32)", {"a.cpp": "int dot_f32() { return 12; }"}),
    "fragment": ("int dot_f32();\n#define PASTE(a, b) a##b\n#define CAT(a, b) PASTE(a, b)", "dot_f32()", {"body.inc": "int CAT(dot_, FN)() { return 12; }", "a.cpp": '#define FN f32\n#include "body.inc"'}),
    "several declarators": ("extern const int a, *b, c[2];", "a + *b + c[1]", {"a.cpp": "const int a = 2, c[2] = {0, 4};", "b.cpp": "static int six = 6;\nconst int* b = &six;"}),
    "constructor's arguments": ("struct V { V(int a, int b) : n(a * b) {} int n; };\nextern V v, w;\nconst int k = 2;", "v.n + w.n", {"a.cpp": "V v(2, 4);", "b.cpp": "V w(k, k);"}),
    "nested class": ("struct A { struct B { int h(); }; };", "A::B().h()", {"a.cpp": "int A::B::h() { return 12; }"}),
    "namespace alias": ("namespace a::b { int h(); }", "a::b::h()", {"a.cpp": "namespace c = a::b;\nint c::h() { return 12; }"}),
    "function that returns one": ("int (*h(int))();", "h(1)()", {"a.cpp": "int (*h(int))() { return [] { return 12; }; }"}),
    "weak by macro": ("#ifdef _MSC_VER\n#define SOFT\n#else\n#define SOFT __attribute__((weak))\n#endif\nSOFT int h();", "h()", {"a.cpp": "int h() { return 12; }"}),
    "after _Pragma": ("int h();", "h()", {"a.cpp": '_Pragma("pack(1)")\nint h() { return 12; }'}),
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
