"""Renders the templates."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from types import CodeType
from typing import Any, Protocol

from codegen.output.template_syntax import to_python
from codegen.resources import data_folder


class Renderable(Protocol):
    """A file's name, template and context. If `context` is None, the template is just copied."""

    @property
    def name(self) -> str: ...
    @property
    def template(self) -> str: ...
    @property
    def context(self) -> Mapping[str, object] | None: ...


class Renderer:
    """Renders files from the templates, and records which templates it read."""

    def __init__(self) -> None:
        self.templates_read: set[Path] = set()
        self._compiled: dict[str, CodeType] = {}
        self._macros: dict[str, dict[str, Any]] = {}  # Of each file that has been rendered.

    def render(self, files: Iterable[Renderable]) -> dict[str, str]:
        """Returns the text of each file, by its name."""
        return {file.name: self._text(file) for file in files}

    def call_macro(self, file: Renderable, macro: str, *arguments: object) -> str:
        """Returns what one macro of a file's template prints."""
        if file.name not in self._macros:
            self._text(file)
        return str(self._macros[file.name][macro](*arguments))

    def _text(self, file: Renderable) -> str:
        if file.context is None:
            return self._source(file.template)
        if file.template not in self._compiled:
            python = to_python(file.template, self._source)
            self._compiled[file.template] = compile(python, f"<{file.template}>", "exec")
        variables: dict[str, Any] = dict(file.context)
        exec(self._compiled[file.template], variables)
        text, names = variables["render"]()
        assert names.keys().isdisjoint(file.context), f"{file.template} hides one of its variables"
        self._macros[file.name] = {name: each for name, each in names.items() if callable(each)}
        return str(text)

    def _source(self, name: str) -> str:
        path = data_folder("templates") / name
        self.templates_read.add(path)
        return path.read_text(encoding="utf-8")
