from setuptools import setup

import codegen

setup(
    name="acme",
    version="1.0",
    **codegen.setup_arguments("acme", ops=["ops.yaml"], sources=["scale.cpp"]),
)
