from setuptools import setup

import codegen

setup(
    name="acme",
    version="1.0",
    packages=["acme"],
    **codegen.setup_arguments("acme._C", ops=["ops.yaml"], sources=["scale.cpp"]),
)
