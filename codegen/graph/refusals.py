"""The error for a program that cannot be turned into a graph, or compiled."""

from collections.abc import Iterator
from contextlib import contextmanager

USE_THE_INTERPRETER = "use --target executorch, which runs the model on the interpreter"


class CannotCompile(Exception):
    def __init__(self, text: str, hint: str = USE_THE_INTERPRETER) -> None:
        super().__init__(text)
        self.text, self.hint = text, hint


def damaged(text: str) -> CannotCompile:
    return CannotCompile(text, "the model is damaged; download, copy or export it again")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Prefixes the text of a CannotCompile with the place in the program where it arose."""
    try:
        yield
    except CannotCompile as refusal:
        raise CannotCompile(f"{place}: {refusal.text}", refusal.hint) from None
