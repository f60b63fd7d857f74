"""Copies a derivative (`backward=`) and the values that it captures, when its kernel is defined.

A kernel keeps the values that its globals had when it was defined, so its derivative must too, or
the gradient would be wrong. `codegen.load` runs the copy, and a wheel holds the copy's source.
"""

import builtins
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from codegen.diagnostics import InputError, Position, fault
from codegen.lang.frontend.captured_names import UNBOUND, NameUse, name_uses, value_of
from codegen.lang.frontend.change_detection import SCALARS, Watch, is_instance
from codegen.lang.frontend.libraries import Libraries, is_always_installed, package_of
from codegen.lang.frontend.source import defining_frame

_DYNAMIC_LOOKUPS = (globals, eval, exec, __import__)


class _CapturedName(NamedTuple):
    original: FunctionType
    copy: FunctionType
    uses: list[NameUse]


class Snapshot:
    """A deep copy of a derivative function and of the values that it captures.

    A name that is still unbound, such as a helper further down the file, is copied in `complete`.
    """

    def __init__(self, derivative: Callable[..., Any], kernel: Callable[..., Any]) -> None:
        assert isinstance(derivative, FunctionType) and isinstance(kernel, FunctionType)
        packages = frozenset(package_of(each.__globals__) for each in (derivative, kernel))
        self.libraries, self._name = Libraries(packages), derivative.__name__
        # Modules that the derivative imports in its body, or uses as attributes: `scipy.special`.
        self.modules: dict[str, NameUse] = {}
        self.uses: dict[int, NameUse] = {}  # Maps a copy's id to the first use of its original.
        self.uncopied: list[tuple[object, NameUse, Watch]] = []
        # Maps an id to (original, copy). Holding the original keeps its id from being reused.
        self._copies: dict[int, tuple[object, object]] = {}
        self._unbound: list[_CapturedName] = []
        self._builtins: list[_CapturedName] = []
        # The values that names had when the kernel was defined, keyed by scope and name.
        self._earlier: dict[tuple[int | CodeType, str], tuple[object, Watch | None]] = {}
        self._refusals: list[InputError] = []
        start = Position(kernel.__code__.co_filename, kernel.__code__.co_firstlineno)
        self.function = self._copy(derivative, NameUse("read", self._name, start))
        for function in dict.fromkeys(original for original, _, _ in self._unbound):
            self._remember_surroundings(function)

    def complete(self) -> list[NameUse]:
        """Reads the names that were unbound, and returns those that still are.

        Raises InputError if a copy could not behave like the original.
        """
        unbound, self._unbound = self._unbound, []
        for name in unbound:
            self._bind(name)
        for function, _, (use, *_) in self._builtins:
            if isinstance(value_of(function, use.name), FunctionType):
                problem = f"uses the built-in '{use.name}', but a later function has that name"
                raise self.refusal(problem, use, "rename that function")
        if self._refusals:
            raise self._refusals[0]
        return [name.uses[0] for name in self._unbound]

    def runnable(self) -> Callable[..., Any]:
        """Returns the copied function. Calling it raises if an uncopied object has changed."""

        def check() -> None:
            self.complete()  # Repeated on each call: a name may get its value after `load` returns.
            for _, use, watch in self.uncopied:
                if watch.has_changed():
                    raise self._changed(use)

        def checked(*args: Any, **kwargs: Any) -> Any:
            check()
            return self.function(*args, **kwargs)

        check()
        return checked if self._unbound or self.uncopied else self.function

    def refusal(self, problem: str, use: NameUse, hint: str) -> InputError:
        hint += ", or give the derivative with torch.library.register_autograd"
        return fault(f"the derivative '{self._name}' {problem}", use.position, hint)

    def _changed(self, use: NameUse) -> InputError:
        problem = f"uses '{use.name}', which has changed since the kernel was defined"
        return self.refusal(problem, use, "pass what changes as an argument of the kernel")

    def _copy(self, value: Any, use: NameUse) -> Any:
        """Returns a copy, or the value itself if it cannot change or cannot be copied."""
        if type(value) in SCALARS:
            return value
        if id(value) in self._copies:
            return self._copies[id(value)][1]
        kind, copy = type(value), partial(self._copy, use=use)
        result: Any = value
        if kind in (list, dict, SimpleNamespace):
            result = self._record_copy(value, kind(), use)  # Record first, in case of cycles.
            if kind is list:
                result += map(copy, value)
            else:
                old, new = (value, result) if kind is dict else (vars(value), vars(result))
                new.update((copy(key), copy(item)) for key, item in old.items())
        elif kind in (tuple, set, frozenset):
            result = kind(map(copy, value))
        elif kind is slice:
            result = slice(*map(copy, (value.start, value.stop, value.step)))
        elif kind is partial:
            result = partial(copy(value.func), *copy(value.args), **copy(value.keywords))
        elif _is_array(value):
            result = value.copy() if kind.__module__ == "numpy" else value.clone()
        elif self.libraries.is_users_function(value):
            result = self._copy_function(value, use)
        elif any(value is each for each in _DYNAMIC_LOOKUPS):
            problem = f"uses '{value.__name__}', which looks names up at run time"
            self._refusals.append(self.refusal(problem, use, "refer to each variable by its name"))
        elif not (_is_constant(value) or self.libraries.import_path(value)):
            self.uncopied.append((value, use, Watch(value, self.libraries)))
        return self._record_copy(value, result, use)

    def _record_copy(self, value: object, copy: Any, use: NameUse) -> Any:
        self._copies[id(value)] = value, copy
        self.uses.setdefault(id(copy), use)
        return copy

    def _copy_function(self, function: FunctionType, use: NameUse) -> FunctionType:
        code = function.__code__
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(code, {"__builtins__": builtins}, function.__name__, None, cells)
        self._record_copy(function, copy, use)  # Recorded first, as it may call itself.
        start = Position(code.co_filename, code.co_firstlineno)

        def copied(values: dict[str, Any]) -> dict[str, Any]:
            return {n: self._copy(v, NameUse("read", n, start)) for n, v in values.items()}

        names, defaults = code.co_varnames[: code.co_argcount], function.__defaults__ or ()
        positional = dict(zip(reversed(names), reversed(defaults), strict=False))
        copy.__defaults__ = tuple(reversed(copied(positional).values())) or None
        copy.__kwdefaults__ = copied(function.__kwdefaults__ or {}) or None
        vars(copy).update(copied({n: v for n, v in vars(function).items() if n != "__wrapped__"}))
        reads: dict[str, list[NameUse]] = {}
        for each in name_uses(code):
            if each.kind == "read":
                reads.setdefault(each.name, []).append(each)
            elif each.kind == "write":
                problem = f"assigns to '{each.name}', which is a global or closure variable"
                self._refusals.append(self.refusal(problem, each, "keep no state between calls"))
            elif self.libraries.has_module(each.name):
                self.modules.setdefault(each.name.partition(".")[0], each)
            else:
                problem = f"imports '{each.name}' in its body, and that is not an installed library"
                self._refusals.append(self.refusal(problem, each, "import it outside the function"))
        for uses in reads.values():
            self._bind(_CapturedName(function, copy, uses))
        return copy

    def _bind(self, name: _CapturedName) -> None:
        """Gives the copied function a copy of a captured value, or records the name as unbound."""
        function, copy, uses = name
        use, code = uses[0], function.__code__
        is_cell = use.name in code.co_freevars
        key = (code if is_cell else id(function.__globals__)), use.name
        value, watch = self._earlier.get(key) or (value_of(function, use.name), None)
        if value is UNBOUND and not is_cell and use.name in vars(builtins):
            value = vars(builtins)[use.name]
            self._builtins.append(name)
        if value is UNBOUND:
            self._unbound.append(name)
            return
        if watch and id(value) not in self._copies and watch.has_changed():
            self._refusals.append(self._changed(use))
        value = self._read(value, [each.attributes for each in uses], use)
        if is_cell:
            assert copy.__closure__
            copy.__closure__[code.co_freevars.index(use.name)].cell_contents = value
        else:
            copy.__globals__[use.name] = value

    def _read(self, value: Any, paths: Sequence[tuple[str, ...]], use: NameUse) -> Any:
        """Copies a value. If only attributes are read, as in `config.GAIN`, copies just those."""
        libraries = self.libraries
        if isinstance(value, ModuleType) and libraries.import_path(value):
            reached = [each for path in paths for each in _through_modules(value, path)]
            if is_always_installed(vars(value)) or not any(map(_is_data, reached)):
                names = (each.__name__ for each in reached if isinstance(each, ModuleType))
                self.modules.update((name, use) for name in names if name in sys.modules)
                return self._copy(value, use)
        elif _is_data(value) or libraries.is_users_function(value) or libraries.import_path(value):
            return self._copy(value, use)
        if not all(path and not path[0].startswith("__") for path in paths):
            return self._copy(value, use)
        try:
            found = {path[0]: getattr(value, path[0]) for path in paths}
        except Exception:  # A property may raise anything, even if only dead code reads it.
            return self._copy(value, use)
        namespace = SimpleNamespace()
        for name, item in found.items():
            rest = [path[1:] for path in paths if path[0] == name]
            attribute_use = use._replace(name=f"{use.name}.{name}")
            setattr(namespace, name, self._read(item, rest, attribute_use))
        return namespace

    def _remember_surroundings(self, function: FunctionType) -> None:
        """Records the current values of all names that a helper defined later could capture."""
        scope = function.__globals__

        def noted(values: dict[str, Any]) -> Iterator[tuple[str, tuple[object, Watch | None]]]:
            for name, value in values.items():
                if not name.startswith("__"):
                    is_sibling = isinstance(value, FunctionType) and value.__globals__ is scope
                    yield name, (value, None if is_sibling else Watch(value, self.libraries))

        self._earlier |= {(id(scope), name): entry for name, entry in noted(dict(scope))}
        if frame := defining_frame(function.__code__):
            shared = {n: v for n, v in frame.f_locals.items() if n in frame.f_code.co_cellvars}
            cells = dict(noted(shared))
            siblings = (each for each in frame.f_code.co_consts if isinstance(each, CodeType))
            self._earlier |= {(code, n): cells[n] for code in siblings for n in cells}


def _through_modules(value: object, path: tuple[str, ...]) -> Iterator[object]:
    for name in path:
        if isinstance(value, ModuleType) and name in vars(value):
            yield (value := vars(value)[name])


def _is_data(value: object) -> bool:
    containers = (list, tuple, dict, set, frozenset, slice)
    return type(value) in (*SCALARS, *containers) or _is_array(value) or _is_constant(value)


def _is_constant(value: Any) -> bool:
    """Returns whether a value's exact type is a numpy number, torch.device or torch.Size."""
    if type(value).__module__ == "numpy":
        return is_instance(value, "numpy", "generic") and _holds_numbers(value)
    return type(value).__module__ == "torch" and type(value).__name__ in ("device", "Size")


def _is_array(value: Any) -> bool:
    """Returns whether a value is a plain numeric ndarray, or a plain Tensor that needs no grad."""
    kind = type(value).__module__, type(value).__name__
    if kind == ("torch", "Tensor"):
        return not value.requires_grad
    return kind == ("numpy", "ndarray") and _holds_numbers(value)


def _holds_numbers(array: Any) -> bool:
    """Returns whether Python's numbers can hold the elements. Long doubles are too wide."""
    return array.dtype.kind in "biufc" and array.dtype.char not in "gG"
