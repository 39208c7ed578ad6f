#!/usr/bin/env python3
"""Measures how time and memory grow with a program's size, from an empty cache to its results.

Each figure is for the whole process: CPU seconds, which a busy machine disturbs least, and the
peak of resident memory. Needs the targets `product` and `launch_all`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from growth_programs import LOCAL_ELEMENTS, Ptx, Spirv, Writer

ITEMS = 256  # as in launch_all.c
READ_ONLY = 1 << 19  # no kernel writes the array from here on
ENGINES = {
    "quick": ("--backend cpu", "quick"),
    "optimized": ("--backend cpu", "optimized"),
    "simulator": ("--backend sim", "optimized"),
}


@contextmanager
def function(
    out: Writer, name: str = "k", values: int = 1, private: int = 1, is_kernel: bool = True
) -> Iterator[None]:
    out.begin(name, values, private, is_kernel)
    out.compute("a", "add", "id", "p0")
    read(out, "id", 0)
    yield
    out.store("global", "id", "a")
    out.end()


def read(out: Writer, index: str, step: int) -> None:
    out.compute("index", "add", index, READ_ONLY + step)
    out.load("b", "global", "index")


def write(out: Writer, step: int) -> None:
    out.compute("index", "add", "id", step * ITEMS % READ_ONLY)
    out.store("global", "index", "a")


def mix(out: Writer, step: int) -> None:
    out.compute("a", "mul", "a", 2 * step + 3)
    out.compute("a", "xor", "a", "b")


def arithmetic(out: Writer, size: int) -> None:
    with function(out):
        for step in range(size):
            mix(out, step)


def accesses(out: Writer, size: int) -> None:
    with function(out):
        for step in range(size):
            read(out, "id", step)
            mix(out, step)
            write(out, step)


def branches(out: Writer, size: int) -> None:
    with function(out):
        for step in range(size):
            read(out, "id", step)
            with out.when_less("b", "a"):
                mix(out, step)
                write(out, step)


def loops(out: Writer, size: int) -> None:
    with function(out):
        for step in range(size):
            with out.loop("p0"):
                read(out, "count", step)
                mix(out, step)


def barriers(out: Writer, size: int) -> None:
    with function(out):
        for step in range(size // 2):
            out.store("local", "lane", "a")
            out.barrier()
            out.compute("index", "xor", "lane", 1 + step % (LOCAL_ELEMENTS - 1))
            out.load("b", "local", "index")
            mix(out, step)
            out.barrier()


def nesting(out: Writer, size: int) -> None:
    with function(out):
        after = [out.fresh() for _ in range(size)]
        for step, label in enumerate(after):
            read(out, "id", step)
            out.leave_unless_less("b", "a", label)
            mix(out, step)
        for step, label in enumerate(reversed(after)):
            write(out, step)
            out.label(label)


def calls(out: Writer, size: int) -> None:
    for step in range(size):
        with function(out, f"f{step}", is_kernel=False):
            mix(out, step)
    with function(out):
        for step in range(size):
            out.call(f"f{step}", "a")
            out.load("a", "global", "id")


def private_memory(out: Writer, size: int) -> None:
    with function(out, private=size // 4):
        with out.loop(size // 4):
            out.store("private", "count", "a")
            mix(out, 0)
        out.load("a", "private", "b")


def kernels(out: Writer, size: int) -> None:
    for step in range(size):
        with function(out, f"k{step}"):
            mix(out, step)


def arguments(out: Writer, size: int) -> None:
    with function(out, values=size):
        for step in range(size):
            out.compute("b", "add", "b", f"p{step}")
            mix(out, step)


def small(out: Writer, _: int) -> None:
    accesses(out, 10)


def faulty(out: Writer, _: int) -> None:
    with function(out):
        out.store("global", 2 * READ_ONLY, "a")


# The usual size of each.
SHAPES: dict[str, tuple[Callable[[Writer, int], None], int]] = {
    "arithmetic": (arithmetic, 1000),
    "accesses": (accesses, 100),
    "branches": (branches, 100),
    "nesting": (nesting, 10),
    "loops": (loops, 20),
    "barriers": (barriers, 20),
    "calls": (calls, 100),
    "private-bytes": (private_memory, 4096),
    "kernels": (kernels, 20),
    "arguments": (arguments, 100),
    "devices": (small, 6),
    "suppressions": (faulty, 1000),
}
ONLY_SIMULATED = ("devices", "suppressions")


def save(out: Writer, path: Path) -> None:
    if isinstance(out, Ptx):
        path.write_text(out.text())
    else:
        subprocess.run(["spirv-as", "-o", path, "-"], input=out.text(), text=True, check=True)


def write_module(shape: str, size: int, form: str, folder: Path) -> Path:
    out = Ptx() if form == "ptx" else Spirv()
    SHAPES[shape][0](out, size)
    path = folder / f"{shape}-{size}.{form}"
    save(out, path)
    return path


class Run(NamedTuple):
    seconds: float
    mib: float
    checksum: bytes


def measure(build: Path, shape: str, size: int, engine: str, module: Path) -> Run:
    options = ENGINES[engine][0].split()
    if shape == "devices":
        options += ["--devices", str(size)]
    elif shape == "suppressions":
        known = module.with_suffix(".supp")
        known.write_text("".join(f"*:*lib{i}/*.h:*\n" for i in range(size - 1)) + "*:k\n")
        options += ["--suppress", str(known)]
    command = [str(build / "bin/understudy"), "run", "--cache-max-mb", "0", *options, "--"]
    command += [str(build / "bench/launch_all"), str(module)]
    environment = {**os.environ, "UNDERSTUDY_CPU_TIER": ENGINES[engine][1]}
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, env=environment, stdout=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"failed: {' '.join(command)}")
        output.seek(0)
        return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def report(given: argparse.Namespace, shape: str, folder: Path) -> None:
    sizes = [SHAPES[shape][1] * times for times in given.times]
    checksums = set()
    for form in given.formats:
        modules = {size: write_module(shape, size, form, folder) for size in sizes}
        for engine in ["simulator"] if shape in ONLY_SIMULATED else given.engines:
            usual, large = (measure(given.build, shape, n, engine, modules[n]) for n in sizes)
            checksums.add((usual.checksum, large.checksum))
            print(
                f"{shape:13} {sizes[0]:5} to {sizes[1]:<6} {form} {engine:9}",
                f"{usual.seconds:6.2f} to {large.seconds:5.2f} s",
                f"({large.seconds / usual.seconds:4.1f}x)",
                f"{usual.mib:5.0f} to {large.mib:4.0f} MiB ({large.mib / usual.mib:3.1f}x)",
                flush=True,
            )
    if len(checksums) > 1:
        sys.exit(f"the results of {shape} differ between formats or engines")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--times", type=int, nargs=2, default=[1, 10], help="the usual size")
    parser.add_argument("--formats", nargs="+", choices=["spv", "ptx"], default=["spv", "ptx"])
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--keep", type=Path, help="a folder for the modules")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for shape in given.shapes:
            report(given, shape, given.keep or Path(scratch))


if __name__ == "__main__":
    main()
