"""Renders the templates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol

from jinja2 import Environment, FunctionLoader, StrictUndefined

from codegen.resources import data_folder


class Renderable(Protocol):
    """A file's name, its template and its context. Without one, the template is copied."""

    @property
    def name(self) -> str: ...
    @property
    def template(self) -> str: ...
    @property
    def context(self) -> Mapping[str, object] | None: ...


class _Environment(Environment):
    # Rows have named fields, so `row.name` need not fall back on `row["name"]`, which is slow.
    getattr = staticmethod(getattr)  # type: ignore[assignment]


class Renderer:
    def __init__(self) -> None:
        self.templates_read: set[Path] = set()
        self._modules: dict[str, object] = {}
        self._environment = _Environment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,  # Each template runs a few times, so the optimiser costs more.
        )

    def render(self, files: Iterable[Renderable]) -> dict[str, str]:
        """Returns the text of each file, by its name."""
        return {
            file.name: self._source(file.template)
            if file.context is None
            else self._environment.get_template(file.template).render(file.context)
            for file in files
        }

    def call_macro(self, file: Renderable, macro: str, *arguments: object) -> str:
        """Returns what one macro of a file's template prints."""
        if file.name not in self._modules:
            template = self._environment.get_template(file.template)
            self._modules[file.name] = template.make_module(dict(file.context or {}))
        return str(getattr(self._modules[file.name], macro)(*arguments))

    def _source(self, name: str) -> str:
        path = data_folder("templates") / name
        self.templates_read.add(path)
        return path.read_text(encoding="utf-8")
