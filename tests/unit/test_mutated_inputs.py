"""Damaged input gives a result or a clean error."""

from tests.support.commands import schema_folder
from tests.support.environment import ROOT, SAMPLE
from tests.support.mutation import check_all, mutated
from tests.unit.selection.test_lists import EXACT_SHAPES, SHAPES, WITH_A_NOTE
from tests.unit.selection.test_paths import GRAPH, PROGRAM, archive, as_array, bundled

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
    words = ["ops", "-s", SAMPLE, path, "-o", tmp_path / "out.yaml"]
    check_all(path, lambda rng: mutated(rng, rng.choice(LISTS)), *words)


def test_other_shapes(tmp_path):
    texts = [
        text.encode() for each in (SHAPES, WITH_A_NOTE, EXACT_SHAPES) for text in each.values()
    ]
    words = ["ops", "-s", SAMPLE, tmp_path / "ops", "-o", tmp_path / "out.yaml"]
    check_all(tmp_path / "ops", lambda rng: mutated(rng, rng.choice(texts)), *words)


def test_programs_inside_other_files(tmp_path):
    pt2 = archive(
        tmp_path / "m.pt2", {"m/data/executorch/a.pte": PROGRAM, "m/models/m.json": GRAPH}
    )
    forms = [bundled(PROGRAM), f"m[] = {{{as_array(PROGRAM)}}};".encode(), pt2.read_bytes()]
    words = ["ops", "-s", SAMPLE, tmp_path / "m", "-o", tmp_path / "out.yaml"]
    check_all(tmp_path / "m", lambda rng: mutated(rng, rng.choice(forms), keep_length=True), *words)
