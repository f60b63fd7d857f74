"""Renders in a second process, which gets ready while the first reads the inputs.

Importing jinja2 and compiling the templates is a quarter of a selective run.
"""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import tee

from codegen.output.render import Job, Rendered, Renderer

Render = Callable[[Iterable[Job]], Rendered]


def _render_here(jobs: Iterable[Job]) -> Rendered:
    return Renderer().render(jobs)


@contextmanager
def rendering(target: str, may_fork: bool) -> Iterator[Render]:
    """A function to call once. `may_fork` holds only where the process is ours alone."""
    if not (may_fork and hasattr(os, "fork") and (os.cpu_count() or 1) > 1):
        yield _render_here
        return
    (jobs_in, jobs_out), (texts_in, texts_out) = os.pipe(), os.pipe()
    try:
        child = os.fork()
    except OSError:
        yield _render_here
        return
    if child == 0:
        try:
            os.close(jobs_out)
            _serve(target, jobs_in, texts_out)
        finally:
            os._exit(0)
    os.close(jobs_in)
    os.close(texts_out)
    _widen(jobs_out)
    _widen(texts_in)

    def render(jobs: Iterable[Job]) -> Rendered:
        jobs, spare = tee(jobs)
        try:
            with open(jobs_out, "wb") as request:
                for job in jobs:  # Singly, so that rendering starts while the rest is made.
                    pickle.dump(job, request)
                    request.flush()
                pickle.dump(None, request)
            with open(texts_in, "rb") as reply:
                rendered: Rendered = pickle.load(reply)
            return rendered
        except (OSError, EOFError, pickle.UnpicklingError):
            return _render_here(spare)  # If the fault is in a template, it shows here.

    try:
        yield render
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _widen(pipe: int) -> None:
    """Where the system allows it, so that the writer need not wait for the reader."""
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)


def _serve(target: str, jobs_in: int, texts_out: int) -> None:
    renderer = Renderer()
    renderer.prepare(target)
    with open(jobs_in, "rb") as request, open(texts_out, "wb") as reply:
        pickle.dump(renderer.render(iter(lambda: pickle.load(request), None)), reply)
