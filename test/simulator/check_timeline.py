#!/usr/bin/env python3
"""Runs a multi-device program twice at once, and checks the trace that both leave.

  check_timeline.py PROGRAM      (under `understudy run --timeline FILE`)
"""
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

Event = dict[str, Any]


def check_tracks(events: list[Event]) -> dict[tuple[int, int], list[Event]]:
    named = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    assert tracks and set(tracks) == named, "each queue has a named track"
    for slices in tracks.values():
        for first, second in zip(slices, slices[1:]):
            assert first["ts"] + first["dur"] <= second["ts"] + 0.01, "slices overlap"
    return tracks


def check_arrows(events: list[Event], tracks: dict[tuple[int, int], list[Event]]) -> None:
    ends = [e for e in events if e["ph"] in "sf"]
    assert ends and set(Counter(e["id"] for e in ends).values()) == {2}, "arrows have two ends"
    for end in ends:
        slices = tracks[end["pid"], end["tid"]]
        assert any(s["ts"] <= end["ts"] <= s["ts"] + s["dur"] for s in slices), "a loose arrow"


def check_counters(events: list[Event]) -> None:
    copied: Counter[str] = Counter()
    totals = {}
    for event in events:
        args = event.get("args", {})
        if event["name"] == "copy" and args["from"] != args["to"]:
            copied[f"{args['from']} to {args['to']}"] += args["bytes"]
        elif event["ph"] == "C" and event["name"] != "memory":
            totals[event["pid"], event["name"]] = args["bytes"]
    counted: Counter[str] = Counter()
    for (_, link), total in totals.items():
        counted[link] += total
    assert copied and counted == copied, "each link counts the bytes of its copies"
    assert any(e["name"] == "memory" and e["args"]["bytes"] > 0 for e in events)


def main() -> None:
    runs = [subprocess.Popen(sys.argv[1:]) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    events = json.loads(Path(os.environ["UNDERSTUDY_TIMELINE"]).read_text())["traceEvents"]
    check_arrows(events, check_tracks(events))
    check_counters(events)


if __name__ == "__main__":
    main()
