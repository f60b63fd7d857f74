"""Runs Python code in a fork of a process that has imported torch and done nothing else."""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["torch"])


def _child(script, cwd, environment, logs):
    for descriptor, log in enumerate(logs, start=1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(cwd))
    if isinstance(script, Path):
        runpy.run_path(str(script), run_name="__main__")
    else:
        exec(script, {"__name__": "__main__"})


def run_forked(script, cwd, check=True):
    """Does what `python PATH` or `python -c TEXT` would, but without the time to import torch."""
    with TemporaryDirectory() as folder:
        logs = Path(folder, "out"), Path(folder, "err")
        child = _FORKS.Process(target=_child, args=(script, cwd, dict(os.environ), logs))
        child.start()
        child.join(timeout=600)
        if child.is_alive():
            child.kill()
        result = CompletedProcess(script, child.exitcode, *(log.read_text() for log in logs))
    assert result.returncode == 0 or not check, result.stdout + result.stderr
    return result
