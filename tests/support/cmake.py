"""A CMake project in folders with spaces in their names."""

import os
import sys
import time

from tests.support.commands import command, run, write
from tests.support.environment import ROOT

HEAD = "cmake_minimum_required(VERSION 3.24)\nproject(test CXX)\n"
LAUNCHER = ROOT / "tests" / "integration" / "dependencies_only.sh"


class Project:
    def __init__(self, folder, generator, launcher=LAUNCHER):
        self.launcher = launcher
        self.source, self.binary = folder / "my source", folder / "my build"
        self.generator, self.log = generator, folder / "compiled.log"
        self.output = self.binary / "ops.generated" / "ops" / "ATen"
        self.environment = {**os.environ, "COMPILE_LOG": str(self.log)}
        self.source.mkdir()

    def edit(self, name, text=None):
        time.sleep(0.02)  # File times are coarse.
        return self.source / name if text is None else write(self.source / name, text)

    def configure(self, body, *flags, check=True, languages="CXX"):
        head = HEAD.replace("CXX", languages)
        self.edit("CMakeLists.txt", head + "find_package(AtenCodegen REQUIRED)\n" + body + "\n")
        return run(
            *("cmake", "-G", self.generator, "-S", self.source, "-B", self.binary),
            f"-DAtenCodegen_DIR={command('cmake-dir').out.strip()}",
            f"-DPython_EXECUTABLE={sys.executable}",
            f"-DCMAKE_CXX_COMPILER_LAUNCHER={self.launcher}",
            *flags,
            check=check,
            cwd=self.source,
        )

    def attempt(self):
        self.log.write_text("")
        return run("cmake", "--build", self.binary, "-j2", env=self.environment, check=False)

    def build(self):
        """Builds the project, and returns the names of the generated files that were compiled."""
        result = self.attempt()
        assert result.returncode == 0, result.stdout + result.stderr
        return sorted(self.log.read_text().split())

    def assert_idle(self):
        result = self.attempt()
        assert result.returncode == 0
        assert [w for w in ("Generating", "Building", "Linking") if w in result.stdout] == []
