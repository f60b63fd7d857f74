from hypothesis import settings

from tests.support.environment import put_venv_on_path

put_venv_on_path()
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
