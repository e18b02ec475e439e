"""Prints who holds the closures of one constructor, through ctypes."""

import json
import os
import sys
from ctypes import CDLL, byref, c_char_p, c_void_p, string_at

if len(sys.argv) != 3:
    sys.exit("usage: holders.py TARGET NAME, such as /tmp/ghc-debug.sock Main.Order")
lib = CDLL("libghcdebug.so.0")
lib.ghcdebug_error_message.restype = c_char_p


def call(name: str, *arguments: object) -> None:
    function = lib[f"ghcdebug_{name}"]
    function.restype = c_void_p
    if error := function(*arguments):
        sys.exit(lib.ghcdebug_error_message(c_void_p(error)).decode())


target, heap, graph, opts, retainers = (c_void_p() for _ in range(5))
call("opts_new", b"retainers", byref(opts))
call("opts_set", opts, b"filters", b"GHCDEBUG_FILTER_KEY=" + os.fsencode(sys.argv[2]))
call("opts_set", opts, b"limit", b"3")
call("target_open", os.fsencode(sys.argv[1]), None, byref(target))
call("target_freeze", target, byref(heap))
call("heap_detach", heap)  # The program's frozen copy can go now.
call("heap_graph", heap, byref(graph))
call("graph_retainers", graph, opts, byref(retainers))
lib.ghcdebug_retainers_json.restype = c_void_p
text = c_void_p(lib.ghcdebug_retainers_json(retainers))
paths = json.loads(string_at(text))["paths"]
lib.ghcdebug_free(text)  # The handles go when the script ends.
for path in paths:
    print(path["count"], ascii(path["route"]))  # Names are untrusted.
sys.exit(0 if paths else f"no live closure matches {sys.argv[2]!a}; a census lists the keys")
