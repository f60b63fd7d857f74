"""Prints a kernel's derivative (`backward=`) as Python source that runs without aten-codegen.

Each function is nested in a function `define`, whose parameters supply the globals and closure
variables that it reads:

    def _derivative_0():
        def define(GAIN):
            def backward(grad_out):
                return grad_out * GAIN
            return backward
        backward_0 = define(GAIN=2.0)
        return backward_0
"""

import ast
import math
from collections.abc import Iterable, Mapping
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any

from codegen.diagnostics import InputError
from codegen.lang.frontend.captured_names import NameUse, name_uses, value_of
from codegen.lang.frontend.change_detection import MAX_ELEMENTS, SCALARS
from codegen.lang.frontend.snapshot import Snapshot
from codegen.targets.pytorch.python_module.function_syntax import syntax_of

_USE_CONSTANTS = "let the derivative use only numbers, tensors, lists, dicts and plain functions"


def factory_source(snapshot: Snapshot, name: str) -> str:
    """Returns the source of a function `name`, which returns a copy of the derivative."""
    printer = _Printer(snapshot)
    for use in snapshot.complete():
        hint = "define it in this file; to call an operator, write torch.ops.NAMESPACE.NAME"
        raise snapshot.refusal(f"uses '{use.name}', which is not defined", use, hint)
    for value, use, _ in snapshot.uncopied:
        kind = type(value).__name__
        what = "a function that a library wraps" if hasattr(value, "__wrapped__") else f"a {kind}"
        raise printer.refusal(use, f"is or holds {what}", _USE_CONSTANTS)
    for module, use in snapshot.modules.items():
        printer.module(module, use)
    result = printer.expression(snapshot.function, snapshot.uses[id(snapshot.function)])
    (factory,) = ast.parse(f"@typing.no_type_check\ndef {name}(): return {result}").body
    assert isinstance(factory, ast.FunctionDef)
    imports = ast.parse("\n".join(f"import {module}" for module in sorted(printer.modules)))
    factory.body[:0] = [*imports.body, *printer.statements]
    return ast.unparse(ast.fix_missing_locations(factory))


class _Printer:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.modules: set[str] = set()
        self.statements: list[ast.stmt] = []
        self._variables: dict[int, str] = {}  # Keyed by id, so that a shared object stays shared.
        self._unfinished: set[int] = set()  # The ids of the objects being printed, to find cycles.

    def refusal(self, use: NameUse, problem: str, hint: str) -> InputError:
        message = f"cannot be copied into the generated module: '{use.name}' {problem}"
        return self._snapshot.refusal(message, use, hint)

    def module(self, name: str, use: NameUse) -> str:
        """Records that the printed code must import a module, and returns the module's name."""
        if name.partition(".")[0] == "codegen":
            raise self.refusal(use, "needs aten-codegen at run time", "use torch instead")
        self.modules.add(name)
        return name

    def expression(self, value: Any, use: NameUse) -> str:
        """Returns an expression for a value. Any setup that it needs is added to `statements`."""
        if type(value) in SCALARS:
            return self._scalar(value, use)
        use = self._snapshot.uses.get(id(value), use)
        if path := self._snapshot.libraries.import_path(value):
            return ".".join(filter(None, [self.module(path.module, use), path.attributes]))
        is_function = isinstance(value, FunctionType)
        if id(value) in self._unfinished:
            if not is_function:
                raise self.refusal(use, "holds itself", _USE_CONSTANTS)
            return f"lambda *args, **kwargs: {self._variables[id(value)]}(*args, **kwargs)"
        if id(value) not in self._variables:
            if id(value) not in self._snapshot.uses:  # Not in the snapshot, so print it inline.
                return self._data(value, use)
            stem = use.name.rpartition(".")[2]
            variable = f"{stem if stem.isidentifier() else 'function'}_{len(self._variables)}"
            self._variables[id(value)] = variable
            self._unfinished.add(id(value))
            if is_function:
                self._function(value, variable, use)
            else:
                self._add(f"{variable} = {self._data(value, use)}")
            self._unfinished.remove(id(value))
        return self._variables[id(value)]

    def _add(self, text: str) -> None:
        self.statements += ast.parse(text).body

    def _call(
        self, function: str, use: NameUse, args: Iterable[Any], kwargs: Mapping[str, Any] = {}
    ) -> str:
        passed = [self.expression(value, use) for value in args]
        passed += [f"**{self._data(dict(kwargs), use)}"] if kwargs else []
        self.module(function.partition(".")[0], use)
        return f"{function}({', '.join(passed)})"

    def _scalar(self, value: Any, use: NameUse) -> str:
        if type(value) is complex:
            return self._call("builtins.complex", use, [value.real, value.imag])
        if type(value) is range:
            return self._call("builtins.range", use, [value.start, value.stop, value.step])
        if type(value) is float and not math.isfinite(value):
            sign = "-" if math.copysign(1, value) < 0 else ""
            return f"{sign}{self.module('math', use)}.{abs(value)}"
        return "..." if value is ... else repr(value)

    def _data(self, value: Any, use: NameUse) -> str:
        kind, text = type(value), partial(self.expression, use=use)
        if kind in (list, tuple):
            items = "".join(f"{text(item)}, " for item in value)
            return f"[{items}]" if kind is list else f"({items})"
        if kind is dict:
            return f"{{{', '.join(f'{text(key)}: {text(item)}' for key, item in value.items())}}}"
        if kind in (set, frozenset):  # Sorted, so that each run generates the same text.
            items = ", ".join(sorted(map(text, value)))
            return f"{self.module('builtins', use)}.{kind.__name__}([{items}])"
        if kind is slice:
            return self._call("builtins.slice", use, [value.start, value.stop, value.step])
        if kind is SimpleNamespace:
            return self._call("types.SimpleNamespace", use, [], vars(value))
        if kind is partial:
            return self._call("functools.partial", use, [value.func, *value.args], value.keywords)
        if kind.__name__ in ("device", "Size"):
            argument = str(value) if kind.__name__ == "device" else list(value)
            return self._call(f"torch.{kind.__name__}", use, [argument])
        return self._array(value, use)

    def _array(self, value: Any, use: NameUse) -> str:
        if math.prod(value.shape) > MAX_ELEMENTS:
            hint = "pass it as an argument of the kernel"
            raise self.refusal(use, f"has more than {MAX_ELEMENTS:,} elements", hint)
        if type(value).__module__ == "numpy":
            array = self._call("numpy.array", use, [value.ravel().tolist(), value.dtype.name])
            is_scalar = type(value).__name__ != "ndarray"
            return f"{array}[0]" if is_scalar else f"{array}.reshape({value.shape})"
        if not value.is_cpu or str(value.layout) != "torch.strided" or value.is_quantized:
            hint = "keep a dense tensor on the CPU, and convert it inside the function"
            raise self.refusal(use, "is not a dense CPU tensor", hint)
        # `value` is a clone, so its storage has no gaps: this lists every element in memory order.
        elements = self.expression(value.as_strided([value.numel()], [1]).tolist(), use)
        self.module("torch", use)
        tensor = f"torch.tensor({elements}, dtype={value.dtype}, device='cpu')"
        return f"{tensor}.as_strided({tuple(value.shape)}, {value.stride()})"

    def _function(self, function: FunctionType, variable: str, use: NameUse) -> None:
        uses = reversed(list(name_uses(function.__code__)))
        reads = {each.name: each for each in uses if each.kind == "read"}
        node = syntax_of(function, reads)
        if isinstance(node, str):
            raise self.refusal(use, node, "write it as a plain 'def' in a file, and restart Python")
        captured = {name: value_of(function, name) for name in sorted(reads)}
        if isinstance(node, ast.FunctionDef):
            if captured.get(node.name) is function:
                del captured[node.name]
            while node.name in captured:
                node.name += "_"
        passed = [f"{name}={self.expression(v, reads[name])}" for name, v in captured.items()]
        (define,) = ast.parse(f"def define({', '.join(captured)}): ...").body
        assert isinstance(define, ast.FunctionDef)
        if isinstance(node, ast.Lambda):
            define.body = [ast.Return(node)]
        else:
            define.body = [node, ast.Return(ast.Name(node.name))]
        self.statements.append(define)
        self._add(f"{variable} = define({', '.join(passed)})")
        defaults = {name: getattr(function, name) for name in ("__defaults__", "__kwdefaults__")}
        for name, value in {**{n: v for n, v in defaults.items() if v}, **vars(function)}.items():
            self._add(f"{variable}.{name} = {self.expression(value, use)}")
