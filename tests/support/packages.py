"""Creates virtual environments that can import the packages of the running environment."""

import site
import sys

from tests.support.commands import run, write
from tests.support.environment import ROOT


def borrowing_environment(folder, with_codegen=True):
    """Returns the new environment's `bin` folder. What a test installs there stays there."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    paths = [*site.getsitepackages(), *([str(ROOT)] if with_codegen else [])]
    write(next(folder.glob("lib/*/site-packages")) / "borrowed.pth", "\n".join(paths))
    return folder / "bin"


def pip(programs, *words, **options):
    return run(programs / "python", "-m", "pip", *words, "--no-deps", "--no-index", **options)
