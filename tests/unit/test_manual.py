"""The manual's signatures, links and quoted files are true, and tests run all its Python."""

import ast
import inspect
import re
import sys

import pytest

import codegen
from codegen import gen_unboxing
from codegen.tracing.tracer import Trace
from tests.support.commands import run
from tests.support.environment import ROOT, SAMPLE
from tests.support.manual import DOCS, blocks, console_commands

PAGES = [*sorted(ROOT.glob("*.md")), *DOCS, *sorted(ROOT.glob("examples/*/README.md"))]
TUTORIAL, TUTORIAL_EXAMPLE = ROOT / "docs" / "tutorial.md", ROOT / "examples" / "executorch"
OWNERS = [codegen.FileManager, codegen.FunctionSchema, codegen.SelectiveBuilder, Trace]
PUBLIC = {
    **{n: v for owner in OWNERS for n, v in inspect.getmembers(owner, inspect.isfunction)},
    **{name: getattr(codegen, name) for name in codegen.__all__},
    "main": gen_unboxing.main,
}
STATED = [
    (match[1], match[2])
    for page in PAGES
    for match in re.finditer(r"`(?:codegen)?[.a-z_]*?\b(\w+)\(([^`()\"]*)\)`", page.read_text())
    if match[1] in PUBLIC and match[1] != "Tensor"  # `Tensor(a!)` is a schema type.
]


def test_signatures_are_found():
    assert {"parse_native_yaml", "FileManager", "flat_apply", "save"} <= dict(STATED).keys()


@pytest.mark.parametrize(("name", "parameters"), STATED)
def test_a_stated_signature(name, parameters):
    stated = ast.parse(f"def f({parameters}): ...").body[0].args
    actual = inspect.signature(PUBLIC[name]).parameters
    defaults = dict(zip(reversed(stated.args), reversed(stated.defaults), strict=False))
    defaults |= dict(zip(stated.kwonlyargs, stated.kw_defaults, strict=True))
    assert [a.arg for a in stated.args] == [n for n in actual if n != "self"][: len(stated.args)]
    for argument, default in defaults.items():
        assert actual[argument.arg].default == ast.literal_eval(default)


def test_the_tags_file_has_two_names(tmp_path):
    schemas = tmp_path / "f.yaml"
    schemas.write_text("- func: f() -> ()\n  tags: core")
    for name in ("tags_path", "tags_yaml_path"):
        parsed = codegen.parse_native_yaml(schemas, **{name: SAMPLE / "native/tags.yaml"})
        assert "core" in parsed.native_functions[0].tags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose):
        linked = page.parent / path if path else page
        assert linked.exists()
        if anchor:
            heads = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", head).replace(" ", "-") for head in heads]


def test_a_test_runs_every_python_block():
    """test_manual_examples.py runs plain blocks, and test_manual_consoles.py whole files."""
    for page in PAGES:
        scripts = {
            line.split()[1] for line, _ in console_commands(page) if line.startswith("python ")
        }
        python = [block for block in blocks(page) if block.language.lower().startswith("py")]
        assert not python or page in DOCS, f"{page}: only the Python under docs/ is run"
        assert {block.language for block in python} <= {"python"}, f"{page}: write ```python"
        assert {block.file for block in python} - {""} <= scripts, f"{page}: add `$ python FILE`"
        plain = [block for block in python if not block.file]
        assert page.read_text().count("```python\n") == len(plain), f"{page}: a fence has extras"


def test_pages_define_the_names_that_their_python_uses(tmp_path):
    for page in DOCS:
        source = "".join(block.text for block in blocks(page, "python") if not block.file)
        # A kernel's body can read the sizes that its annotations name.
        shapes = re.findall(r'Tensor, "[\w|]+\[(.*?)\]"', source)
        sizes = re.findall(r"[a-z]\w*", " ".join(shapes))
        defined = "".join(f"{size} = 0\n" for size in sizes)
        (tmp_path / f"{page.stem}.py").write_text(defined + source)
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821"]
    result = run(*ruff, tmp_path, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_tutorial_has_the_files_and_commands_of_its_example():
    """test_examples.py builds and runs that example."""
    files = {block.file: block.text for block in blocks(TUTORIAL) if block.file}
    assert files.keys() == {"export.py", "main.cpp", "CMakeLists.txt"}
    assert files == {name: (TUTORIAL_EXAMPLE / name).read_text() for name in files}
    assert blocks(TUTORIAL, "sh")[1:] == blocks(TUTORIAL_EXAMPLE / "README.md", "sh")


def test_the_tutorial_installs_the_tested_releases():
    pins = re.findall(r"\w+[=>]=[\d.]+", blocks(TUTORIAL, "sh")[0].text)
    requirements = re.findall(r'"(.*?)"', (ROOT / "pyproject.toml").read_text())
    assert len(pins) == 3 and set(pins) <= set(requirements)


def test_the_tutorials_program_agrees_with_its_export():
    shown = dict(console_commands(TUTORIAL))
    operators = shown["aten-codegen ops out/model.pte"].split()
    result = shown["python export.py out/model.pte"].replace("eager:", "result:")
    (printed,) = blocks(TUTORIAL, "text")
    assert printed.text == "".join(f"registered: {name}\n" for name in operators) + result
