import sys

from tests.support.commands import contents, run
from tests.support.environment import ROOT


def test_the_runtime_data_is_what_its_script_makes(tmp_path):
    folder = ROOT / "yaml" / "runtime"
    run(sys.executable, folder / "rebuild.py", tmp_path)
    made = contents(tmp_path)
    assert made and made == {name: (folder / name).read_bytes() for name in made}
