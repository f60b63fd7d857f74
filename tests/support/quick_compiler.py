"""Takes g++'s arguments, and builds the same code in less time. quick/g++ runs this file.

- A source that includes torch's or ExecuTorch's usual headers gets them precompiled.
- A source for torch is compiled without optimisation or OpenMP, and by clang++ if that is
  installed. clang's precompiled headers hold template instantiations, and g++'s do not.
- lld links with libtorch if it is installed.

A precompiled header hides a missing #include. So each kind of generated file also has a test that
names a real compiler, as does any test of the optimiser, of threads or of the order of headers.
"""

import fcntl
import os
import re
import shutil
import sys
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / "build" / "test-cache"
EXECUTORCH_HEADERS = """
#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>
"""
ATEN_HEADERS = """
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/Resize.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/csrc/jit/runtime/operator.h>
#include <torch/library.h>
"""
TORCH_2_10 = "#define TORCH_TARGET_VERSION (0x020a000000000000ULL)"
STABLE_HEADERS = f"""
{TORCH_2_10}
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/stableivalue_conversions.h>
#include <torch/csrc/stable/tensor.h>
"""
# They come last and so win, which lets all builds for torch share one precompiled header.
TORCH_OVERRIDES = ["-O0", "-g0", "-fPIC", "-fno-openmp", "-fno-math-errno", "-fno-trapping-math"]
# The flags that a header must be precompiled with.
HEADER_FLAG = re.compile(r"-(std=|O|m|fPIC|fsanitize|fno-|DC10_|DET_)")
# A command with one of these flags runs as it is.
UNSUPPORTED_FLAG = re.compile(r"-(E$|x$|g$|flto|fvisibility|DNDEBUG|Winvalid-pch)")


def texts_with_headers(source, folders, seen):
    """Returns the texts of a source and of the headers in `folders` that it includes."""
    if source in seen:
        return []
    seen.add(source)
    texts = [source.read_text()]
    for name in re.findall(r'^\s*#include ["<](.*?)[">]', texts[0], re.MULTILINE):
        for header in (folder / name for folder in (source.parent, *folders)):
            if header.is_file():
                texts += texts_with_headers(header.resolve(), folders, seen)
    return texts


def precompiled(compiler, text, flags):
    """Returns a header with `text`, beside which is its precompiled form."""
    program = os.stat(shutil.which(compiler))
    key = program.st_mtime, text, flags, [os.stat(f).st_mtime for f in flags if os.path.isdir(f)]
    header = CACHE / f"{sha256(repr(key).encode()).hexdigest()[:24]}.h"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{header}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(f"{header}.gch"):
            header.write_text(text)
            os.utime(header, (1e9, 1e9))  # Or a build would take it for a file edited just now.
            words = [compiler, *flags, "-w", "-x", "c++-header", header, "-o", f"{header}.partial"]
            if compiler == "clang++":
                words.append("-fpch-instantiate-templates")
            if status := os.spawnvp(os.P_WAIT, compiler, words):
                sys.exit(status)
            os.rename(f"{header}.partial", f"{header}.gch")
    return str(header)


def quick_command(words):
    """Returns the command to run in place of `g++ WORDS`."""
    sources = [Path(word) for word in words if word.endswith((".cpp", ".cc", ".cxx"))]
    if "-c" not in words and shutil.which("ld.lld") and any("torch_cpu" in word for word in words):
        words = [*words, "-fuse-ld=lld"]
    if len(sources) != 1 or any(map(UNSUPPORTED_FLAG.match, words)):
        return ["g++", *words]

    folders = [Path(word.removeprefix("-I")) for word in words]
    folders = [folder for folder in folders if folder.is_dir()]
    of_wheels = [folder for folder in folders if "torch/include" in str(folder)]
    own = [folder for folder in folders if folder not in of_wheels]
    forced = [name for flag, name in pairwise(words) if flag == "-include"]
    sources += [folder / name for name in forced for folder in own if (folder / name).is_file()]
    text = "".join(text for source in sources for text in texts_with_headers(source, own, set()))
    flags = list(filter(HEADER_FLAG.match, words))

    if re.search(r"#include <executorch/(?!runtime/kernel/selected_)", text):
        flags += [word for folder in of_wheels for word in ("-I", str(folder))]
        return ["g++", "-include", precompiled("g++", EXECUTORCH_HEADERS, flags), *words]
    if TORCH_2_10 in text:
        headers = STABLE_HEADERS
    elif re.search(r"#include <(ATen/|torch/library|torch/csrc/jit/)", text):
        headers = ATEN_HEADERS
    else:
        return ["g++", *words]
    compiler = "clang++" if shutil.which("clang++") else "g++"
    standard = [flag for flag in flags if flag.startswith("-std=")][-1:]
    overrides = [*(flag.replace("gnu++", "c++") for flag in standard), *TORCH_OVERRIDES]
    header = precompiled(compiler, headers, [*overrides, "-isystem", str(min(of_wheels))])
    return [compiler, "-include", header, *words, *overrides]


if __name__ == "__main__":
    command = quick_command(sys.argv[1:])
    os.execvp(command[0], command)
