"""Starts tests/debuggees/Secrets.hs."""

from collections.abc import Sequence

import harness

# In the order in which the program reads them.
SECRETS = {
    "pinned": "QpinnedQ",
    "unpinned": "WmovablW",
    "field": "XfieldXX",
    "closure": "JclosedJ",
    "frame": "KframeKK",
    "unused": "VunusedV",
    "label": "ZlabelZZ",
    "string": "hunter23",
    "numbers": "pqzjxkvw",
    "compacted": "YcompacT",
    "garbage": "GarbageG",
}


def start(ghc: str = harness.DEFAULT_GHC, flags: Sequence[str] = ()) -> harness.Debuggee:
    program = harness.build("Secrets", ghc, ("-O", "-threaded", *flags))
    debuggee = harness.Debuggee(program, "+RTS", "-I0", "-A8m", "-RTS", ready=None)
    try:
        assert debuggee.ask("\n".join(SECRETS.values())) == "ready"
    except BaseException:
        debuggee.close()
        raise
    return debuggee
