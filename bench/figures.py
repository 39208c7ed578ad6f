#!/usr/bin/env python3
"""Takes the CPU figures of docs/performance.md beside Intel's CPU runtime, and draws their chart.

Build the target `benchmarks` first, and keep the machine quiet. Prints Markdown tables.
"""
import argparse
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from chart import draw
from compare import Results, run_into

# The bytes that each kernel must move, and the line of bandwidth.c that is its ceiling.
MEMORY_BOUND = {
    "triad": (3 * 4 * (8 << 20), "memory_triad"),
    "dot_grid_stride": (2 * 4 * (4 << 20), "memory_read"),
    "transpose": (2 * 4 * 2000**2, "memory_triad"),
    "spmv": (200000 * (15.5 * 12 + 20), "memory_read"),
    "stencil": (10 * 2 * 4 * 1022**2, "cache_triad"),
}
SUITES = {"kernels": 5, "more_kernels": 3, "overheads": 9, "ur_overheads": 5, "operations": 3}


@dataclass
class Commands:
    build: Path

    def peer(self, program: str) -> str:
        bench = self.build / "bench"
        module = [str(bench / "increment.spv")] if program == "ur_overheads" else []
        return shlex.join([str(bench / program), *module])

    def ours(self, program: str, options: str = "--backend cpu") -> str:
        launcher = shlex.quote(str(self.build / "bin/understudy"))
        return f"{launcher} run {options} -- {self.peer(program)}"


def best_of(rounds: int, *commands: str) -> list[Results]:
    """Runs the commands turn about. Stops unless all agree with the first one's checksums."""
    results: list[Results] = [{} for _ in commands]
    for _ in range(rounds):
        for best, command in zip(results, commands):
            run_into(best, command)
    for best, command in zip(results, commands):
        for name, (_, checksum) in results[0].items():
            if not math.isclose(best[name][1], checksum, rel_tol=1e-3):
                sys.exit(f"{name}: wrong checksum from: {command}")
    return results


def speedups(peer: Results, ours: Results) -> dict[str, float]:
    return {name: peer[name][0] / ours[name][0] for name in peer}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def side_by_side(title: str, peer: Results, ours: Results) -> None:
    ratios = speedups(peer, ours)
    rows = [[n, number(peer[n][0]), number(ours[n][0]), number(ratios[n])] for n in ratios]
    if len(rows) > 1:
        mean = statistics.geometric_mean(ratios.values())
        rows.append(["**Geometric mean**", "", "", f"**{mean:.2f}**"])
    table(title, ["", "Intel, µs", "Understudy, µs", "Speed-up"], rows)


def cold_start(commands: Commands, peer: Results) -> None:
    cold: Results = {}
    command = commands.ours("overheads")
    for _ in range(9):
        with tempfile.TemporaryDirectory() as empty:
            run_into(cold, f"UNDERSTUDY_CACHE_DIR={shlex.quote(empty)} {command}")
    name = "start_to_first_result"
    side_by_side("With an empty cache", {name: peer[name]}, {name: cold[name]})


def bandwidth_shares(commands: Commands, ours: Results) -> None:
    ceilings: dict[str, float] = {}
    for _ in range(3):
        output = subprocess.check_output(commands.peer("bandwidth"), shell=True, text=True)
        for line in output.splitlines():
            name, text = line.split()
            ceilings[name] = max(ceilings.get(name, 0), float(text))
    rows = []
    for name, (size, ceiling) in MEMORY_BOUND.items():
        rate, native = size / ours[name][0] / 1000, ceilings[ceiling]
        rows.append([name, number(rate), ceiling, number(native), f"{rate / native:.0%}"])
    table("Bandwidth", ["", "GB/s", "Native loop", "Its GB/s", "Share"], rows)


def seconds_for(command: str, copies: int, together: bool) -> float:
    start = time.monotonic()
    running = []
    for _ in range(copies):
        running.append(subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL))
        if not together:
            running[-1].wait()
    if any([process.wait() for process in running]):
        sys.exit(f"failed: {command}")
    return time.monotonic() - start


def crowding(commands: Commands) -> None:
    loads = {
        "large kernels": (50, "kernels", "gemm_tiled mandelbrot"),
        "medium launches": (20, "operations", "medium_launch_and_wait medium_stream"),
        "small launches": (150, "operations", "loop_launch_and_wait loop_stream"),
    }
    rows = []
    for name, (runs, program, cases) in loads.items():
        command = f"BENCH_RUNS={runs} {commands.ours(program)} {cases}"
        in_turn = min(seconds_for(command, 8, together=False) for _ in range(2))
        together = min(seconds_for(command, 8, together=True) for _ in range(2))
        rows.append([name, number(in_turn), number(together), f"{in_turn / together:.0%}"])
    table("Eight processes", ["", "In turn, s", "Together, s", "Throughput"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("dpcpp", type=Path, help="the folder of DPC++ and Intel's CPU runtime")
    parser.add_argument("--chart", type=Path, help="write the SVG chart here")
    parser.add_argument("--rounds", type=int, default=9, help="at most this many for each suite")
    args = parser.parse_args()
    os.environ["LD_LIBRARY_PATH"] = str(args.dpcpp / "lib")
    os.environ["OCL_ICD_VENDORS"] = str(args.dpcpp / "etc/OpenCL/vendors")
    commands = Commands(args.build.resolve())

    with tempfile.TemporaryDirectory() as cache:
        os.environ["UNDERSTUDY_CACHE_DIR"] = cache
        results = {}
        for suite, rounds in SUITES.items():
            rounds = min(rounds, args.rounds)
            results[suite] = best_of(rounds, commands.peer(suite), commands.ours(suite))
            side_by_side(suite, *results[suite])
        if args.chart:
            charted = ("kernels", "more_kernels", "overheads")
            args.chart.write_text(draw({f"{s}.cpp": speedups(*results[s]) for s in charted}))
        cold_start(commands, results["overheads"][0])
        bandwidth_shares(commands, results["kernels"][1])
        crowding(commands)


if __name__ == "__main__":
    main()
