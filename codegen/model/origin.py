"""The kinds of model and trace that operators can be selected from."""

from enum import Enum


class Origin(Enum):
    """The kind of a model or trace. It determines which runtime the operator names belong to."""

    PROGRAM = "an ExecuTorch program"
    LITE_MODEL = "a model for PyTorch's lite interpreter"
    EXPORTED_GRAPH = "a graph from torch.export"
    TRACE = "a trace of PyTorch"
