"""CMake's list and the depfile, read back by the tools that they are for."""

import os
from pathlib import Path, PureWindowsPath

import pytest

from codegen.output.build_files import cmake_list, depfile
from tests.support.commands import command, generate, run, write
from tests.support.environment import ROOT, SAMPLE

RELU = ["-s", SAMPLE, "--select", "aten::relu"]


@pytest.mark.parametrize(
    "name", ["a b", "a$b", 'a"b', "a${X}b", "a\\b", "a[1]", "a#(@X@)", "größe"]
)
def test_cmake_reads_the_list(name, tmp_path):
    folder = generate(tmp_path / name, *RELU, "-o", tmp_path / "my deps.cmake")
    script = """
        cmake_minimum_required(VERSION 3.24)
        include("my deps.cmake")
        foreach(path IN LISTS "my deps")
          message("${path}")
        endforeach()"""
    listed = run("cmake", "-P", write(tmp_path / "s.cmake", script), cwd=tmp_path).stderr
    assert listed.splitlines() == sorted(map(str, folder.glob("[!.]*")))


@pytest.mark.parametrize("name", ["a;b", "a[b"])
def test_a_folder_that_cmake_cannot_hold_is_refused(name, tmp_path):
    outcome = command("generate", *RELU, "-d", tmp_path / name, "-o", tmp_path / "o.cmake")
    assert outcome.status == 1 and "a CMake list cannot hold" in outcome.err
    assert list(tmp_path.iterdir()) == []


def test_windows_paths():
    path = PureWindowsPath(r"C:\Users\new one\a.cpp")
    assert cmake_list("v", [path]) == b'set("v"\n    "C:/Users/new one/a.cpp"\n)\n'
    assert depfile([Path("t")], [path]) == b"t: \\\n  C:/Users/new\\ one/a.cpp\n"


@pytest.mark.parametrize("name", ["a b.txt", "a$b.txt", "a#b.txt", "a:b.txt", "a\\ b.txt"])
def test_make_reads_the_depfile(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listed = write(tmp_path / name, "aten::relu")
    generate("out", "-s", SAMPLE, "--select", name, "--depfile", "d", "--stamp", "stamp")
    write(tmp_path / "Makefile", "stamp:\n\ttrue\ninclude d\n")
    assert run("make", "-q", check=False).returncode == 0
    os.utime(listed, (2**32, 2**32))
    assert run("make", "-q", check=False).returncode == 1


def test_the_depfile_names_every_input(tmp_path):
    listed = write(tmp_path / "ops.txt", "aten::relu")
    generate(tmp_path / "out", "-s", SAMPLE, "--select", listed, "--depfile", tmp_path / "d")
    targets, inputs = (set(part.split()) for part in (tmp_path / "d").read_text().split(":"))
    assert targets == set(map(str, (tmp_path / "out").glob("[!.]*")))
    read = [listed, *(SAMPLE / "native").iterdir(), *(ROOT / "templates/lightweight").glob("U*")]
    assert inputs >= set(map(str, read))
