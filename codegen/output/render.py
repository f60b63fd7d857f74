"""Renders the templates."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol
from zlib import crc32

import jinja2

from codegen.resources import data_folder

_SYNTAX: dict[str, Any] = {
    "trim_blocks": True,
    "lstrip_blocks": True,
    "keep_trailing_newline": True,
}


class Renderable(Protocol):
    """A file's name, template and context. Without a context, the template is copied."""

    @property
    def name(self) -> str: ...
    @property
    def template(self) -> str: ...
    @property
    def context(self) -> Mapping[str, object] | None: ...


class _Environment(jinja2.Environment):
    # Replaces jinja's slow lookup of `x.name`, whose fallback to `x["name"]` no template needs.
    getattr = staticmethod(getattr)  # type: ignore[assignment]


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Caches compiled templates in a per-user temporary folder, until their source changes."""

    def __init__(self) -> None:
        settings = crc32(f"{jinja2.__version__} {_SYNTAX}".encode())
        super().__init__(pattern=f"aten-codegen-{settings:x}-%s")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


class Renderer:
    """Renders files from the templates, and records which templates it read."""

    def __init__(self) -> None:
        self.templates_read: set[Path] = set()
        self._modules: dict[str, object] = {}
        self._environment = _Environment(
            loader=jinja2.FunctionLoader(self._source),
            undefined=jinja2.StrictUndefined,
            optimized=False,  # Each template runs only a few times, so optimising does not pay.
            **_SYNTAX,
        )
        with suppress(OSError, RuntimeError):  # Run uncached if no temporary folder is usable.
            self._environment.bytecode_cache = _CompiledTemplates()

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
