"""The scene graph's figures. `cargo xtask bench graph` runs million.py PROGRAM ROUNDS beside the site 2x1."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import cbor2
import numpy as np

import cyclorama

PROGRAM, ROUNDS = sys.argv[1], int(sys.argv[2])
NAME, STATS = f"bench-{os.getpid()}", Path(f"graph-{os.getpid()}.jsonl")
MILLION = 1_000_000
RANDOM = np.random.default_rng(1)


@contextlib.contextmanager
def renderer(options):
    STATS.unlink(missing_ok=True)
    call = f"graph render --name {NAME} --site 2x1 --frames 100000000 --deadline 600 --stats {STATS} {options}"
    process = subprocess.Popen([PROGRAM, *call.split()], stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.terminate()
        process.wait()
        STATS.unlink(missing_ok=True)


def shown(number):
    """Waits until that frame has been shown, and returns its stats."""
    begun = time.monotonic()
    while not STATS.exists() or len(lines := STATS.read_text().split("\n")[:-1]) <= number:
        assert time.monotonic() - begun < 120, "the renderer has stopped"
        time.sleep(0.002)
    return json.loads(lines[number])


def cloud(wall, count, visible):
    """In no order, which is the worst case for culling."""
    points = wall.root.points(RANDOM.uniform(-1, 1, (count, 3)), name="cloud")
    points.visibility(visible).colored_points()
    return points


def edit(count, changed):
    return RANDOM.choice(count, changed, replace=False), RANDOM.uniform(-1, 1, (changed, 3)).astype(np.float32)


def seconds_each(count, changed, commits, *, visible=False, wait=True):
    """From the first edit until the last is on the displays."""
    with cyclorama.connect(NAME) as wall:
        points, edits = cloud(wall, count, visible), [edit(count, changed) for _ in range(8)]
        points.change(*edits[0])
        shown(wall.commit().number)
        begun = time.monotonic()
        for number in range(commits):
            points.change(*edits[number % 8])
            frame = wall.commit(wait=wait or number == commits - 1)
        shown(frame.number)
        return (time.monotonic() - begun) / commits


def in_turns(cases):
    rounds = [[measure() for measure in cases.values()] for _ in range(ROUNDS)]
    return zip(cases, map(median, zip(*rounds, strict=True)), strict=True)


def table(title, columns):
    print(f"\n{title}\n\n| {columns} |\n|{'---|' * len(columns.split('|'))}")


def sizes():
    with cyclorama.connect(NAME) as wall:
        points = cloud(wall, MILLION, False)
        wall.commit()
        points.change(*edit(MILLION, MILLION // 100))
        whole, part = (len(cbor2.dumps(edits)) for edits in (wall._graph.whole(), wall._graph.unsent))
    print(f"\nA million points are {whole} bytes, and a change to 1% of them is {part}, or {part / whole:.2%}.")


def rejoining():
    with cyclorama.connect(NAME) as wall:
        cloud(wall, MILLION, True)
        number = wall.commit().number + 1
        victim, begun = shown(number)["nodes"][1]["pid"], time.monotonic()
        os.kill(victim, signal.SIGKILL)
        while len(pids := [node["pid"] for node in shown(number)["nodes"]]) < 2 or victim in pids:
            number += 1
        return time.monotonic() - begun


def restarting():
    with renderer(""), cyclorama.connect(NAME) as wall:
        cloud(wall, MILLION, True)
        wall.commit()
    begun = time.monotonic()
    with renderer(""), wall:
        shown(wall.commit().number)
        return time.monotonic() - begun


def main():
    with renderer("--scale 0.05"):
        sizes()
        table("From Python to two nodes' GPUs, with the points hidden and tiny displays", "Points | Changed | ms")
        counts = [(MILLION, changed) for changed in (0, 1000, 10_000, 100_000)] + [(MILLION // 10, 10_000)]
        for (count, changed), seconds in in_turns({case: lambda case=case: seconds_each(*case, 50) for case in counts}):
            print(f"| {count} | {changed} | {seconds * 1000:.2f} |")
    with renderer("--free-running"):
        table("Changes to 1% of a million points in sight, from Python to two nodes", "Call | Per second")
        calls = {
            "commit()": lambda: seconds_each(MILLION, 10_000, 8, visible=True),
            "commit(wait=False)": lambda: seconds_each(MILLION, 10_000, 600, visible=True, wait=False),
        }
        for call, seconds in in_turns(calls):
            print(f"| `{call}` | {1 / seconds:.1f} |")
        table("Until a million points are on the displays", "From | s")
        rejoined = median(rejoining() for _ in range(ROUNDS))
    restarted = median(restarting() for _ in range(ROUNDS))
    print(f"| The killing of a node, while the other draws on | {rejoined:.2f} |")
    print(f"| The command that starts a renderer, for a waiting client | {restarted:.2f} |")


main()
