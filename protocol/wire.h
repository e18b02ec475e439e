/* What both ends of the wire agree on. README.md is the specification. */
#ifndef GD_PROTOCOL_WIRE_H
#define GD_PROTOCOL_WIRE_H

#define GD_WIRE_VERSION 1

/* ghc-debug's version request, and our answer in its framing: a length, a status and a payload. */
#define GD_WIRE_KNOCK "\0\0\0\4\0\0\0\1"
#define GD_WIRE_ANSWER "\0\0\0\10\1\0ghcdebug"
#define GD_WIRE_KNOCK_SIZE (sizeof GD_WIRE_KNOCK - 1)
#define GD_WIRE_ANSWER_SIZE (sizeof GD_WIRE_ANSWER - 1)

#define GD_WIRE_LENGTH_SIZE 4
#define GD_WIRE_MAX_FRAME 65536
#define GD_WIRE_MAX_RANGES 256
#define GD_WIRE_MAX_READ (16 << 20)

/* The kinds in a freeze's table of roots. */
enum gd_wire_root {
    GD_WIRE_ROOT_THREADS = 1,
    GD_WIRE_ROOT_WEAKS = 2,
    GD_WIRE_ROOT_CAFS = 3,
    GD_WIRE_ROOT_SAVED = 4,
};

#define GD_WIRE_BAD_REQUEST "bad-request"
#define GD_WIRE_UNKNOWN_REQUEST "unknown-request"
#define GD_WIRE_DENIED "denied"
#define GD_WIRE_UNSUPPORTED "unsupported"
#define GD_WIRE_TIMEOUT "timeout"
#define GD_WIRE_REFUSED "refused"
#define GD_WIRE_LOST "lost"
#define GD_WIRE_MISSING "missing"
#define GD_WIRE_ENDING "ending"

#endif
