"""Runs a link command, leaving out the shrunk kernel registry if the kernels may not all fit.

usage: link_launcher.py FOLDER nm=PATH SEVERITY COMMAND...

RuntimeTargets.cmake sizes ExecuTorch's registry for the kernels that it knows of. Only COMMAND
shows whether other linked code registers more. FOLDER has the header with the registry's size, and
lists of the objects and libraries whose kernels were counted for it.
"""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from codegen.targets.executorch.cmake.link_command import inputs_of, may_contain, words_of


def _registers_kernels(path: Path, nm: str) -> bool:
    if not may_contain(path, b"register_kernel"):
        return False
    if not Path(nm).is_file():
        return True
    # The name may come from debug information alone, so ask `nm` for the undefined symbols.
    flags = ["-D"] if ".so" in path.suffixes else []
    result = subprocess.run([nm, "-u", *flags, path], capture_output=True, check=False)
    return bool(result.returncode or result.stderr) or b"register_kernel" in result.stdout


def _listed(folder: Path, name: str) -> set[Path]:
    """Returns the paths that CMake wrote to `name`.txt, for all build configurations."""
    texts = (file.read_text(encoding="utf-8") for file in folder.glob(f"link*/{name}.txt"))
    return {Path(line).resolve() for text in texts for line in text.splitlines() if line}


def _repeated_registrations(folder: Path, others: Sequence[Path]) -> Iterator[str]:
    for wrappers in sorted(_listed(folder, "wrappers")):
        text = wrappers.read_text(encoding="utf-8")
        names = re.findall(r'Kernel\("([^"]+)", wrappers::', text)
        for name in names if "RegisterKernels.h" not in text else ():
            for other in (path for path in others if may_contain(path, name.encode() + b"\0")):
                yield f"{other} registers '{name}' too, aborting the app; name it under PROVIDED"


def main(folder: Path, nm: str, severity: str, command: list[str]) -> int:
    words, accounted = words_of(command), _listed(folder, "accounted")
    linked = dict.fromkeys([*inputs_of(words), *sorted(_listed(folder, "members"))])
    candidates = (path for path in linked if path not in accounted and path.is_file())
    others = [path for path in candidates if _registers_kernels(path, nm)]
    problems = list(_repeated_registrations(folder, others))
    for problem in problems:
        print(f"aten-codegen: {severity}: {problem}", file=sys.stderr)
    if problems and severity == "error":
        return 1
    header = folder / "executorch/runtime/kernel/selected_max_kernel_num.h"
    provided = re.search(r"PROVIDED_FILES (\d+)", header.read_text(encoding="utf-8"))
    if provided and len(others) > int(provided[1]):
        why = f"other code registers kernels: {', '.join(map(str, others))}"
        shrunk_registry = _listed(folder, "registry")
        if not shrunk_registry:
            hint = "give its kernel file to PROVIDED, or leave out RUNTIME_TARGETS"
            print(f"aten-codegen: error: {why}; {hint}", file=sys.stderr)
            return 1
        print(f"aten-codegen: the registry keeps its default size, as {why}")
        command = [word for word in words if Path(word).resolve() not in shrunk_registry]
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2][3:], sys.argv[3], sys.argv[4:]))
