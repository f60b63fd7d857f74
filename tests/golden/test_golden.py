"""Each folder holds `flags` and the files that they generate. `make golden` refreshes them."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.commands import generate
from tests.support.environment import ROOT

CASES = sorted(path.parent for path in Path(__file__).parent.glob("*/flags"))
COPIED = {path.name for path in (ROOT / "templates").rglob("*.h")}


def texts(folder):
    return {
        p.name: p.read_text() for p in folder.glob("[!.]*") if p.is_file() and p.name not in COPIED
    }


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_output_is_pinned(case, tmp_path, monkeypatch):
    monkeypatch.chdir(case)
    made = texts(generate(tmp_path, *shlex.split((case / "flags").read_text())))
    expected = case / "expected"
    if os.environ.get("REFRESH_GOLDEN"):
        shutil.rmtree(expected, ignore_errors=True)
        expected.mkdir()
        for name, text in made.items():
            (expected / name).write_text(text)
    assert made == texts(expected)
