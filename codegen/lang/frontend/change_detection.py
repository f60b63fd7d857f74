"""Detects changes in an object that a kernel's `backward=` uses but snapshot.py cannot copy."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from codegen.lang.frontend.captured_names import UNBOUND, NameUse, name_uses, value_of
from codegen.lang.frontend.libraries import Libraries

SCALARS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
MAX_ELEMENTS = 65_536  # Only this many elements of a numpy array are compared.
# The attributes in which methods, properties, partials and wrappers keep a function or arguments.
_CALLEE_ATTRIBUTES = ("__self__", "__func__", "__wrapped__", "fget", "func", "args", "keywords")

_Reader = Callable[[], tuple[object, ...]]


class Watch:
    """Records the state of a value and of everything that it refers to, to detect later changes.

    If an object's class comes from an installed library, its attributes are watched only if they
    are public and hold scalars. An nn.Module is the exception: all its attributes are watched.
    """

    def __init__(self, value: object, libraries: Libraries) -> None:
        self._libraries = libraries
        self._readings: list[tuple[_Reader, tuple[object, ...]]] = []
        pending, seen = [value], set[int]()
        while pending:
            value = pending.pop()
            if type(value) not in SCALARS and id(value) not in seen:
                seen.add(id(value))
                for read in self._readers(value):
                    self._readings.append((read, parts := read()))
                    pending += parts

    def has_changed(self) -> bool:
        readings = ((read(), before) for read, before in self._readings)
        return not all(len(now) == len(was) and all(map(_same, now, was)) for now, was in readings)

    def _readers(self, value: Any) -> Iterator[_Reader]:
        """Yields functions that each return some of the objects that `value` holds."""
        libraries = self._libraries
        if is_instance(value, "torch", "Tensor"):
            yield lambda: (value.is_inference() or value._version,)
        elif is_instance(value, "numpy", "ndarray"):
            yield lambda: (value.flat[:MAX_ELEMENTS].tobytes(),)
        elif isinstance(value, ModuleType):
            if not libraries.has_globals(vars(value)):
                yield _attribute_reader(vars(value), _public_names(vars(value)))
        elif isinstance(value, type):
            for base in value.__mro__:
                if not libraries.has_module(base.__module__):
                    yield _attribute_reader(vars(base), vars(base))
        elif libraries.is_users_function(value):
            yield lambda: (value.__defaults__, value.__kwdefaults__)
            for use in name_uses(value.__code__):
                read = partial(_captured_value, value, use)
                if use.kind == "read" and read()[0] is not UNBOUND:
                    yield read
        else:
            if isinstance(value, dict):
                yield lambda: (*value, *value.values())
            elif isinstance(value, (list, tuple, set, frozenset, deque, bytearray)):
                yield lambda: tuple(value)
            yield from self._instance_readers(value)

    def _instance_readers(self, value: object) -> Iterator[_Reader]:
        kind, own = type(value), getattr(value, "__dict__", {})
        # No property is evaluated, because it may raise or be slow.
        links = [own.get(name) for name in _CALLEE_ATTRIBUTES]
        for name in _CALLEE_ATTRIBUTES:
            if isinstance(getattr(kind, name, None), (GetSetDescriptorType, MemberDescriptorType)):
                links.append(getattr(value, name, None))
        yield lambda: (kind, *links)
        is_torch_module = is_instance(value, "torch.nn", "Module")
        if self._libraries.has_module(kind.__module__) and not is_torch_module:
            yield _attribute_reader(own, [n for n in _public_names(own) if type(own[n]) in SCALARS])
        else:
            slots = [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]
            yield lambda: tuple(getattr(value, name, None) for name in slots)
            yield _attribute_reader(own, own)


def is_instance(value: object, module: str, name: str) -> bool:
    """Like `isinstance` for the class `module.name`, but never imports the module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _attribute_reader(own: Mapping[str, object], names: Iterable[str]) -> _Reader:
    watched = list(names)
    return lambda: tuple(map(own.get, watched))


def _public_names(own: Mapping[str, object]) -> list[str]:
    return [name for name in own if not name.startswith("_")]


def _captured_value(function: FunctionType, use: NameUse) -> tuple[object]:
    """Returns the value that a function reads. For `module.GAIN`, that is the value of `GAIN`."""
    value = value_of(function, use.name)
    for attribute in use.attributes:
        if isinstance(value, ModuleType):
            value = vars(value).get(attribute, UNBOUND)
    return (value,)


def _same(now: object, before: object) -> bool:
    return now is before or (type(now) is type(before) and type(now) in SCALARS and now == before)
