"""Runs the check's commands, and reports progress."""

import shlex
import subprocess
import sys
import time

_START = time.monotonic()


def say(text):
    print(f"[{time.monotonic() - _START:4.0f} s] {text}", flush=True)


def require(holds, claim):
    if not holds:
        sys.exit(f"FAILED: {claim}")
    say(f"ok: {claim}")


def run(*words, status=0, **options):
    """Returns what a command prints. An exit status other than `status` ends the check."""
    words = list(map(str, words))
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    if done.returncode != status:
        sys.exit(f"{done.stdout[-8000:]}\nFAILED with {done.returncode}: {shlex.join(words)}")
    return done.stdout
