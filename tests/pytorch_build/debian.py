"""Gets PyTorch's source and its dependencies from Debian, without installing anything."""

import os
import platform
import re
import sys

from tests.pytorch_build.steps import run

SOURCE_SUITE, SOURCE_VERSION = "trixie", "2.6.0+dfsg-7"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# Libraries that we link come from the machine's own release where that is new enough.
OWN_PACKAGES = """libeigen3-dev libfp16-dev libfxdiv-dev libpsimd-dev libpthreadpool-dev
    libpthreadpool0 nlohmann-json3-dev libgtest-dev""".split()  # noqa: SIM905
NEWER_PACKAGES = ["libcpuinfo-dev", "libcpuinfo0", "libflatbuffers-dev", "libfmt-dev"]
HEADER_ONLY_FMT = """
add_library(fmt-header-only INTERFACE)
add_library(fmt::fmt-header-only ALIAS fmt-header-only)
target_compile_definitions(fmt-header-only INTERFACE FMT_HEADER_ONLY=1)
target_include_directories(fmt-header-only SYSTEM INTERFACE "${CMAKE_CURRENT_LIST_DIR}/include")
"""


def download(folder):
    """Fills a folder with the archives. apt keeps its settings, but gets lists of its own."""
    if folder.exists():
        return
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    sources = run("apt-get", "indextargets", "--no-release-info", "--format=$(RELEASE) $(REPO_URI)")
    mirror = dict(line.split() for line in sources.splitlines()).get(release)
    if not mirror or not os.path.exists(KEYRING):
        sys.exit("This check needs Debian, with its own release among apt's sources.")
    partial = folder.with_suffix(".partial")
    for name in ("lists/partial", "cache", "parts"):
        (partial / name).mkdir(parents=True, exist_ok=True)
    lines = {("deb", release), ("deb", SOURCE_SUITE), ("deb-src", SOURCE_SUITE)}
    (partial / "sources.list").write_text(
        "".join(f"{kind} [signed-by={KEYRING}] {mirror} {suite} main\n" for kind, suite in lines)
    )
    folders = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "parts"}
    folders |= {"State::Lists": "lists", "Cache": "cache"}
    apt = ["apt-get", "-qq", *(f"-oDir::{key}={partial / name}" for key, name in folders.items())]
    run(*apt, "update", "--error-on=any")
    run(*apt, "source", "--download-only", f"pytorch={SOURCE_VERSION}", cwd=partial)
    own = [f"{name}/{release}" for name in OWN_PACKAGES]
    run(*apt, "download", *own, *(f"{name}/{SOURCE_SUITE}" for name in NEWER_PACKAGES), cwd=partial)
    partial.rename(folder)


def unpack(downloads, source, root):
    """Unpacks the source, without Debian's patches, and the packages into `root`."""
    source.mkdir(parents=True)
    run("tar", "-xf", *downloads.glob("*.orig.tar.*"), "--strip-components=1", "-C", source)
    run("tar", "-xf", *downloads.glob("*.debian.tar.*"), "-C", source)
    for package in downloads.glob("*.deb"):
        run("dpkg-deb", "--extract", package, root)
    _fill_third_party(source, root / "usr" / "include")
    _accept_flatbuffers(source, root / "usr" / "include")
    dependencies = source / "cmake" / "Dependencies.cmake"  # It names one header by its full path.
    text = dependencies.read_text().replace("/usr/include/fp16.h", f"{root}/usr/include/fp16.h")
    dependencies.write_text(text)


def _fill_third_party(source, include):
    """Debian leaves PyTorch's submodules out."""
    third_party = source / "third_party"
    links = {
        "pocketfft": source / "debian" / "pocketfft",
        "kineto": source / "debian" / "kineto",
        "eigen": include / "eigen3",
        **{f"{n}/include/{n}": include / n for n in ("flatbuffers", "fmt", "nlohmann")},
    }
    for name, target in links.items():
        (third_party / name).parent.mkdir(parents=True, exist_ok=True)
        (third_party / name).symlink_to(target)
    for unused in ("cpp-httplib", "opentelemetry-cpp/api/include"):
        (third_party / unused).mkdir(parents=True)
    (third_party / "fmt" / "CMakeLists.txt").write_text(HEADER_ONLY_FMT)


def _accept_flatbuffers(source, include):
    """A generated header asserts the exact version of flatbuffers that made it."""
    base = (include / "flatbuffers" / "base.h").read_text()
    version = dict(re.findall(r"#define (FLATBUFFERS_VERSION_\w+) (\d+)", base))
    header = source / "torch/csrc/jit/serialization/mobile_bytecode_generated.h"
    asserted = re.compile(r"(FLATBUFFERS_VERSION_\w+) == \d+")
    header.write_text(asserted.sub(lambda m: f"{m[1]} == {version[m[1]]}", header.read_text()))
