#!/usr/bin/python3
"""How much `ghcdebug sample` slows a program at 100 Hz, by the program's own clock.

    tests/bench/bench_sample.py [PAIRS]

One process does the same work by turns alone and sampled. The figure is the median of the pairs.
"""

import json
import statistics
import subprocess
import sys
import time

from measure import harness

SECONDS = 0.3
ATTACH_SECONDS = 0.15
MOST_SLOWDOWN = 0.05
CASES = {
    "a loop that does not allocate": ("spin", "-N1"),
    "a loop that allocates": ("build", "-N1"),
    "a stack of 160 KB": ("deep", "-N1"),
    "an unsafe foreign call": ("unsafe", "-N1"),
    "32 capabilities": ("spin", "-N32"),
}


def sampled(debuggee: harness.Debuggee, request: str) -> tuple[float, int]:
    """The seconds that the work takes, and the samples of it."""
    command = [harness.GHCDEBUG, "sample", "--format", "json", "--pid", debuggee.pid]
    with harness.started(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as sampler:
        time.sleep(ATTACH_SECONDS)
        seconds = float(debuggee.ask(request))
        sampler.terminate()
        return seconds, json.loads(sampler.communicate()[0])["samples"]


def alone(debuggee: harness.Debuggee, request: str) -> float:
    time.sleep(ATTACH_SECONDS)
    return float(debuggee.ask(request))


def bench_sample(pairs: int = 21) -> bool:
    """Returns whether each case is within its bound."""
    program = harness.build("Split", flags=("-O2", "-threaded"), stub=False)
    within = True
    for title, (work, capabilities) in CASES.items():
        with harness.Debuggee(program, "+RTS", capabilities, "-qg", "-I0", "-RTS") as debuggee:
            request = f"{work} {max(1, round(20 * SECONDS / float(debuggee.ask(f'{work} 20'))))}"
            runs = [(alone(debuggee, request), *sampled(debuggee, request)) for _ in range(pairs)]
        slowdown = statistics.median(slow / plain for plain, slow, _ in runs) - 1
        rate = sum(run[2] for run in runs) / sum(run[1] for run in runs)
        print(f"{title}: {slowdown:+.1%} at {rate:.0f} samples a second", flush=True)
        within &= slowdown <= MOST_SLOWDOWN
    return within


if __name__ == "__main__":
    sys.exit(0 if bench_sample(*map(int, sys.argv[1:])) else 1)
