"""A project like an ExecuTorch app, with kernel targets of our own: tests/integration/stand_in."""

import shutil
from array import array
from pathlib import Path

from tests.support.assembled import Assembler
from tests.support.cmake import Project
from tests.support.commands import run
from tests.support.environment import ROOT
from tests.support.toolchain import CPP, EXECUTORCH_FLAGS, STRICT, objects
from tests.support.wheels import EXECUTORCH, TORCH_SCHEMAS

RUNTIME = f'set(WHEEL "{EXECUTORCH}")\nadd_subdirectory(runtime)\n'
SCHEMAS = f'SOURCE_PATH "{TORCH_SCHEMAS}"'


def stand_in(folder, generator):
    project = Project(folder, generator, launcher="")
    shutil.copytree(ROOT / "tests/integration/stand_in", project.source, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples/small_binary/kernels", project.source / "tiny")
    return project


def runner_object():
    (built,) = objects(
        [CPP / "run_pte.cpp"], [*EXECUTORCH_FLAGS, *STRICT, "-Wno-deprecated-declarations"]
    )
    return built


def app(*libraries, name="app"):
    """Returns the CMake code for a program that runs a model."""
    return f"""
        add_executable({name} "{runner_object()}")
        set_target_properties({name} PROPERTIES LINKER_LANGUAGE CXX)
        target_link_libraries({name} PRIVATE {" ".join(libraries)} executorch)
    """


def save_calls(path, sizes):
    """Saves a model that calls each operator with only an output, of the given size."""
    p = Assembler()
    return p.save(path, [], [p.call(name, p.tensor(size)) for name, size in sizes.items()])


def results(program, model, count=1):
    """Runs a model without inputs, and returns the numbers of its first `count` float outputs."""
    run(program, model)
    return [x for i in range(count) for x in array("f", Path(f"{model}.out{i}").read_bytes())]


def words(text):
    """Undoes the line breaks in CMake's messages."""
    return " ".join(text.split())
