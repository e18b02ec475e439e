"""Builds debuggees under qemu-user, which is several times as fast as the emulated machine."""

import exactness
import harness

harness.build("Busy", flags=("-O", "-threaded"), stub=False)
harness.build("Busy", flags=("-O",), stub=False)
harness.build("Waits", stub=False)
harness.build("Split", flags=("-O2", "-threaded"), stub=False)
harness.build("Split", flags=("-O2", "-DONLY_MAIN"), stub=False)
harness.build("Dropped")
for flags, _ in exactness.MODES.values():
    harness.build("Edges", flags=flags)
