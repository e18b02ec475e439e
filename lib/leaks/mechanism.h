/* A mechanism is one way to leak: how its evidence shows at a site, and what to say of it. Each is
 * a file in mechanisms/, and a row in rank.c. */
#ifndef GD_LEAKS_MECHANISM_H
#define GD_LEAKS_MECHANISM_H

#include "graph/route.h"
#include "leaks/sites.h"

#include <ghcdebug/duplicates.h>
#include <ghcdebug/leaks.h>
#include <ghcdebug/memory.h>
#include <ghcdebug/text.h>

#define GD_COUNT(number) (ghcdebug_format_count((int64_t)(number)).text)
#define GD_SIZE(bytes) (ghcdebug_format_size((int64_t)(bytes)).text)

struct gd_amount {
    int64_t size, growth;
};

/* What suspects have taken of a site so far. */
struct gd_claim {
    struct gd_amount inside;
    bool is_covered; /* It is part of one, and so can be none itself. */
};

struct gd_inquiry {
    struct ghcdebug_graph *graph;
    struct ghcdebug_memory *memory;
    struct ghcdebug_duplicates *duplicates; /* NULL if the target cannot tell. */
    struct gd_column *large;                /* For the search for those. */
    struct gd_sites sites;
    struct gd_claim *claims; /* By site. */
    int64_t min_size;        /* The caller's, or 0. */
    bool is_series;          /* Of more than two heaps. */
    bool by_growth;
};

/* How sure one heap makes us that it is a fault. */
enum gd_evidence {
    GD_ONLY_GROWTH_TELLS,
    GD_POSSIBLE,
    GD_LIKELY,
    GD_NEAR_CERTAIN,
};

struct gd_suspect {
    const struct gd_mechanism *mechanism;
    struct gd_site *site;
    struct gd_amount amount;
    enum gd_evidence evidence;
    int64_t crowd;     /* If it is many alike things, how many: see gd_crowd_amount. */
    bool needs_series; /* Two heaps cannot tell its growth from noise. */
    /* For the mechanism's own use. */
    struct gd_site *other;
    int64_t count;
    uint32_t node;
};

struct gd_draft {
    struct gd_inquiry *inquiry;
    const struct gd_suspect *suspect;
    GString *summary, *remedy;
    /* The path leads to `node`, or else to the example of `payload`; which at first is what the
     * suspect's site is mostly made of. */
    const struct gd_site *payload;
    uint32_t node;
    const struct gd_site
        *held; /* The site whose field the finding names. At first its own; may be NULL. */
    const struct gd_site *told; /* The summary has counted its values. At first the suspect's. */
    GStringChunk *words;
    struct ghcdebug_error *err; /* The first failure. Words go on with a stand-in. */
};

struct gd_mechanism {
    const char *kind;
    int64_t least;        /* Size, for one heap to tell it. */
    int64_t least_growth; /* If that is more than usual. */
    bool inner_first;     /* Sites are tried from the leaves up. */
    bool may_share;       /* Its suspects get a second owner as their `other`, if there is one. */
    bool is_extra;        /* Its bytes are no part of the live heap. */
    /* Adds to the sites' tallies what only this mechanism needs. May be NULL. */
    struct ghcdebug_error *(*measure)(struct gd_inquiry *inquiry);
    /* Fills in the suspect, whose `site` is set, if it applies there. */
    bool (*detect)(struct gd_inquiry *inquiry, struct gd_suspect *suspect);
    void (*explain)(struct gd_draft *draft);
};

extern const struct gd_mechanism gd_threads, gd_finished_threads, gd_stack, gd_timers,
    gd_stable_pointers, gd_finalizers, gd_due_finalizers, gd_unread_channel, gd_closure_chain,
    gd_thunk_chain, gd_caf_stream, gd_held_stream, gd_lazy_values, gd_lazy_value, gd_capture,
    gd_slices, gd_pinned, gd_foreign, gd_duplicates, gd_caf_table, gd_container, gd_new_container,
    gd_two_owners, gd_compact, gd_buffer, gd_other_growth, gd_largest;

/* rank.c. Lists are of struct gd_suspect, the first to tell first. */

struct ghcdebug_error *gd_measure(struct gd_inquiry *inquiry);
struct ghcdebug_error *gd_rank_suspects(struct gd_inquiry *inquiry, bool by_growth, GArray *out);
/* Whether it has grown by no more than a collection in use may vary. */
bool gd_is_noise(const struct gd_suspect *suspect);
/* Takes its bytes from those that later suspects can have. */
void gd_claim(struct gd_inquiry *inquiry, const struct gd_suspect *suspect);
/* What is large, and no part of the suspects that were ranked last. */
struct ghcdebug_error *gd_rank_largest(struct gd_inquiry *inquiry, GArray *out);
/* Finds a second owner for the entries of containers, and drops that owner's own suspect. */
struct ghcdebug_error *gd_find_second_owners(struct gd_inquiry *inquiry, GArray *suspects);

/* evidence.c */

/* The site's bytes, less those of the suspects in it. */
struct gd_amount gd_unclaimed(const struct gd_inquiry *inquiry, const struct gd_site *site);
/* Whether it is one of a few things that a whole crowd shares, as threads do their environment.
 * One of the crowd has to own it, but it is no part of their leak. */
bool gd_is_bystander(const struct gd_site *site, int64_t crowd);
/* As gd_unclaimed, less the bystanders of the suspect's `crowd`. */
struct gd_amount gd_crowd_amount(const struct gd_inquiry *inquiry,
                                 const struct gd_suspect *suspect);
/* The part of a measure, from 0 to 1, by which each of the site's heads has more than it had. */
double gd_gain_per_head(const struct gd_site *site, int64_t now, int64_t change);
/* Whether it is many strings that are each a little longer, as when an id gains a digit. */
bool gd_is_longer_text(const struct gd_site *site);
/* The nearest collection above it, or NULL if code or a root comes first. */
struct gd_site *gd_collection_above(const struct gd_site *site);
/* The CAF that it is part of, with no mutable cell between; or NULL. */
const struct gd_site *gd_caf_above(const struct gd_site *site);

/* The longest way down from a thunk or function through more of them. */
struct gd_chain {
    int64_t thunks, functions, selectors;
    int64_t data;  /* Constructors between them. */
    uint32_t last; /* A node far down, of the kind that most links have. */
};
struct gd_chain gd_follow_chain(const struct gd_sites *sites, uint32_t head);
/* How many thunks and functions there are in all the chains that begin at a site. */
struct gd_amount gd_count_links(const struct gd_site *site);

/* words.c. The text lives as long as the draft. */

const char *gd_words(struct gd_draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define GD_SAY(draft, ...) g_string_append_printf((draft)->summary, __VA_ARGS__)
#define GD_ADVISE(draft, ...) g_string_append_printf((draft)->remedy, __VA_ARGS__)
/* Keeps the first error that is more than one closure's. Returns whether there was none at all. */
bool gd_draft_try(struct gd_draft *draft, struct ghcdebug_error *err);
/* "Session.sesToken", for the nearest field of a record above the site; or NULL. */
const char *gd_field_above(struct gd_draft *draft, const struct gd_site *site);
/* The declaration of that field, or NULL. */
const struct gd_field *gd_declaration_above(struct gd_draft *draft, const struct gd_site *site);
/* "in Env.envSessions", "in CAF Main.table", "on the stack of thread 4". */
const char *gd_where(struct gd_draft *draft, const struct gd_site *site);
/* "Map", "Main.Session", "thunk". */
const char *gd_noun(struct gd_draft *draft, const struct gd_site *site);
/* "a Map", "4,025 Texts", "30 Main.Environment". */
const char *gd_counted(struct gd_draft *draft, int64_t count, const struct gd_site *site);
/* The true number of entries of the site's example, or 0 if it cannot be told. */
int64_t gd_length_of(struct gd_draft *draft, const struct gd_site *site);
/* "Main.go (Main.hs:12)", for a thunk or function, or for a frame; NULL for the runtime's. */
const char *gd_code_of(struct gd_draft *draft, uint32_t node);
const char *gd_code_at(struct gd_draft *draft, uint64_t address);
const char *gd_code_of_info(struct gd_draft *draft, const struct ghcdebug_info *info);
/* " from Main.go", or nothing. */
const char *gd_from(struct gd_draft *draft, uint32_t node);
/* "thread 4 (main)". */
const char *gd_thread_name(struct gd_draft *draft, uint32_t node);
/* What the site is mostly made of: the program's own record if there is one. It may be the site. */
const struct gd_site *gd_payload_of(const struct gd_inquiry *inquiry, const struct gd_site *site,
                                    int64_t crowd);
/* Adds a sentence on the draft's payload that begins with `opening`, unless it has been told. */
void gd_say_payload(struct gd_draft *draft, const char *opening);
/* Adds "a Map of 4,025 entries in Env.envSessions". */
void gd_say_collection(struct gd_draft *draft, const struct gd_site *site);
/* Advises how to evaluate what the site's thunks stand for, given where they are stored. */
void gd_advise_forcing(struct gd_draft *draft, const struct gd_site *thunks);

#endif
