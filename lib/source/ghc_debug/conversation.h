/* Requests to ghc-debug's stub and their replies, under a guard. After an error of its input, call
 * gd_conversation_outcome, which leaves the rest to the guard and closes the connection. */
#ifndef GD_SOURCE_GHC_DEBUG_CONVERSATION_H
#define GD_SOURCE_GHC_DEBUG_CONVERSATION_H

#include "source/ghc_debug/explore.h"
#include "source/ghc_debug/guard.h"
#include "source/ghc_debug/input.h"
#include "transport/connection.h"

struct gd_conversation {
    struct gd_input input; /* The payload of the current reply. */
    const struct gd_env *env;
    char *name;
    uint8_t version[GD_MOST_VERSION_BYTES];
    size_t version_size;
    struct gd_connection *connection; /* NULL once it has been given up. */
    struct gd_guard guard;
    bool paused;          /* It has been asked to. */
    bool has_stopped;     /* And it has answered. */
    uint64_t deadline_ns; /* Of the pause, or 0. */
    uint64_t frame_left;
    unsigned status; /* Of the current frame. */
};

/* Takes the connection. End the conversation whatever the outcome. */
struct ghcdebug_error *gd_conversation_begin(struct gd_conversation *conversation,
                                             const struct gd_env *env, const char *name,
                                             struct gd_connection *connection,
                                             const uint8_t *version, size_t version_size);
/* Connects again, if the connection was given up. */
struct ghcdebug_error *gd_conversation_renew(struct gd_conversation *conversation);
void gd_conversation_end(struct gd_conversation *conversation);

/* Sends the requests at once. Read their replies before sending more. */
#define GD_MOST_PIPELINED 256
void gd_send_questions(struct gd_conversation *conversation, const struct gd_question *questions,
                       size_t count);
/* Whether the current reply has more payload. */
bool gd_reply_continues(struct gd_conversation *conversation);
/* Reads the reply to its end, and returns its status. */
unsigned gd_end_reply(struct gd_conversation *conversation);

/* Each returns the reply's status. */
unsigned gd_pause_program(struct gd_conversation *conversation);
unsigned gd_resume_program(struct gd_conversation *conversation);

struct ghcdebug_error *gd_conversation_outcome(struct gd_conversation *conversation);

#endif
