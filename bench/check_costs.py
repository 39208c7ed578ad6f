#!/usr/bin/env python3
"""Takes the figures of docs/checks/cost.md: the checks beside Intel's unchecked runtime.

Build the target `benchmarks` first, and keep the machine quiet. Prints Markdown tables.
"""
import argparse
import os
import shlex
import statistics
import subprocess
import sys
from pathlib import Path

from figures import Commands, best_of, number, table

MODES = {"`--check memory`": "--devices 1 --check memory", "All checks": "--devices 1"}


def times(commands: Commands, program: str, scale: int, rounds: int) -> None:
    prefix = f"BENCH_SCALE={scale} BENCH_RUNS={7 if scale == 1 else 1} "
    ours = [prefix + commands.ours(program, options) for options in MODES.values()]
    peer, *checked = best_of(rounds, prefix + commands.peer(program), *ours)
    ratios = [{name: mode[name][0] / peer[name][0] for name in peer} for mode in checked]
    rows = [[name, number(peer[name][0]), *(number(r[name]) for r in ratios)] for name in peer]
    means = [f"**{statistics.geometric_mean(r.values()):.2f}**" for r in ratios]
    rows.append(["**Geometric mean**", "", *means])
    table(f"{program}.cpp at scale {scale}", ["", "Intel, µs", *MODES], rows)


def peak_megabytes(command: str, scale: int) -> float:
    environment = os.environ | {"BENCH_SCALE": str(scale), "BENCH_RUNS": "1"}
    process = subprocess.Popen(shlex.split(command), stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return int(usage.ru_maxrss) * 1024 / 1e6


def memory(commands: Commands, scales: list[int]) -> None:
    modes = {"`--check none`": "--devices 1 --check none", **MODES}
    rows = []
    for name in ("triad", "stencil", "transpose", "spmv"):
        for scale in scales:
            runs = [f"{commands.ours('kernels', options)} {name}" for options in modes.values()]
            peak_megabytes(runs[0], scale)  # The other modes have their code cached already.
            peaks = [number(peak_megabytes(run, scale)) for run in runs]
            rows.append([f"{name} at scale {scale}", *peaks])
    table("Peak memory, MB", ["", *modes], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--large", type=int, default=10, help="the second scale")
    args = parser.parse_args()
    commands = Commands(args.build.resolve())
    times(commands, "kernels", 1, args.rounds)
    times(commands, "more_kernels", 1, 1)
    times(commands, "kernels", args.large, 1)
    memory(commands, [1, args.large])


if __name__ == "__main__":
    main()
