"""The `generate` command."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from codegen.cli import cmake_package, process, running
from codegen.cli.flags import add_input_flags, options_from, output_path
from codegen.diagnostics import Position, Report
from codegen.targets.registry import open_target, targets

DESCRIPTION = "Generate C++ unboxing wrappers and operator registrations."


def add_flags(parser: ArgumentParser) -> None:
    add_input_flags(parser)
    parser.add_argument(
        "--tracing-based",
        action="store_true",
        help="in PyTorch's own build: TRACING_BASED is on, so the allowlist must be a selector",
    )
    output = parser.add_argument_group("output")
    add_path = partial(output.add_argument, type=output_path, metavar="FILE")
    add_path(
        "-d",
        "--install-dir",
        metavar="DIR",
        help="the output folder (default: build/aten/src/ATen for lightweight, "
        "else build/generated)",
    )
    add_path(
        "-o",
        "--output-dependencies",
        help="also write a CMake file that lists the outputs, in a variable named after FILE",
    )
    add_path("--depfile", help="also write a Make rule that names every input")
    add_path("--stamp", help="touch this file after each run, and make it the depfile's target")
    output.add_argument("--format", action="store_true", help="run clang-format over the C++")
    # CMake's dry run passes two paths: a file for the target's settings, and the default for -d.
    output.add_argument("--cmake-settings", nargs=2, type=output_path, help=SUPPRESS)
    output.add_argument("--cmake-later-selection", nargs="*", help=SUPPRESS)
    mode = output.add_mutually_exclusive_group()
    mode.add_argument(
        "--dry-run", action="store_true", help="write no C++, only the -o file and the depfile"
    )
    mode.add_argument(
        "--check", action="store_true", help="write nothing, and fail if the folder is out of date"
    )


def _is_called_by_pytorch(arguments: Namespace) -> bool:
    """Whether PyTorch's CMake started this run, and so passed SELECTED_OP_LIST as the allowlist."""
    listing = arguments.output_dependencies
    has_pytorchs_name = listing is not None and listing.name == "generated_unboxing_sources.cmake"
    return bool(arguments.allowlist_files) and (has_pytorchs_name or arguments.tracing_based)


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.compare import stored
    from codegen.output.build_files import cmake_list, cmake_words, depfile
    from codegen.output.file_manager import FileManager, touch
    from codegen.output.render import Renderer
    from codegen.planning.planner import read_and_plan

    options = options_from(arguments)
    target = open_target(options, report)
    plan = read_and_plan(target)
    process.never_free(target, plan)
    if _is_called_by_pytorch(arguments):
        from codegen.planning.selected_op_list import check_selected_op_list

        check_selected_op_list(plan, options, arguments.tracing_based, report)
    renderer = Renderer()
    texts = renderer.render(file for file in plan.files if file.data is None)
    templates = sorted(renderer.templates_read)
    if arguments.format and not arguments.dry_run:
        from codegen.output.formatting import formatted, style_file

        texts, templates = formatted(texts), [*templates, style_file()]
    folder, side_files = arguments.install_dir, []
    if arguments.cmake_settings:
        settings = target.cmake_settings(plan.files, arguments.cmake_later_selection)
        answer, default_folder = arguments.cmake_settings
        folder = folder or default_folder / settings.subfolder
        side_files.append((answer, cmake_package.dry_run_answer(settings, folder)))
    folder = folder or targets()[plan.target].default_folder
    manager = FileManager(folder, arguments.dry_run)
    manager.report = report
    for name, text in texts.items():
        manager.write(name, text)
    manager.write(stored.FILE_NAME, stored.encode(plan.capabilities))
    for file in plan.files:
        if file.data is not None:
            manager.write(file.name, file.data)
    if arguments.check:
        changes = manager.pending()
        if manager.has_damaged_manifest():
            message = "this manifest is damaged, so stale files cannot be found"
            report.error(message, Position(str(manager.manifest_path)), "generate again")
        for names, problem in ((changes.written, "out of date"), (changes.removed, "left over")):
            for path in (manager.install_dir / name for name in names):
                state = problem if path.exists() else "missing"
                report.error(f"this file is {state}", Position(str(path)))
        return
    if listing := arguments.output_dependencies:
        content = cmake_list(listing.stem, manager.paths)
        if backends := plan.selection.backends:
            content += cmake_words(f"{listing.stem}_backends", backends)
        if precompiled := [file for file in plan.files if file.starts_with_kernel_headers]:
            paths = (manager.install_dir / file.name for file in precompiled)
            content += cmake_list(f"{listing.stem}_precompiled", paths)
        if plan.searched:
            content += cmake_list(f"{listing.stem}_searched", map(Path, plan.searched))
        side_files.append((listing, content))
    searched = [*plan.kernel_sources.searched, *plan.searched]
    if arguments.depfile:
        rule_targets = [arguments.stamp] if arguments.stamp else manager.paths
        inputs = [*map(Path, plan.inputs), *templates]
        rule = depfile(rule_targets, inputs, list(map(Path, searched)))
        side_files.append((arguments.depfile, rule))
    outputs = [*manager.paths, manager.manifest_path, *(path for path, _ in side_files)]
    running.refuse_to_overwrite(outputs, [*plan.inputs, *searched])
    manager.commit(dict(side_files))
    if arguments.stamp and not arguments.dry_run:
        touch(arguments.stamp)
