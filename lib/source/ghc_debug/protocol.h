/* The numbers of ghc-debug's protocol, which its snapshots use too. */
#ifndef GD_SOURCE_GHC_DEBUG_PROTOCOL_H
#define GD_SOURCE_GHC_DEBUG_PROTOCOL_H

enum gd_command {
    GD_COMMAND_VERSION = 1,
    GD_COMMAND_PAUSE = 2,
    GD_COMMAND_RESUME = 3,
    GD_COMMAND_ROOTS = 4,
    GD_COMMAND_CLOSURES = 5,
    GD_COMMAND_INFO_TABLES = 6,
    GD_COMMAND_FRAME_LAYOUT = 7,
    GD_COMMAND_SAVED = 9,
    GD_COMMAND_CONSTRUCTOR = 11,
    GD_COMMAND_SOURCE = 12,
    GD_COMMAND_BLOCKS = 14,
    GD_COMMAND_BLOCK = 15,
    GD_COMMAND_ARGUMENT_LAYOUT = 16,
    GD_COMMAND_SRT = 17,
    GD_COMMAND_COST_CENTRE_STACK = 18,
    GD_COMMAND_COST_CENTRE = 19,
    GD_COMMAND_INDEX_TABLE = 20,
    GD_COMMAND_MAIN_STACK = 21,
};

enum gd_reply_status {
    GD_REPLY_DONE = 0,
    GD_REPLY_MORE = 1,
    GD_REPLY_ALREADY_PAUSED = 0x101,
    GD_REPLY_NOT_PAUSED = 0x102,
    GD_REPLY_NO_RESUME = 0x103,
};

/* A 32-bit size and a 16-bit status, both big-endian. */
#define GD_FRAME_HEADER_SIZE 6
/* The version's payload has 8 bytes from release 0.3, and 10 from 0.6. */
#define GD_OLD_VERSION_BYTES 8
#define GD_VERSION_BYTES 10
#define GD_MOST_VERSION_BYTES 255

#endif
