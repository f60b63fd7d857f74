"""Virtual environments that borrow this one's packages, for installing what an example builds."""

import site
import sys

from tests.support.commands import run, write
from tests.support.environment import ROOT


def borrowing_environment(folder, with_codegen=True):
    """Returns its `bin`. Nothing that is installed there reaches this environment."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    paths = [*site.getsitepackages(), *([str(ROOT)] if with_codegen else [])]
    write(next(folder.glob("lib/*/site-packages")) / "borrowed.pth", "\n".join(paths))
    return folder / "bin"


def pip(programs, *words, **options):
    return run(programs / "python", "-m", "pip", *words, "--no-deps", "--no-index", **options)
