"""Corrupts inputs at random. Set FUZZ_ROUNDS=20000 for a long fuzzing run."""

import os
import random
import re

from tests.support.commands import command

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
PIECES = [
    *(bytes([byte]) for byte in b"()[]{}<>,:;*&!?=|'\"\\#-.% \t\n\0\xff\x80"),
    *b"-> :: &a *a <<: --- Tensor int[2] None (a!) ~ autogen: out self 9999999999999999999".split(),
    b"\xff\xff\xff\x7f",
    b"\xed\xa0\x80",
    b"\\ud800",
]


def mutated(rng, data, keep_length=False):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), data[source : source + 12], b""])
        data[at : at + (len(piece) if keep_length else rng.choice([0, 1, 1, 8]))] = piece
    return bytes(data)


def check_all(path, make_variant, *words):
    statuses = set()
    for seed in range(ROUNDS):
        path.write_bytes(make_variant(random.Random(seed)))
        status, _, err = command(*words)
        assert (status == 1) == bool(re.search(r"^\S*: error: ", err, re.MULTILINE)), (seed, err)
        statuses.add(status)
    assert statuses == {0, 1}
