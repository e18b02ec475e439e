/* The conversation with one client. */
#ifndef GDS_SESSION_H
#define GDS_SESSION_H

#include "os.h"

#define GDS_MAX_TOKEN 256

/* What the program's environment allows. */
struct gds_policy {
    char token[GDS_MAX_TOKEN + 1]; /* Empty if none is asked for. */
    uint64_t lease;
    uint64_t max_pause; /* Or GDS_NEVER. */
    uint64_t instance;  /* Tells this listener from a later one at the same address. */
};

/* What a client wants of the program's end. The lock guards it. */
struct gds_wishes {
    uint64_t linger; /* The longest that the end waits for this client's work. */
    bool farewell;
};

/* Returns when the client has gone and the program is free of it. `fd` does not block. A client
 * that is not `admitted` is only told so. */
void gds_session_run(int fd, uint16_t client_port, const struct gds_policy *policy, bool admitted,
                     struct gds_wishes *wishes);

#endif
