"""Holds the user's C++ for one run, so that each folder is walked and each file is read once."""

from functools import cached_property

from codegen.diagnostics import Report
from codegen.kernel_sources.definitions import DefinitionFinder
from codegen.kernel_sources.tree import SourceTree
from codegen.model.kernel_sources import SourceSettings


class SourceIndex:
    """The files of `--kernel-sources`, KERNEL_TARGETS and `--sources`, read when first needed."""

    def __init__(self, settings: SourceSettings) -> None:
        self.settings = settings
        self.folder_diagnostics = Report()  # About missing folders and unused exclusions.
        self.tree = SourceTree(
            settings.folders, self.folder_diagnostics, settings.excluded, settings.targets
        )
        self.listed = list(dict.fromkeys(map(self.tree.file, settings.listed)))  # `--sources`
        self.sources = list(dict.fromkeys([*self.tree.sources, *self.listed]))

    @cached_property
    def finder(self) -> DefinitionFinder:
        return DefinitionFinder(self.sources, self.tree.c_files)
