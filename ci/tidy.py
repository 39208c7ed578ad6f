#!/usr/bin/env python3
"""tidy.py BUILD FILE...: runs clang-tidy once on each of these sources that BUILD can compile.

CMake records how it compiles C. Programs for icpx and nvcc are parsed as their host code, kernels
included, and C that scripts compile as plain C.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMPILED_BY_SCRIPTS = ("test/cpu/loadable.c", "test/tools/sanitized.c")
# Test programs may end by an exception, and mix integers and reals on purpose.
CPP_CHECKS = ("--checks=-bugprone-exception-escape,-bugprone-throwing-static-initialization,"
              "-bugprone-integer-division")


def setting(build: Path, name: str) -> Path:
    found = re.search(rf"^{name}:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return Path(found[1] if found else "absent")


def unrecorded_flags(file: Path, build: Path) -> list[str] | None:
    """None if this build lacks what the file needs."""
    common = ["-w", f"-I{ROOT}", "-idirafter", f"{ROOT}/include"]
    sycl = setting(build, "US_DPCPP_DIR") / "include"
    cuda = setting(build, "US_CUDA_INCLUDE_DIR")
    if file.suffix == ".cpp" and sycl.exists():
        return [CPP_CHECKS, "--", "-std=c++20", f"-isystem{sycl}/sycl/stl_wrappers",
                f"-isystem{sycl}", *common]
    if file.suffix == ".cu" and cuda.exists():
        return [CPP_CHECKS, "--", "-xcuda", "--cuda-host-only", "-nocudalib",
                f"-isystem{cuda}/cccl",
                f"--cuda-path={cuda.parent}", *common]
    if str(file.relative_to(ROOT)) in COMPILED_BY_SCRIPTS:
        return ["--", *common]
    return None


def tidy(arguments: list[str]) -> bool:
    done = subprocess.run(["clang-tidy-22", "--quiet", *arguments], text=True, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        print(done.stdout, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1])
    # A file that is part of many programs has many commands, and clang-tidy would run them all.
    recorded = {Path(entry["file"]).resolve(): entry
                for entry in json.loads((build / "compile_commands.json").read_text())}
    files = [Path(name).resolve() for name in sys.argv[2:]]
    files.sort(key=lambda file: file.suffix == ".c")  # the slow ones first
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(recorded.values())))
        flags = {file: ["-p", folder] if file in recorded else unrecorded_flags(file, build)
                 for file in files}
        runs = [[str(file), *own] for file, own in flags.items() if own]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(tidy, runs))
    left_out = [str(file.relative_to(ROOT)) for file, own in flags.items() if not own]
    print(f"clang-tidy: {len(results)} files, {results.count(False)} with findings")
    if left_out:
        print("Not in this build:", *left_out)
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
