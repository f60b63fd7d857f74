import os

import pytest
from hypothesis import settings

from tests.support.environment import put_venv_on_path, speed_up_subprocesses

put_venv_on_path()
speed_up_subprocesses()
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Runs the short files of tests/unit last, so that the workers finish together."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/unit/"))


@pytest.fixture(scope="session", autouse=True)
def no_plugins_in_nested_runs():
    """Some tests start pytest again, which would import the plugins of every installed package."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


@pytest.fixture
def real_compiler(monkeypatch):
    """Makes `load`, setuptools and CMake run g++ itself, in place of the quick compiler."""
    monkeypatch.setenv("CXX", "g++")
