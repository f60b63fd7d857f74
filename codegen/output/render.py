"""Renders the templates."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined

from codegen.resources import data_folder


class Renderer:
    def __init__(self) -> None:
        self.files_read: list[Path] = []
        self._folder = data_folder("templates")
        self._environment = Environment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,  # Each template runs a few times, so the optimiser costs more.
        )

    def render(self, template: str, context: Mapping[str, object] | None) -> str:
        """Without a context, the file is taken as it is."""
        if context is None:
            return self._source(template)
        return self._environment.get_template(template).render(context)

    def _source(self, name: str) -> str:
        self.files_read.append(self._folder / name)
        return self.files_read[-1].read_text(encoding="utf-8")
