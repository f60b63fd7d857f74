"""The tool that made a model or trace."""

from enum import Enum


class Origin(Enum):
    """The kind of a model or trace, which tells the runtime that its operators are for."""

    PROGRAM = "an ExecuTorch program"
    LITE_MODEL = "a model for PyTorch's lite interpreter"
    EXPORTED_GRAPH = "a graph from torch.export"
    TRACE = "a trace of PyTorch"
