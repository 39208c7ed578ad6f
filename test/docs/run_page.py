#!/usr/bin/env python3
"""Runs the commands of a Markdown page in order, in one shell, as a reader would.

The shell starts in a scratch copy of the repository. There `build` is the given build, `understudy`
is on the PATH, and the reader's program `./app`, or `app.c`, is the stencil example.

  ```sh                    must succeed
  ```console               `$ command`, then its whole output, in which `...` matches anything. It
                           must succeed unless that output has an error of Understudy's.
  ```cpp halo.cpp          is saved under that name
  ```sh not run: REASON    is left out; check_pages.py still checks the names in it
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import markdown

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77


@dataclass(frozen=True)
class Step:
    place: str
    command: str
    shown: str | None


def steps_of(page: Path) -> list[Step]:
    steps = []
    for block in markdown.blocks(page):
        if block.is_run:
            steps += [Step(block.place, *command) for command in block.commands()]
        elif block.note and not block.has_commands:
            save = f"printf %s {shlex.quote(block.text)} >{shlex.quote(block.note)}\n"
            steps.append(Step(block.place, save, None))
    return steps


def lay_out(folder: Path, build: Path) -> None:
    shutil.copytree(ROOT, folder, ignore=lambda parent, names: [
        name for name in names if parent == str(ROOT) and (
            name.startswith((".", "build")) or (ROOT / name / "CMakeCache.txt").exists())])
    (folder / "build").symlink_to(build)
    shutil.copy(build / "bin/stencil", folder / "app")
    kernels = f'#define US_KERNEL_DIR "{build}/examples"\n'
    (folder / "app.c").write_text(kernels + (ROOT / "examples/stencil.c").read_text())


def script_of(steps: list[Step], results: Path) -> str:
    """Step N leaves its output in N.out, and its status in N.status unless it ends the shell."""
    script = "set -o pipefail\n"
    for number, step in enumerate(steps):
        result = shlex.quote(str(results / str(number)))
        script += f"set {'-e' if step.shown is None else '+e'}\n"
        script += f"{{ {step.command}}} >{result}.out 2>&1; echo $? >{result}.status\n"
    return script


def matches(shown: str, output: str) -> bool:
    parts = re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE)
    return bool(re.fullmatch(".*?".join(map(re.escape, parts)), output, re.DOTALL))


def fault_of(step: Step, result: Path) -> str | None:
    # Reports abbreviate paths below the working folder, and the build is of the original.
    output = result.with_suffix(".out").read_text(errors="replace").replace(f"{ROOT}/", "")
    status = result.with_suffix(".status")
    failed = not status.exists() or status.read_text() != "0\n"
    if step.shown is not None and not matches(step.shown, output):
        return f"printed something else:\n{output}"
    if failed != ("understudy: error: " in (step.shown or "")):
        return f"{'failed' if failed else 'did not fail'}:\n{output}"
    return None


def run(steps: list[Step], build: Path) -> bool:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        lay_out(scratch / "understudy", build)
        environment = {key: value for key, value in os.environ.items()
                       if not key.startswith(("UNDERSTUDY_", "XDG_"))}
        environment |= {"HOME": name, "PATH": f"{build}/bin:{os.environ['PATH']}"}
        subprocess.run(["bash", "-c", script_of(steps, scratch)], cwd=scratch / "understudy",
                       env=environment, stdin=subprocess.DEVNULL, check=False)
        for number, step in enumerate(steps):
            if not (scratch / f"{number}.out").exists():
                print(f"{step.place}: the shell ended before\n{step.command}")
                return False
            if fault := fault_of(step, scratch / str(number)):
                print(f"{step.place}:\n{step.command}{fault}")
                return False
    print(f"{len(steps)} steps are as shown")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path)
    parser.add_argument("build", type=Path)
    parser.add_argument("lacking", nargs="*", help="a command with this text skips the rest")
    arguments = parser.parse_args()

    steps = steps_of(arguments.page)
    for number, step in enumerate(steps):
        if lacking := [text for text in arguments.lacking if text in step.command]:
            print(f"{step.place}: this build has no {lacking[0]}")
            return SKIPPED if run(steps[:number], arguments.build.resolve()) else 1
    return 0 if steps and run(steps, arguments.build.resolve()) else 1


if __name__ == "__main__":
    sys.exit(main())
