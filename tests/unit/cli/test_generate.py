import os
import shutil
import signal
import sys
from functools import partial
from importlib.metadata import version

import pytest

from codegen import gen_unboxing
from tests.support.commands import command, contents, generate, run, schema_folder, wrapped, write
from tests.support.environment import SAMPLE

RELU = ["-s", SAMPLE, "--select", "aten::relu"]


def test_a_bad_schema_gets_a_position_and_no_traceback(tmp_path):
    schema_folder(tmp_path, "- func: f(Tenser x) -> ()")
    words = sys.executable, "-m", "codegen.gen_unboxing", "-s", ".", "-d", "out"
    result = run(*words, cwd=tmp_path, check=False)
    assert (result.returncode, result.stderr) == (
        1,
        "./native/native_functions.yaml:1:11: error: unknown type 'Tenser'\n"
        "  note: did you mean 'Tensor'?\n",
    )
    assert not (tmp_path / "out").exists()


def test_main_returns_zero_or_raises(tmp_path):
    assert gen_unboxing.main(["--source_path", str(SAMPLE), f"--install_dir={tmp_path}/a_b"]) == 0
    assert "aten::relu" in wrapped(tmp_path / "a_b")
    with pytest.raises(SystemExit, match="1"):
        gen_unboxing.main(["-s", str(tmp_path / "absent")])


@pytest.mark.parametrize(
    "flags", [["--shards", "0"], ["--manual-registration", "a-b"], ["--no-such-flag"]]
)
def test_bad_usage_exits_with_two(flags):
    assert command("generate", *flags).status == 2


def test_a_shrinking_selection_leaves_no_stale_shard(tmp_path):
    generate(tmp_path / "a", "-s", SAMPLE)
    assert contents(generate(tmp_path / "a", *RELU)) == contents(generate(tmp_path / "b", *RELU))


def test_a_failed_run_leaves_the_old_output_whole(tmp_path):
    before = contents(generate(tmp_path, *RELU))
    for flags in (["--strict", "--select", "typo"], ["-o", tmp_path / "UnboxingTables.h" / "x"]):
        assert command("generate", "-s", SAMPLE, "-d", tmp_path, *flags).status == 1
        assert contents(tmp_path) == before


def test_check_writes_nothing_and_names_what_is_stale(tmp_path):
    check = ["generate", "-d", tmp_path / "out", "--check", "-o", tmp_path / "o.cmake", *RELU]
    assert "UnboxingFunctions.h: error: this file is missing" in command(*check).err
    assert list(tmp_path.iterdir()) == []
    before = contents(generate(tmp_path / "out", *RELU, "--shards", 2))
    assert command(*check, "--shards", 2) == (0, "", "")
    status, _, err = command(*check, "aten::t")
    assert status == 1 and "_1.cpp: error: this file is left over" in err and "out of date" in err
    assert contents(tmp_path / "out") == before


def test_an_output_never_replaces_an_input(tmp_path):
    listed = write(tmp_path / "ops.txt", "aten::t")
    assert command("ops", listed, "-o", listed).status == 1
    assert command("generate", *RELU, listed, "-d", tmp_path, "-o", listed).status == 1
    assert listed.read_text() == "aten::t"


def test_a_file_in_place_of_the_folder(tmp_path):
    outcome = command("generate", *RELU, "-d", write(tmp_path / "file", ""))
    assert outcome.status == 1 and "is an existing file" in outcome.err


def test_bytes_depend_on_neither_place_nor_hash_seed(tmp_path):
    for seed in "12":
        schemas = shutil.copytree(SAMPLE, tmp_path / f"schemas{seed}")
        words = sys.executable, "-m", "codegen.gen_unboxing", "-s", schemas, "-d", tmp_path / seed
        run(*words, env={**os.environ, "PYTHONHASHSEED": seed})
    in_this_process = generate(tmp_path / "3", "-s", SAMPLE)
    assert contents(tmp_path / "1") == contents(tmp_path / "2") == contents(in_this_process)


def test_format_changes_nothing_but_layout(tmp_path):
    plain = generate(tmp_path / "a", "-s", SAMPLE, "--shards", 1)
    pretty = generate(tmp_path / "b", "-s", SAMPLE, "--shards", 1, "--format")
    assert contents(plain) != contents(pretty)
    for path in plain.glob("[!.]*"):
        tokens = [
            "".join(p.read_text().replace("\\\n", "").split()) for p in (path, pretty / path.name)
        ]
        assert tokens[0] == tokens[1]


def test_the_process_and_main_write_the_same_depfile_even_if_sigchld_is_ignored(tmp_path):
    flags = [*RELU, "-d", tmp_path / "out", "--depfile"]
    ignore = partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    run(sys.executable, "-m", "codegen.gen_unboxing", *flags, tmp_path / "a.d", preexec_fn=ignore)
    assert command("generate", *flags, tmp_path / "b.d").status == 0
    assert (tmp_path / "a.d").read_text() == (tmp_path / "b.d").read_text()


def test_version():
    expected = f"aten-codegen {version('aten-codegen')}\n"
    assert command("--version") == (0, expected, "")
    assert run(sys.executable, "-m", "codegen.gen_unboxing", "--version").stdout == expected
