"""The signatures and links that the manual states are true."""

import ast
import inspect
import re

import pytest

import codegen
from codegen import gen_unboxing
from codegen.tracing.tracer import Trace
from tests.support.environment import ROOT, SAMPLE

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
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
    if match[1] in PUBLIC and match[1] != "Tensor"  # That is a type in a schema.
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose):
        linked = page.parent / path if path else page
        assert linked.exists()
        if anchor:
            heads = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", head).replace(" ", "-") for head in heads]
