from setuptools import setup

import codegen

operators = codegen.setup_arguments(
    "acme._C",
    ops=["ops.yaml"],
    sources=["scale.cpp"],
    stable=True,
    calls=["aten::contiguous", "aten::new_empty"],
)
setup(name="acme", version="1.0", packages=["acme"], **operators)
