"""Builds debuggees under qemu-user, which is several times as fast as the emulated machine."""

import exactness
import harness

for flags, _ in exactness.MODES.values():
    harness.build("Edges", flags=flags)
for flags in [("-O", "-threaded"), ("-O",)]:
    harness.build("Busy", flags=flags, stub=False)
harness.build("Dropped")
