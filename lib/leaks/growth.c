/* Addresses move, so a suspect is found again by where it hangs and what it is made of. */
#include "leaks/suspect.h"

enum likeness {
    SAME_POSITION = 1,
    SAME_CONTENT = 2,
    SAME_SIZE = 4,
};

/* A container that changes its kind is still the same one. */
static enum gd_leak family(enum gd_leak leak)
{
    bool holds_data = leak == GD_LEAK_STREAM || leak == GD_LEAK_TABLE || leak == GD_LEAK_DUPLICATES;
    return holds_data ? GD_LEAK_CONTAINER : leak;
}

static unsigned likeness(const struct gd_suspect *a, const struct gd_suspect *b)
{
    if (family(a->leak) != family(b->leak))
        return 0;
    return (a->position == b->position ? SAME_POSITION : 0) |
           (a->content == b->content ? SAME_CONTENT : 0) | (a->size == b->size ? SAME_SIZE : 0);
}

static void match(GArray *later, const GArray *earlier, bool *taken, unsigned needed)
{
    for (guint i = 0; i < later->len; i++) {
        struct gd_suspect *now = &g_array_index(later, struct gd_suspect, i);
        for (guint j = 0; j < earlier->len && !now->matched; j++) {
            const struct gd_suspect *then = &g_array_index(earlier, struct gd_suspect, j);
            if (!taken[j] && (likeness(now, then) & needed) == needed) {
                now->matched = taken[j] = true;
                now->growth -= (int64_t)then->size;
            }
        }
    }
}

/* Both are sorted by size. The surest pairs go first, so that of two like maps the one that has
 * not changed is not taken for the one that has. */
void gd_match_suspects(GArray *later, const GArray *earlier)
{
    static const unsigned rounds[] = {
        SAME_POSITION | SAME_CONTENT | SAME_SIZE,
        SAME_CONTENT | SAME_SIZE,
        SAME_POSITION | SAME_CONTENT,
        SAME_CONTENT,
        SAME_POSITION,
    };
    g_autofree bool *taken = g_new0(bool, earlier->len);
    for (guint i = 0; i < later->len; i++) {
        struct gd_suspect *now = &g_array_index(later, struct gd_suspect, i);
        now->growth = (int64_t)now->size;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(rounds); i++)
        match(later, earlier, taken, rounds[i]);
}
