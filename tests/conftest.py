import os

from hypothesis import settings

from tests.support.environment import put_venv_on_path

put_venv_on_path()
# setuptools would take Python's own -g, which is slow with torch's headers.
os.environ.setdefault("CFLAGS", "-g0")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
