"""Defines a kernel from the text of its body, and prints its IR."""

import re
import textwrap

from codegen.lang.frontend.builder import Builder
from codegen.lang.frontend.lowering import KernelLowering
from codegen.lang.ir.text import function_text
from codegen.lang.kernel_loader import kernels_in
from tests.support.commands import write

PRELUDE = """\
from typing import Annotated
import codegen
V = Annotated[codegen.Tensor, "float32[n]"]
"""
PARAMETERS = "x: V, a: int, *, out: V"


def source(tmp_path, body, before="", parameters=PARAMETERS):
    """Writes a file with one kernel. A tensor's type may be abbreviated, as `x: "float32[n]"`."""
    parameters = re.sub(r': (".*?")', r": Annotated[codegen.Tensor, \1]", parameters)
    head = f'@codegen.kernel("acme::k")\ndef k({parameters}):\n'
    body = textwrap.indent(textwrap.dedent(body), "    ")
    return write(tmp_path / "k.py", f"{PRELUDE}{before}{head}{body}\n")


def kernel(*text, **options):
    return kernels_in(str(source(*text, **options)))[0][0]


def lowered(defined):
    """Returns a kernel's IR before any pass."""
    (kinds,) = defined.bodies
    return KernelLowering(defined.declaration, kinds, Builder({})).lowered()


def body_text(function):
    """Returns the IR's text, without the signature and the messages of checks."""
    body = function_text("", function).split("\n", 1)[1]
    return textwrap.dedent(re.sub(r", ['\"].*", "", body))
