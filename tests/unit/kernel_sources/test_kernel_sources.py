"""Which source files the selected kernels need. tests/compiled builds the resulting output."""
# ruff: noqa: E501

import json
import os
import re
import resource
import sys
from pathlib import Path

import pytest

from tests.support.commands import command, contents, run, write
from tests.support.environment import ROOT, SAMPLE
from tests.support.mutation import check_all, mutated

SIGNATURE = "(Context& context, const Tensor& x, Tensor& out)"
ENTRY = (
    "- func: my::{0}.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {{CPU: my::{0}}}\n"
)


def kernel(name, body="", before=""):
    return f"{before}\nnamespace my::native {{\nTensor& {name}{SIGNATURE} {{ {body} }}\n}}\n"


@pytest.fixture
def run_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_on(files, *flags, folders=("k",), select=("f",), verb="explain"):
        for name, text in files.items():
            write(tmp_path / "k" / name, text)
        write(tmp_path / "k.yaml", "".join(map(ENTRY.format, select)))
        words = ["-s", SAMPLE, "--kernels", "k.yaml", "--kernel-sources", *folders, "--strict"]
        return command(verb, *words, *flags)

    return run_on


def needed(run_on, files, **options):
    status, out, err = run_on(files, "--list-sources", **options)
    assert (status, err) == (0, "")
    return [line.removeprefix("k/") for line in out.splitlines()]


def groups(run_on, files, *flags, **options):
    assert run_on(files, "-d", "out", *flags, verb="generate", **options) == (0, "", "")
    texts = [text for name, text in contents("out").items() if name.startswith("SelectedKernels")]
    return [re.findall("<(.*)>", text.decode()) for text in texts]


NOT_DEFINITIONS = {
    "comment.cpp": f"namespace my::native {{\n// Tensor& f{SIGNATURE} {{}}\n/* Tensor& f{SIGNATURE} {{}} */ }}",
    "spliced.cpp": f"namespace my::native {{\n// \\\nTensor& f{SIGNATURE} {{}}\n}}",
    "string.cpp": f'namespace my::native {{ auto s = R"x()" ; Tensor& f{SIGNATURE} {{}})x"; }}',
    "declaration.cpp": f"namespace my::native {{ Tensor& f{SIGNATURE}; }}",
    "call.cpp": kernel("g", "if (f(context, x, out).dim()) { return f(context, x, out); }"),
    "dead.cpp": "#if 0\n" + kernel("f") + "#endif",
    "elsewhere.cpp": kernel("f").replace("my::", "other::"),
    "private.cpp": kernel("f").replace("Tensor& f", "static Tensor& f"),
    "unnamed.cpp": f"namespace my::native {{ namespace {{ Tensor& f{SIGNATURE} {{}} }} }}",
    "member.cpp": f"namespace my::native {{ struct A {{ Tensor& f{SIGNATURE} {{}} }}; }}",
    "no_context.cpp": kernel("f").replace("Context& context, ", ""),
    "macro.cpp": f"#define SAY(n) Tensor& n{SIGNATURE};\nnamespace my::native {{ SAY(f) DECLARE_OP(f); }}",
    "notes.txt": kernel("f"),
    ".hidden/copy.cpp": kernel("f"),
    "build/CMakeCache.txt": "",
    "build/copy.cpp": kernel("f"),
}  # fmt: skip
DEFINITIONS = [
    kernel("f"),
    f"namespace my {{ namespace native {{\n[[nodiscard]] auto\nf{SIGNATURE} noexcept -> Tensor& {{}} }} }}",
    f"Tensor& my::native::f{SIGNATURE} {{}}",
    f"namespace my {{ ::a::Tensor& native::f{SIGNATURE} {{}} }}",
    f'namespace my::native {{ inline namespace v1 {{ API __attribute__((section("a"))) Tensor& f{SIGNATURE} {{}} }} }}',
    "namespace my::native { std::tuple<A&, B&> f(C&, std::array<int, 2> a, D<(1 > 2), 3> b) {} }",
    "namespace my::native { DEFINE_IN_A_HEADER_ELSEWHERE(f, std::sin) }",
    f"#define OP(n) Tensor& n{SIGNATURE} {{}}\n#define OUTER(...) OP(__VA_ARGS__)\nnamespace my::native {{ OUTER(f) }}",
    f"#define OPEN namespace my::native {{\nOPEN Tensor& f{SIGNATURE} {{}} }}",
    kernel("f", before="#if A\nvoid g(int) {\n#else\nvoid g(long) {\n#endif\n}"),
    "#ifdef NEON\n" + kernel("f", "1;") + "#else\n" + kernel("f", "2;") + "#endif",
    kernel("f", before="int n = 1'000; char c = '{'; auto l = [] { return 1; };\nA::A() : a{1}, b(2) {}"),
    kernel("f", before="bool operator<(A a, A b) {}\ntemplate <class T = int> struct S : B<T> {} s;"),
]  # fmt: skip


@pytest.mark.parametrize("text", DEFINITIONS)
def test_only_a_definition_counts(run_on, text):
    assert needed(run_on, {**NOT_DEFINITIONS, "deep/real.cc": text}) == ["deep/real.cc"]


def test_a_name_that_a_macro_pastes(run_on):
    header = f"#define OP(n) Tensor& n##_out{SIGNATURE} {{}}"
    files = {"op.h": header, "a.cpp": '#include "op.h"\nnamespace my::native { OP(go) }'}
    assert needed(run_on, files, select=["go_out"]) == ["a.cpp"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(run_on, tmp_path, encoding):
    text = f"// é\n#define OP(n) \\\n Tensor& n{SIGNATURE} {{}}\nnamespace my::native {{ OP(f) }}"
    write(tmp_path / "k/a.cpp", "").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert needed(run_on, {}) == ["a.cpp"]


def test_a_kernel_without_a_source_is_reported_with_the_near_misses(run_on):
    status, _, err = run_on(NOT_DEFINITIONS)
    assert status == 1 and "k.yaml:2:14: error: no source defines 'my::native::f'" in err
    assert "k/elsewhere.cpp:2: note: this defines 'other::native::f'" in err
    assert "k/no_context.cpp:2: note: this one has 2 parameters" in err
    assert "k/private.cpp:2: note: this one is static" in err and "searched k" in err


def test_a_kernel_with_two_sources_is_reported(run_on):
    status, _, err = run_on(
        {"a/f.cpp": kernel("f"), "b/f.cpp": kernel("f")}, folders=["k/a", "k/b"]
    )
    assert status == 1 and "2 sources define 'my::native::f'" in err
    assert "k/a/f.cpp:2: note" in err and "k/b/f.cpp:2: note" in err and "searched k/a, k/b" in err


def test_an_overload_in_another_file_and_a_folder_given_twice_are_no_duplicates(run_on):
    files = {"a/f.cpp": kernel("f"), "g.cpp": kernel("f").replace("const Tensor&", "const Scalar&")}
    assert needed(run_on, files, folders=["k", "k/a", "./k"]) == ["a/f.cpp"]


def test_a_folder_that_is_not_there(run_on):
    assert "nope: error: this folder of kernel sources does not" in run_on({}, folders=["nope"]).err


HELPERS = {
    "util/all.h": """
        #pragma once
        namespace my {
        int direct(int); int by_macro(); int by_inline(); int unused(); int over(int); int over(float);
        extern const int kTable[4];
        struct Buffer { Buffer(); int size() const; };
        #define CALL by_macro()
        inline int wrapper() { return by_inline(); }
        }""",
    "util/direct.cpp": '#include "all.h"\nint deeper();\nnamespace my { int direct(int a) { return deeper(); } }',
    "deeper.cpp": "int deeper() { return 1; }",
    "util/macro.cpp": '#include "all.h"\nint my::by_macro() { return 1; }',
    "util/inline.cpp": '#include "all.h"\nnamespace my { int by_inline() { return 1; } }',
    "util/unused.cpp": '#include "all.h"\nnamespace my { int unused() { return 1; } }',
    "util/table.cpp": '#include "all.h"\nnamespace my { const int kTable[4] = {1}; }',
    "util/buffer.cpp": '#include "all.h"\nusing namespace my;\nint Buffer::size() const { return 1; }',
    "util/over1.cpp": '#include "all.h"\nnamespace my { int over(int a) { return 1; } }',
    "util/over2.cpp": '#include "all.h"\nnamespace my { int over(float a) { return 1; } }',
    "same_name.cpp": "namespace other { int direct(int) { return 1; } }",
}  # fmt: skip


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        ("// unused()\n", []),
        ("direct(1);", ["deeper.cpp", "util/direct.cpp"]),
        ("CALL;", ["util/macro.cpp"]),
        ("wrapper();", ["util/inline.cpp"]),
        ("kTable[0];", ["util/table.cpp"]),
        ("Buffer b;", ["util/buffer.cpp"]),
        ("over(1.f);", ["util/over1.cpp", "util/over2.cpp"]),
    ],
)
def test_just_the_helpers_that_are_reached(run_on, body, helpers):
    files = {**HELPERS, "f.cpp": kernel("f", body, "#include <checkout/k/util/all.h>")}
    assert needed(run_on, files) == sorted(["f.cpp", *helpers])
    (facts,) = json.loads(run_on({}, "--json").out)["operators"]
    assert (facts["sources"], facts["helper_sources"]) == (["k/f.cpp"], [f"k/{h}" for h in helpers])


def test_an_included_source_is_not_compiled_again(run_on):
    files = {
        "part.cpp": "int part() { return 1; }",
        "f.cpp": kernel("f", "part();", '#include "part.cpp"'),
    }
    assert groups(run_on, files) == [["f.cpp"]]


def test_files_of_one_name_in_two_folders_and_no_absolute_path(run_on, tmp_path):
    files = {"a/cpu/op.cpp": kernel("f"), "b/cpu/op.cpp": kernel("g")}
    folders = [tmp_path / "k/a/cpu", tmp_path / "k/b/cpu"]
    assert groups(run_on, files, folders=folders, select="fg") == [
        ["../../a/cpu/op.cpp"],
        ["../../b/cpu/op.cpp"],
    ]
    assert not any(tmp_path.name.encode() in text for text in contents("out").values())


def test_a_name_that_cannot_be_included(run_on):
    assert "cannot include a file of this name" in run_on({"a>b.cpp": kernel("f")}).err


def test_files_share_a_unit_only_on_request(run_on):
    files = {f"{n}.cpp": kernel(n) for n in "fgh"}
    files["i.cpp"] = kernel("i", before="// aten-codegen: compile alone")
    assert groups(run_on, files, "--shards", 3, select="fg") == [["f.cpp"], ["g.cpp"], []]
    assert "need 2 files, and --shards allows 1" in run_on({}, "--shards", 1, select="fg").err
    grouped = groups(run_on, {}, "--group-sources", 2, select="fghi")
    assert grouped == [["f.cpp", "g.cpp"], ["h.cpp"], ["i.cpp"]]


GAIN = {"h.h": "namespace my { double gain(double x); }"}
GAIN["f.cpp"] = kernel("f", "gain(1);", '#include "h.h"')
STUB = '#include "h.h"\nnamespace my { double gain(double x) { return 0; } }'


@pytest.mark.parametrize(
    "real",
    [
        "namespace my { double gain(double x) { return x; } }",
        "namespace my { double gain(const double value) { return value; } }",
        "double my::gain(double) { return 2; }",
        "namespace my { DEFINE_HELPER(gain) }",
    ],
)
def test_a_stub_is_never_taken_for_the_real_helper(run_on, real):
    status, _, err = run_on({**GAIN, "h.cpp": STUB, "src/deep/real.cpp": real})
    assert status == 1 and "k/h.h:1: error: 2 sources define 'my::gain'" in err
    assert "k/h.cpp:2: note" in err and "k/src/deep/real.cpp:1: note" in err


@pytest.mark.parametrize(
    ("header", "call", "other", "stub"),
    [
        ('extern "C" int dot();', "dot();", "dot.c", "int dot() { return 1; }"),
        ("struct B { int n(); };", "B().n();", "b.cpp", "int B::n() { return 1; }"),
        ("extern int limit;", "limit;", "limit.cpp", "int limit = 1;"),
    ],
)
def test_a_stub_of_a_c_function_member_or_variable_is_reported(run_on, header, call, other, stub):
    files = {"h.h": header, "f.cpp": kernel("f", call, '#include "h.h"'), other: stub}
    linkage = 'extern "C" ' if other.endswith(".c") else ""
    status, _, err = run_on({**files, "a_test.cpp": f'#include "h.h"\n{linkage}{stub}'})
    assert status == 1 and "2 sources define" in err and f"k/{other}:1" in err


def test_two_sources_are_an_error_by_default(run_on):
    run_on({**GAIN, "a.cpp": STUB, "b.cpp": STUB})
    flags = ["--dry-run", "-s", SAMPLE, "--kernels", "k.yaml", "--kernel-sources", "k"]
    assert command("generate", *flags).status == 1
    status, _, err = command("generate", *flags, "--no-strict")
    assert status == 0 and "warning: 2 sources define" in err


@pytest.mark.parametrize(
    "item", ["tests", "*_test.cpp", "k/tests", "tests/a_test.cpp", "**/tests/"]
)
def test_files_can_be_left_out(run_on, item):
    files = {**GAIN, "tests/a_test.cpp": STUB, "contests/gain.cpp": STUB}
    listing = run_on(files, "--list-sources", "--exclude-sources", item)
    assert listing == (0, "k/contests/gain.cpp\nk/f.cpp\n", "")
    assert "'tset' matches no file" in run_on({}, "--exclude-sources", item, "tset").err


def test_files_under_the_sources_flag_are_searched_but_not_included(run_on):
    files = {**GAIN, "gain.cpp": STUB, "hook.cpp": "static int done = install_hook();"}
    listing = run_on(files, "--list-sources", "--sources", "k/gain.cpp", "k/hook.cpp")
    assert listing == (0, "k/f.cpp\n", "")


def test_a_helper_whose_header_is_outside_may_be_a_stub(run_on, tmp_path):
    files = {"f.cpp": kernel("f", "vendor_dot(1);", "#include <vendor.h>")}
    status, _, err = run_on({**files, "fake.cpp": "int vendor_dot(int) { return 0; }"})
    assert status == 1 and "k/fake.cpp:1: error: k/f.cpp may call this 'vendor_dot'" in err
    write(tmp_path / "inc/vendor.h", "int vendor_dot(int);")
    assert needed(run_on, {}, folders=["k", "inc"]) == ["f.cpp", "fake.cpp"]


@pytest.mark.parametrize(
    ("text", "is_compiled"),
    [
        ("static const bool done = (table[1] = 7, true);", True),
        ("namespace { struct Fill { Fill() { table[0] = 1; } } fill; }", True),
        ("static struct { int a = ++table[0]; } fill;", True),
        ("static void fill() { table[0] = 1; }\nstatic Once once(fill);", True),
        ("static Filler filler;", True),
        ("[[gnu::constructor]] static void fill() { table[0] = 1; }", True),
        ("int mode = fesetround(1);", True),
        ("static int entry = *slot() = 3;", True),
        ("AT_START(table[0] = 1);", True),
        ("static Filler filler(kFirst + kNext, twice<double>);", True),
        ("static Filler filler(kFirst, [](double v) { return v; });", True),
        ("struct Twice { static inline const bool done = slot(); };", True),
        ("static const bool done = [] { extern int scale; return scale = 2; }();", True),
        ("#if A\n#define ADD(n)\n#else\n#define ADD(n) static Filler n;\n#endif\nADD(one)", True),
        ("static Filler filler;\n#ifdef TESTS\nTEST(A, B) {}\n#endif", True),
        ("void* operator new(size_t n) { return pool(n); }", True),
        ("static std::mt19937 random(42);\ndouble (*pick(int))(double) { return 0; }", False),
        ("static const float root = std::sqrt(2.f);\nstd::vector<int> sizes{1, 2};", False),
        ("static void fill(Tensor) { table[0] = 1; }\nstatic int count;", False),
        ("static const bool done = ++table[1];\nint main() {}", False),
        ("static Filler filler;\nTEST(Table, Fills) { table[0] = 1; }", False),
        ('static Kernel k[] = {Kernel("a::b", slot)};\nauto done = register_kernels(k);', False),
        ('static void g() { ++table[0]; }\nEXECUTORCH_LIBRARY(a, "b.out", g);', False),
    ],
)
def test_code_that_runs_before_main(run_on, text, is_compiled):
    header = "extern int table[2];\nstruct Filler { Filler(); };\ninline int* slot() { static int s; return &s; }"
    files = {"h.h": header, "f.cpp": kernel("f"), "other.cpp": f'#include "h.h"\n{text}'}
    status, out, err = run_on(files, "--list-sources")
    assert status == 0 and ("k/other.cpp" in out) == is_compiled == ("without being called" in err)


@pytest.mark.parametrize(
    "text", ["REGISTER_PLUGIN(mine);", "static auto half = splat(0.5f);\nauto g() { return half; }"]
)
def test_startup_code_that_may_call_a_library_gets_a_warning(run_on, text):
    _, out, err = run_on({"f.cpp": kernel("f"), "other.cpp": text}, "--list-sources")
    assert "k/other.cpp:1: warning: this may call a library before main" in err
    assert out == "k/f.cpp\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"real.cpp": '#include "h.h"\n#include "body.inl"', "body.inl": STUB}, "2 sources"),
        ({"real.cpp": '#define BODY\n#include "all.h"', "all.h": f"#ifdef BODY\n{STUB}\n#endif"}, "2 sources"),
        ({"gain.S": "", "stub.cpp": f"{STUB}\nTEST(A, B) {{}}"}, "has tests or main"),
    ],
)  # fmt: skip
def test_a_stub_of_a_helper_in_an_included_file_or_in_assembler_is_reported(run_on, files, message):
    status, _, err = run_on({**GAIN, "stub.cpp": STUB, **files})
    assert status == 1 and message in err


def test_other_functions_of_the_same_name_are_no_duplicates(run_on):
    body = "namespace my { T gain(T x) { return x; } }"
    files = {
        "h.h": "namespace my { float gain(float); double gain(double); }",
        "f.cpp": kernel(
            "f", "gain(1.f); clamp(1, 2, 3);", '#include "h.h"\nint map(F& op) { op(1); }'
        ),
        "float.cpp": f"using T = float;\n{body}",
        "double.cpp": f"#define T double\n{body}",
        "other.cpp": "int op(int) { return 0; }\nint clamp(int) { return 0; }",
    }
    assert needed(run_on, files) == ["double.cpp", "f.cpp", "float.cpp"]


@pytest.mark.parametrize(
    ("header", "call"),
    [("Functions.h", "my::g_outf(c, x, out)"), ("NativeFunctions.h", "g(c, x, out)")],
)
def test_a_kernel_may_call_another_through_our_headers(run_on, header, call):
    files = {"f.cpp": kernel("f", call, f'#include "{header}"'), "g.cpp": kernel("g")}
    facts = json.loads(run_on(files, "--json", select="fg").out)["operators"]
    assert facts[0]["helper_sources"] == ["k/g.cpp"]


def test_a_shared_header_is_not_copied_for_each_file(tmp_path):
    count = 2000
    write(tmp_path / "k/h.h", "".join(f"int h{i}(int);\n" for i in range(count + 1)))
    for i in range(count):
        write(
            tmp_path / f"k/h{i}.cpp", f'#include "h.h"\nint h{i}(int a) {{ return h{i + 1}(a); }}'
        )
    write(tmp_path / "k/f.cpp", kernel("f", "h0(1);", '#include "h.h"'))
    flags = ["--kernels", write(tmp_path / "k.yaml", ENTRY.format("f")), "--kernel-sources", "k"]

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

    words = [sys.executable, "-m", "codegen", "explain", "--list-sources", "-s", SAMPLE, *flags]
    assert len(run(*words, cwd=tmp_path, preexec_fn=limit).stdout.split()) == count + 1


def test_the_depfile_has_the_folders_and_files(run_on):
    groups(run_on, {"f.cpp": kernel("f", "", '#include "u/h.h"'), "u/h.h": ""}, "--depfile", "d")
    with open("d") as depfile:
        assert depfile.read().splitlines()[-4:] == ["k:", "k/f.cpp:", "k/u:", "k/u/h.h:"]


def test_a_loop_of_links_and_of_macros_ends(run_on, tmp_path):
    write(tmp_path / "k/f.cpp", kernel("f", before="#define A B B\n#define B A A\nA"))
    os.symlink(".", tmp_path / "k/loop")
    assert run_on({}).status in (0, 1)


def test_mutated_sources(tmp_path):
    library = ROOT / "examples/small_binary/kernels"
    text = b"".join((library / name).read_bytes() for name in ("util/unary.h", "op_relu.cpp"))
    path = write(tmp_path / "k/a.cpp", "")
    flags = [
        "-s",
        SAMPLE,
        "--kernels",
        library / "kernels.yaml",
        "--select",
        "relu.out",
        "--strict",
    ]
    words = ["generate", "--dry-run", *flags, "--kernel-sources", path.parent]
    check_all(path, lambda rng: mutated(rng, mutated(rng, text)), *words)


REGISTRARS = {
    "macro.cpp": 'EXECUTORCH_LIBRARY(llm, "a.out", a);',
    "call.cpp": 'static auto done = register_kernel(Kernel("llm::b.out", b));',
    "table.cpp": 'static Kernel all[] = {{"llm::c.out", c}};\nstatic auto done = register_kernels(all);',
    "label.cpp": 'void f() { log("llm::d.out", 1); }\nstatic auto done = register_kernel(Kernel("llm::e.out", e));',
    "a_test.cpp": 'EXECUTORCH_LIBRARY(llm, "a.out", a);\nTEST(A, B) {}',
}


def test_sources_that_register_an_operator_themselves(run_on):
    def sources(*flags):
        return run_on({"f.cpp": kernel("f"), **REGISTRARS}, "--list-sources", *flags)

    assert sources().out == "k/f.cpp\n"
    assert sources("--select", "llm::a.out", "llm::b", "llm::c.out").out.split() == [
        "k/call.cpp",
        "k/macro.cpp",
        "k/table.cpp",
    ]
    assert sources("--select", "llm::a.out", "--provided", "llm::a.out")[:2] == (0, "")
    assert "no kernel for 'llm::d.out'" in sources("--select", "llm::d.out").err
    write(Path("k/second.cpp"), REGISTRARS["macro.cpp"])
    assert "2 sources register 'llm::a.out'" in sources("--select", "llm::a.out").err
    write(Path("k/second.cpp"), '#ifdef X\nEXECUTORCH_LIBRARY(llm, "x.out", x);\n#endif')
    assert "only if this #if holds" in sources("--select", "llm::x.out").err


@pytest.mark.parametrize(
    ("body", "prunes"), [("context.fail(1);", True), ("elsewhere(context);", False)]
)
def test_a_kernel_that_registers_itself_may_call_any_other(run_on, body, prunes):
    source = f"Tensor& a(KernelRuntimeContext& context, Tensor& out) {{ {body} }}\n{REGISTRARS['macro.cpp']}"
    write(Path("ops.yaml"), "my::f.out: [Float]\nllm::a.out: 1")
    flags = ["--select", "ops.yaml", "--narrow-dtypes", "my::f", "-d", "out"]
    assert run_on({"f.cpp": kernel("f"), "a.cpp": source}, *flags, verb="generate").status == 0
    assert ("PRUNES_DTYPES" in Path("out/selected_op_variants.h").read_text()) == prunes
