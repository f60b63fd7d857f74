import errno
import json
import os
import signal
from pathlib import Path

import pytest

from codegen import FileManager
from codegen.output.manifest import MANIFEST_NAME
from tests.support.commands import contents

OLD = {"a.h": "old a", "b.cpp": "same", "gone.cpp": "old"}
NEW = {"a.h": "new a", "b.cpp": "same", "c.cpp": "new é\n"}
THIRD = {"b.cpp": "same"}


def manager_of(folder, files):
    manager = FileManager(folder)
    for name, text in files.items():
        manager.write(name, text)
    return manager


def commit(folder, files):
    return manager_of(folder, files).commit()


def clean(tmp_path, files):
    folder = tmp_path / f"clean-{os.urandom(4).hex()}"
    commit(folder, files)
    return contents(folder)


def in_child(action):
    if (pid := os.fork()) == 0:
        status = 1
        try:
            action()
            status = 0
        finally:
            os._exit(status)
    return pid


def test_writes_what_changed_and_removes_only_its_own(tmp_path):
    (tmp_path / "theirs.cpp").write_text("theirs")
    commit(tmp_path, OLD)
    unchanged = (tmp_path / "b.cpp").stat()
    assert commit(tmp_path, NEW) == (("a.h", "c.cpp"), ("gone.cpp",))
    assert (tmp_path / "b.cpp").stat().st_mtime_ns == unchanged.st_mtime_ns
    assert list(contents(tmp_path)) == [MANIFEST_NAME, "a.h", "b.cpp", "c.cpp", "theirs.cpp"]
    assert (tmp_path / "c.cpp").read_bytes() == b"new \xc3\xa9\n"
    assert not commit(tmp_path, NEW)


def test_a_file_that_somebody_took_over_stays(tmp_path):
    commit(tmp_path, OLD)
    (tmp_path / "gone.cpp").write_text("now another generator's")
    manager = manager_of(tmp_path, NEW)
    assert manager.commit().removed == ()
    assert "was edited, so it is not deleted" in str(*manager.report)


def test_replacing_a_foreign_file_is_warned_of(tmp_path):
    (tmp_path / "a.h").write_text("theirs")
    manager = manager_of(tmp_path, NEW)
    manager.commit()
    assert "no record of having generated" in str(*manager.report)


def test_a_manifest_of_format_1_is_honoured_inside_the_folder_only(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    for path in (folder / "stale.cpp", tmp_path / "outside"):
        path.write_text("old")
    files = {name: ["3-3f5dd4e5"] for name in ("stale.cpp", "../outside")}
    (folder / MANIFEST_NAME).write_text(json.dumps({"format": 1, "files": files}))
    assert commit(folder, NEW).removed == ("stale.cpp",)
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    "damage",
    [
        b"<<<<<<< ours\n%s=======\n>>>>>>> theirs\n",
        b"\xff%s",
        b"[%s]",
        b'{"format": 1, "files": {"gone.cpp": 3}, "old": %s}',
        b"[" * 5000 + b"%s",
    ],
    ids=lambda damage: damage[:12],
)
def test_a_damaged_manifest_is_replaced_and_removes_nothing(damage, tmp_path):
    commit(tmp_path, OLD)
    manifest = tmp_path / MANIFEST_NAME
    manifest.write_bytes(damage % manifest.read_bytes())
    manager = manager_of(tmp_path, THIRD)
    assert not manager.commit() and "damaged" in str(*manager.report)
    assert list(json.loads(manifest.read_text())["files"]) == list(THIRD)


def test_a_newer_manifest_is_refused(tmp_path):
    (tmp_path / MANIFEST_NAME).write_text('{"format": 2}')
    with pytest.raises(ValueError, match="a newer aten-codegen"):
        commit(tmp_path, OLD)


@pytest.mark.parametrize("failure", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("at_write", range(4))
def test_a_failing_disk_leaves_the_old_output_whole(tmp_path, monkeypatch, failure, at_write):
    commit(tmp_path, OLD)
    before, writes, write_bytes = contents(tmp_path), iter(range(9)), Path.write_bytes

    def failing(path, data):
        write_bytes(path, data[:2])
        if next(writes) == at_write:
            raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(Path, "write_bytes", failing)
    with pytest.raises(ValueError, match=f"error: cannot write this: {os.strerror(failure)}"):
        commit(tmp_path, NEW)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("at_move", range(4))
def test_the_next_run_repairs_a_killed_one(tmp_path, at_move):
    folder = tmp_path / "out"
    commit(folder, OLD)

    def killed_run():
        moves, replace = iter(range(9)), os.replace

        def dying(source, target):
            if next(moves) == at_move:
                os.kill(os.getpid(), signal.SIGKILL)
            replace(source, target)

        os.replace = dying
        commit(folder, NEW)

    assert os.waitpid(in_child(killed_run), 0)[1] == signal.SIGKILL
    commit(folder, THIRD)
    assert contents(folder) == clean(tmp_path, THIRD)


def test_concurrent_runs_never_leave_a_mix(tmp_path):
    folder = tmp_path / "out"
    sets = [{f"{n}.cpp": f"run {run}" * 999 for n in range(10 + 10 * run)} for run in range(4)]
    outcomes = [clean(tmp_path, files) for files in sets]
    for _ in range(10):
        children = [in_child(lambda files=files: commit(folder, files)) for files in sets]
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 4
        assert contents(folder) in outcomes


def test_a_name_cannot_leave_the_folder(tmp_path):
    with pytest.raises(ValueError, match="not the name of a file"):
        FileManager(tmp_path).write("../x", "")
