"""Renders the templates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from codegen.resources import data_folder

# A file's name, its template, and its context. Without one, the template is taken as it is.
Job = tuple[str, str, Mapping[str, object] | None]


class Rendered(NamedTuple):
    texts: dict[str, str]
    templates: list[Path]


class Renderer:
    def __init__(self) -> None:
        from jinja2 import Environment, FunctionLoader, StrictUndefined

        self._read: list[Path] = []
        self._environment = Environment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,  # Each template runs a few times, so the optimiser costs more.
        )

    def prepare(self, target: str) -> None:
        """Compiles a target's templates before they are needed."""
        for path in sorted((data_folder("templates") / target).glob("*.j2")):
            self._environment.get_template(f"{target}/{path.name}")

    def render(self, jobs: Iterable[Job]) -> Rendered:
        texts = {
            name: self._source(template)
            if context is None
            else self._environment.get_template(template).render(context)
            for name, template, context in jobs
        }
        return Rendered(texts, sorted(self._read))

    def _source(self, name: str) -> str:
        self._read.append(data_folder("templates") / name)
        return self._read[-1].read_text(encoding="utf-8")
