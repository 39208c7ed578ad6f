#!/usr/bin/env python3
"""Holds our ur_api.h against DPC++'s, and the library's exports against our headers."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]
ENTRY_POINTS = 221


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def compile_with(clang: str, header: Path, *arguments: str | Path) -> str:
    return output_of(clang, "-w", "-xc", "-include", "stdbool.h", "-I", header.parent,
                     "-include", header, *arguments)


def declarations(clang: str, header: Path) -> list[Node]:
    dump = compile_with(clang, header, "-fsyntax-only", "-Xclang", "-ast-dump=json", "/dev/null")
    return [node for node in json.loads(dump)["inner"] if node.get("name", "").startswith("ur")]


def children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def same_type(expression: str, node: Node) -> str:
    return f"__builtin_types_compatible_p(__typeof__({expression}), {node['type']['qualType']})"


def expressions(node: Node) -> Iterator[str]:
    """Constant expressions whose values together are the declaration's part of the ABI."""
    name = node["name"]
    if node["kind"] == "EnumDecl":
        yield from (value["name"] for value in children(node, "EnumConstantDecl"))
    elif node["kind"] == "RecordDecl":
        for field in children(node, "FieldDecl"):
            yield f"offsetof({name}, {field['name']})"
            yield same_type(f"(({name} *)0)->{field['name']}", field)
    else:
        yield same_type(name, node)
        if node["kind"] == "TypedefDecl":
            yield from (f"sizeof({name})", f"_Alignof({name})")


def facts(clang: str, header: Path) -> set[str]:
    found = [text for node in declarations(clang, header) for text in expressions(node)]
    macros = compile_with(clang, header, "-E", "-dM", "/dev/null")
    found += re.findall(r"^#define (UR_\w+_MASK) ", macros, re.MULTILINE)
    found += ["UR_BIT(5)", "UR_MAJOR_VERSION(0x30007)", "UR_MINOR_VERSION(0x30007)"]
    prints = "".join(f'printf("%lld\\n", (long long)({text}));\n' for text in found)
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "probe.c"), Path(folder, "probe")
        source.write_text(f"#include <stdio.h>\nint main(void) {{\n{prints}}}\n")
        compile_with(clang, header, source, "-o", program)
        values = output_of(program).split()
    return {f"{text} = {value}" for text, value in zip(found, values, strict=True)} | set(
        re.findall(r'^#define (UR_\w+ ".*")$', macros, re.MULTILINE))


def functions(clang: str, header: Path) -> set[str]:
    return {node["name"] for node in declarations(clang, header) if node["kind"] == "FunctionDecl"}


def exports(library: Path) -> set[str]:
    lines = output_of("nm", "--dynamic", "--defined-only", library).splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang")
    parser.add_argument("include", type=Path)
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--header", type=Path)
    subject.add_argument("--library", type=Path)
    options = parser.parse_args()

    ours = options.include / "ur_api.h"
    if options.header:
        expected, actual = facts(options.clang, options.header), facts(options.clang, ours)
    else:
        declared = functions(options.clang, options.include / "understudy.h")
        expected = {f"{name}@@LIBUR_LOADER_0.12" for name in declared}
        actual = exports(options.library)

    for label, differing in (("missing", expected - actual), ("unexpected", actual - expected)):
        for fact in sorted(differing):
            print(f"{label}: {fact}")
    count = len(functions(options.clang, ours))
    print(f"{len(expected)} facts compared, {count} entry points")
    return 0 if expected == actual and count == ENTRY_POINTS else 1


if __name__ == "__main__":
    sys.exit(main())
