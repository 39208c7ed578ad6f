#!/usr/bin/env python3
"""Input past each limit of docs/limits.md is refused with its cause, and large kernels within them
give the right results. Takes the build folder."""

import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

from growth import function, measure, save, write_module
from growth_programs import Ptx, Spirv, Writer

BUILD = Path(sys.argv.pop(1))
LAUNCHER = BUILD / "bin/understudy"


def call_tree(depth: int, width: int) -> Callable[[Writer], None]:
    def write(out: Writer) -> None:
        for level in range(depth + 1):
            with function(out, f"f{level}", is_kernel=level == depth):
                for _ in range(width if level else 0):
                    out.call(f"f{level - 1}", "a")

    return write


def private_bytes(size: int) -> Callable[[Writer], None]:
    def write(out: Writer) -> None:
        with function(out, private=size // 4):
            out.store("private", "a", "a")
            out.load("a", "private", "b")

    return write


def arguments(out: Writer) -> None:
    with function(out, values=1023):
        pass


def barriers(out: Writer) -> None:
    with function(out):
        for _ in range(32767):
            out.barrier()


class Limits(unittest.TestCase):
    def setUp(self) -> None:
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "input"

    def assert_refused(self, cause: str, *command: str | Path) -> None:
        done = subprocess.run([LAUNCHER, *command], capture_output=True, text=True)
        self.assertIn(done.returncode, (1, 2), done.stderr)
        self.assertRegex(done.stderr, cause)

    def assert_not_compiled(self, cause: str) -> None:
        self.assert_refused(cause, "compile", "--target", "cpu", self.file, "-o", "/dev/null")

    def test_kernels(self) -> None:
        for write, cause in [
            (call_tree(60, 2), "more than 4000000 instructions"),
            (call_tree(1100, 1), "nest more than 1000 deep"),
            (private_bytes((4 << 20) + 4), "more than 4 MiB of private memory"),
            (private_bytes(1 << 31), "16 MiB"),
            (arguments, "4096 bytes"),
            (barriers, "more than 32766 barriers"),
        ]:
            for out in (Spirv(), Ptx()):
                with self.subTest(cause, format=type(out).__name__):
                    write(out)
                    save(out, self.file)
                    self.assert_not_compiled(cause)

    def test_module_size(self) -> None:
        with self.file.open("wb") as sparse:
            sparse.truncate((1 << 30) + 1)
        self.assert_not_compiled("larger than 1 GiB")

    def test_nested_types(self) -> None:
        out, inner = Spirv(), "%int"
        for _ in range(256):
            inner = out.declare(f"OpTypeStruct {inner}")
        save(out, self.file)
        self.assert_not_compiled("types nest more than 255 deep")

    def test_a_constant_that_doubles_without_taking_room(self) -> None:
        out = Spirv()
        kind = out.declare("OpTypeStruct")
        value = out.declare(f"OpConstantNull {kind}")
        for _ in range(100):
            kind = out.declare(f"OpTypeStruct {kind} {kind}")
            value = out.declare(f"OpConstantComposite {kind} {value} {value}")
        pointer = out.declare(f"OpTypePointer UniformConstant {kind}")
        variable = out.declare(f"OpVariable {pointer} UniformConstant {value}")
        with function(out):
            out.assign("a", f"OpConvertPtrToU %int {variable}")
        save(out, self.file)
        subprocess.run([LAUNCHER, "compile", "--target=cpu", self.file, "-o/dev/null"], check=True)

    def test_less_effort_gives_the_same_results(self) -> None:
        for shape, size in [("accesses", 400), ("barriers", 200), ("arithmetic", 8100)]:
            with self.subTest(shape):
                module = write_module(shape, size, "ptx", self.file.parent)
                quick, optimized = (
                    measure(BUILD, shape, size, engine, module) for engine in ("quick", "optimized")
                )
                self.assertTrue(quick.checksum)
                self.assertEqual(quick.checksum, optimized.checksum)

    def test_devices(self) -> None:
        self.assert_refused("64", "devices", "--devices", "65")

    def test_endless_files(self) -> None:
        for option in ("--machine", "--suppress"):
            command = ["run", "--devices=1", option, "/dev/zero", "true"]
            self.assert_refused("larger than 1 MiB", *command)


unittest.main()
