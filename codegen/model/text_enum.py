"""An enum whose members are strings."""

from enum import Enum


class TextEnum(str, Enum):
    """Compares, hashes and prints as its value, like the StrEnum that Python 3.10 lacks."""

    __str__ = str.__str__
