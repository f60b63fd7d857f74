"""Damaged input gives a result or a clean error."""

from tests.support.commands import schema_folder
from tests.support.environment import ROOT, SAMPLE
from tests.support.mutation import check_all, mutated

LISTS = [
    b"- aten::add\n- torch.ops.aten.relu.default\n",
    b"aten::add.Tensor, t # why\nset(['view'])",
    b"{'aten::add': 3, 'aten::t': 1}",
    b"root_operators: [t]\ntraced_operators: {view: 2}\ncustom_classes: [a]\n",
    b"operators:\n  aten::add: {is_root_operator: true, name: 'aten::add', debug_info: [a]}\n"
    b"et_kernel_metadata: {aten::add.out: ['v1/6;0,1']}\ninclude_all_operators: false\n",
]


def test_schemas(tmp_path):
    entries = (SAMPLE / "native" / "native_functions.yaml").read_bytes().split(b"\n\n")[1:]
    path = schema_folder(tmp_path, "") / "native" / "native_functions.yaml"

    def variant(rng):
        start = rng.randrange(len(entries))
        return mutated(rng, b"\n".join(entries[start : start + 3]))

    check_all(path, variant, "generate", "--dry-run", "-s", tmp_path)


def test_kernel_libraries(tmp_path):
    text, path = (ROOT / "tests/golden/executorch/kernels.yaml").read_bytes(), tmp_path / "k.yaml"
    words = ["generate", "--dry-run", "-s", SAMPLE, "--kernels", path]
    check_all(path, lambda rng: mutated(rng, text), *words)


def test_lists(tmp_path):
    path = tmp_path / "ops"
    words = ["ops", path, "-o", tmp_path / "out.yaml"]
    check_all(path, lambda rng: mutated(rng, rng.choice(LISTS)), *words)
