"""Our translation of templates prints what Jinja does."""

import random

import jinja2
import pytest

from codegen.output.render import Renderer
from codegen.targets.source_file import SourceFile

TEXTS = ["a", " ", "  ", "\n", "\n\n", "\t", "{ ", " }", "%", "%s", "\\", '"', "'", "é"]
BLOCKS = [
    ["if yes", "endif"],
    ["if no", "elif yes", "else", "endif"],
    ["if no", "else", "endif"],
    ["for item in pair", "endfor"],
    ["set other = 5"],
    ['include "part"'],
]
CONTEXT = {"yes": True, "no": False, "pair": (1, "%s {{ no }}")}
PART = "  {{ yes }}\n"


def random_template(rng, depth=0):
    pieces = []
    for _ in range(rng.randint(0, 5)):
        start, end = rng.choice(["", "", "-"]), rng.choice(["", "", "-"])
        pieces += rng.choices(TEXTS, k=rng.randint(0, 3))
        if rng.random() < 0.5 or depth == 2:
            pieces.append(f"{{{{{start} {rng.choice(['pair', 'pair[1]', 'no'])} {end}}}}}")
            continue
        for tag in rng.choice(BLOCKS):
            pieces.append(f"{{%{start} {tag} {rng.choice([end, '+'])}%}}")
            pieces.append(random_template(rng, depth + 1))
    return "".join(pieces)


def rendered(text, monkeypatch, context=CONTEXT):
    monkeypatch.setattr(Renderer, "_source", lambda _, name: PART if name == "part" else text)
    return Renderer().render([SourceFile("file", "template", context)])["file"]


def test_random_templates(monkeypatch):
    rng = random.Random(0)
    jinja = jinja2.Environment(
        loader=jinja2.DictLoader({"part": PART}),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for _ in range(200):
        body, rest = random_template(rng, 1), random_template(rng)
        text = f"{{% macro m(pair) %}}{body}{{% endmacro %}}{rest}{{{{ m('xy') }}}}"
        assert rendered(text, monkeypatch) == jinja.from_string(text).render(CONTEXT), text


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("{{ unknown }}", NameError),
        ("{% block a %}", SyntaxError),
        ("{% if yes %}", SyntaxError),
        ("{% for no in pair %}{% else %}{% endfor %}", SyntaxError),
        ("{% for no in pair %}{% endfor %}", AssertionError),
    ],
)
def test_a_wrong_template_raises(text, error, monkeypatch):
    with pytest.raises(error):
        rendered(text, monkeypatch)
