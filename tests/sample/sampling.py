"""What the tests of `ghcdebug sample` share."""

import collections
import contextlib

import harness

THREADED = ("-O2", "-threaded")
# Without -threaded, and with no symbol for any function but main.
PRIVATE = ("-O2", "-DONLY_MAIN")


def split(ghc=harness.DEFAULT_GHC, flags=THREADED):
    return harness.build("Split", ghc, flags, stub=False)


@contextlib.contextmanager
def working(program, *requests, rts=()):
    with harness.Debuggee(program, "+RTS", *rts, "-RTS") as debuggee:
        for request in requests:
            assert debuggee.ask(request) in ("started", "kept")
        yield debuggee


def enough(debuggee, samples):
    return ["--pid", debuggee.pid, "--rate", 1000, "--samples", samples]


def account(debuggee, samples=200):
    return harness.report("sample", *enough(debuggee, samples))


def stacks(debuggee, samples=200):
    """The count of each stack, outermost frame first."""
    text = harness.run("sample", "--format", "folded", *enough(debuggee, samples)).stdout
    rows = (row.rsplit(" ", 1) for row in text.splitlines())
    return collections.Counter({tuple(names.split(";")): int(count) for names, count in rows})


def samples_in(profile, name, key="self"):
    return sum(function[key] for function in profile["functions"] if function["name"] == name)
